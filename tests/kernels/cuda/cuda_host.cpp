// lookup.cu compiled for the host, behind the few driver calls that the loader makes.
// A block's threads are fibers that take turns from one __syncthreads to the next.

#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ thread_local  // which is static within a function, and may follow extern

template <class To, class From>
To bit_cast(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

using std::min;
struct {
  unsigned x;
} static threadIdx, blockIdx;
static ucontext_t scheduler, fibers[1024];

static void __syncthreads() { swapcontext(&fibers[threadIdx.x], &scheduler); }
static void atomicAdd(float* place, float value) { *place += value; }
static float __saturatef(float value) { return value > 0 ? min(value, 1.0f) : 0; }
static float __uint_as_float(unsigned bits) { return bit_cast<float>(bits); }
static unsigned __float_as_uint(float value) { return bit_cast<unsigned>(value); }
static float half_to_float(unsigned short bits) { return bit_cast<_Float16>(bits); }
static unsigned short float_to_half(float value) { return bit_cast<unsigned short>(_Float16(value)); }

#include "lookup.cu"

constexpr int SHARED_FLOATS = 48 * 1024 / 4, INVALID_VALUE = 1, NO_CONTEXT = 201, NOT_FOUND = 500, LAUNCH_FAILED = 719;
thread_local float staged_lut[SHARED_FLOATS];

static char stacks[THREADS][1 << 15];
static void (*running)(Job);
static Job running_job;
static int finished;

static void run_thread() {
  running(running_job);
  finished++;
}

// False if the threads part ways at a barrier, or write past the shared memory that they asked for.
static bool run_block(unsigned shared_bytes) {
  std::fill_n(staged_lut, SHARED_FLOATS, NAN);
  for (int i = 0; i < THREADS; i++) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack.ss_sp = stacks[i], fibers[i].uc_stack.ss_size = sizeof stacks[i], fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], run_thread, 0);
  }
  for (finished = 0; finished == 0;) {
    for (threadIdx.x = 0; threadIdx.x < THREADS; threadIdx.x++) swapcontext(&scheduler, &fibers[threadIdx.x]);
  }
  return finished == THREADS &&
         std::all_of(staged_lut + shared_bytes / 4, staged_lut + SHARED_FLOATS, [](float x) { return std::isnan(x); });
}

extern "C" {
int pushed_contexts, launches, job_bytes = sizeof(Job);
void* last_stream;

int cuInit(unsigned) { return 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &scheduler, 0; }
int cuCtxPushCurrent_v2(void* context) { return context == &scheduler ? pushed_contexts++, 0 : NO_CONTEXT; }
int cuCtxPopCurrent_v2(void**) { return pushed_contexts--, 0; }
int cuGetErrorString(int status, const char** text) { return *text = status == NOT_FOUND ? "not found" : "failed", 0; }

// The "cubin" is this library's path.
int cuModuleLoadData(void** module, const char* path) { return (*module = dlopen(path, RTLD_NOW)) ? 0 : NOT_FOUND; }
int cuModuleGetFunction(void** function, void* module, const char* name) {
  return (*function = dlsym(module, name)) ? 0 : NOT_FOUND;
}

int cuLaunchKernel(void (*function)(Job), unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned shared_bytes, void* stream, void** arguments, void**) {
  if (!pushed_contexts) return NO_CONTEXT;
  if (!blocks || threads != THREADS || shared_bytes + sizeof(Share) * THREADS > 4 * SHARED_FLOATS) return INVALID_VALUE;
  running = function, last_stream = stream, launches++;
  std::memcpy(&running_job, arguments[0], sizeof(Job));
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
    if (!run_block(shared_bytes)) return LAUNCH_FAILED;
  }
  return 0;
}
}
