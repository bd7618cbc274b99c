// The trilinear lookup, its gradient and the area-filtered thumbnail.
//
// There are no includes, so that NVRTC compiles this without a toolkit. launch.py starts every kernel with a
// one-dimensional grid of THREADS threads a block and one Job. The tests also compile this file for the host.

#define INLINE __device__ __forceinline__

typedef long long i64;

constexpr int THREADS = 256;
constexpr int WARP = 32;
constexpr int QUAD = 4;  // the pixels that a thread moves with whole-word loads and stores

enum Layout { STRIDED, PLANAR, INTERLEAVED };

// An address, and the step along each axis in elements.
struct View {
  void* address;
  i64 item, row, pixel, channel;
};

struct Job {
  View source, target, upstream;
  i64 height, width, channels;
  i64 size;  // of the LUT or the thumbnail
  const float* luts;
  float* lut_gradients;
  i64 lut_step;  // floats from one item's LUT to the next; 0 if they share one
  i64 blocks;    // for each item
  i64 staged;    // whether shared memory holds room for a LUT
  i64 layout;    // other than STRIDED only if source and target are dense, alike and aligned to a quad
};

extern __shared__ float staged_lut[];

// Pixel types

struct Half {
  unsigned short bits;
};
struct BFloat {
  unsigned short bits;
};

#ifdef __CUDACC__
INLINE float half_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
INLINE unsigned short float_to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

INLINE float widen(float value) { return value; }
INLINE float widen(Half value) { return half_to_float(value.bits); }
INLINE float widen(BFloat value) { return __uint_as_float(unsigned(value.bits) << 16); }

// A stored value in 0..1. __saturatef makes NaN 0.
template <class T>
INLINE float level(T value) { return __saturatef(widen(value)); }
INLINE float level(unsigned char value) { return value * (1.0f / 255); }
INLINE float level(unsigned short value) { return value * (1.0f / 65535); }

INLINE void put(float& place, float value) { place = value; }
INLINE void put(Half& place, float value) { place.bits = float_to_half(value); }
INLINE void put(BFloat& place, float value) {
  const unsigned bits = __float_as_uint(value);
  place.bits = value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;  // to nearest, ties to even
}
INLINE void put(unsigned char& place, float value) { place = int(__saturatef(value) * 255 + 0.5f); }
INLINE void put(unsigned short& place, float value) { place = int(__saturatef(value) * 65535 + 0.5f); }

template <class T>
struct alignas(QUAD * sizeof(T)) Pack {
  T values[QUAD];
};

template <class T>
INLINE T* pixel_at(const View& view, i64 item, i64 y, i64 x) {
  return static_cast<T*>(view.address) + item * view.item + y * view.row + x * view.pixel;
}

// The row of an item's pixel. Dense images come as one row, which spares a 64-bit division.
INLINE i64 row_of(const Job& job, i64 pixel) { return job.height == 1 ? 0 : pixel / job.width; }

// Interpolation

struct Cell {
  int first;  // the index of its first node's first float
  float red, green, blue;
};

INLINE int split(float value, int size, float& fraction) {
  const float position = value * (size - 1);
  const int cell = min(int(position), size - 2);
  fraction = position - cell;
  return cell;
}

template <class T>
INLINE Cell locate(T red, T green, T blue, int size) {
  Cell cell;
  const int r = split(level(red), size, cell.red);
  const int g = split(level(green), size, cell.green);
  const int b = split(level(blue), size, cell.blue);
  cell.first = 3 * ((b * size + g) * size + r);
  return cell;
}

INLINE float mix(float low, float high, float fraction) { return fmaf(high - low, fraction, low); }

// A channel's value at a pixel, and its change across the cell along each axis. What a caller ignores costs nothing.
struct Sample {
  float value, red, green, blue;
};

INLINE Sample interpolate(const float* lut, int size, const Cell& cell, int channel) {
  float edges[4], rises[4];
#pragma unroll
  for (int edge = 0; edge < 4; edge++) {
    const float* node = lut + (cell.first + 3 * size * (edge % 2 + edge / 2 * size)) + channel;
    edges[edge] = mix(node[0], node[3], cell.red);
    rises[edge] = node[3] - node[0];
  }
  const float low = mix(edges[0], edges[1], cell.green), high = mix(edges[2], edges[3], cell.green);
  return {mix(low, high, cell.blue),
          mix(mix(rises[0], rises[1], cell.green), mix(rises[2], rises[3], cell.green), cell.blue),
          mix(edges[1] - edges[0], edges[3] - edges[2], cell.blue), high - low};
}

// Forward

template <class T>
INLINE void recolor(const float* lut, int size, T& red, T& green, T& blue) {
  const Cell cell = locate(red, green, blue, size);
  put(red, interpolate(lut, size, cell, 0).value);
  put(green, interpolate(lut, size, cell, 1).value);
  put(blue, interpolate(lut, size, cell, 2).value);
}

// A quad is CHANNELS packs: one from each plane, or one after the other.
template <class T, int CHANNELS, Layout LAYOUT>
INLINE void forward_quads(const Job& job, const float* lut, i64 item, i64 first, i64 stride) {
  const Pack<T>* source = reinterpret_cast<Pack<T>*>(pixel_at<T>(job.source, item, 0, 0));
  Pack<T>* target = reinterpret_cast<Pack<T>*>(pixel_at<T>(job.target, item, 0, 0));
  constexpr bool planar = LAYOUT == PLANAR;
  const i64 source_step = planar ? job.source.channel / QUAD : 1, target_step = planar ? job.target.channel / QUAD : 1;
  for (i64 quad = first; quad < job.width / QUAD; quad += stride) {
    const i64 start = planar ? quad : quad * CHANNELS;
    Pack<T> packs[CHANNELS];
#pragma unroll
    for (int i = 0; i < CHANNELS; i++) packs[i] = source[start + i * source_step];
#pragma unroll
    for (int pixel = 0; pixel < QUAD; pixel++) {
      const int r = planar ? pixel : pixel * CHANNELS, g = r + (planar ? QUAD : 1), b = g + (planar ? QUAD : 1);
      recolor(lut, job.size, packs[r / QUAD].values[r % QUAD], packs[g / QUAD].values[g % QUAD],
              packs[b / QUAD].values[b % QUAD]);
    }
#pragma unroll
    for (int i = 0; i < CHANNELS; i++) target[start + i * target_step] = packs[i];
  }
}

template <class T>
INLINE void forward_item(const Job& job, const float* lut, i64 item) {
  const i64 first = blockIdx.x % unsigned(job.blocks) * i64(THREADS) + threadIdx.x, stride = job.blocks * THREADS;
  if (job.layout == PLANAR && job.channels == 3) forward_quads<T, 3, PLANAR>(job, lut, item, first, stride);
  if (job.layout == PLANAR && job.channels == 4) forward_quads<T, 4, PLANAR>(job, lut, item, first, stride);
  if (job.layout == INTERLEAVED && job.channels == 3) forward_quads<T, 3, INTERLEAVED>(job, lut, item, first, stride);
  if (job.layout == INTERLEAVED && job.channels == 4) forward_quads<T, 4, INTERLEAVED>(job, lut, item, first, stride);

  const i64 done = job.layout == STRIDED ? 0 : job.width / QUAD * QUAD;
  for (i64 pixel = done + first; pixel < job.height * job.width; pixel += stride) {
    const i64 y = row_of(job, pixel), x = pixel - y * job.width;
    const T* source = pixel_at<T>(job.source, item, y, x);
    T* target = pixel_at<T>(job.target, item, y, x);
    T red = source[0], green = source[job.source.channel], blue = source[2 * job.source.channel];
    recolor(lut, job.size, red, green, blue);
    target[0] = red, target[job.target.channel] = green, target[2 * job.target.channel] = blue;
    if (job.channels == 4) target[3 * job.target.channel] = source[3 * job.source.channel];
  }
}

template <class T>
INLINE void forward(const Job& job) {
  const i64 item = blockIdx.x / unsigned(job.blocks);
  const float* lut = job.luts + item * job.lut_step;
  if (!job.staged) return forward_item<T>(job, lut, item);
  for (int i = threadIdx.x; i < 3 * job.size * job.size * job.size; i += THREADS) staged_lut[i] = lut[i];
  __syncthreads();
  forward_item<T>(job, staged_lut, item);  // a second copy of the code, so that each knows its address space
}

// Backward

struct Share {
  Cell cell;
  float gradient[3];
};

// Neighbours mostly share a cell, so one thread a pixel would queue up on the same 24 floats. Instead a warp walks
// through its pixels together, a lane for each of those floats, and adds to memory only when the cell changes.
INLINE void spread(const Share* shares, int count, int size, float* sums) {
  const int lane = threadIdx.x % WARP, channel = lane % 3, red = lane / 3 % 2, green = lane / 6 % 2, blue = lane / 12;
  if (lane >= 24) return;
  sums += 3 * ((blue * size + green) * size + red) + channel;
  float sum = 0;
  for (int i = 0; i < count; i++) {
    const Cell cell = shares[i].cell;
    sum += shares[i].gradient[channel] * (red ? cell.red : 1 - cell.red) * (green ? cell.green : 1 - cell.green) *
           (blue ? cell.blue : 1 - cell.blue);
    if (i + 1 == count || shares[i + 1].cell.first != cell.first) {
      atomicAdd(sums + cell.first, sum);
      sum = 0;
    }
  }
}

// Reads a pixel and its gradient, and writes the image's gradient if there is a target.
template <class T>
INLINE Share backward_pixel(const Job& job, i64 item, i64 pixel) {
  const i64 y = row_of(job, pixel), x = pixel - y * job.width;
  const T* source = pixel_at<T>(job.source, item, y, x);
  const T* upstream = pixel_at<T>(job.upstream, item, y, x);
  const T color[3] = {source[0], source[job.source.channel], source[2 * job.source.channel]};
  Share share = {locate(color[0], color[1], color[2], job.size)};
  for (int i = 0; i < 3; i++) share.gradient[i] = widen(upstream[i * job.upstream.channel]);
  if (job.target.address) {
    float slopes[3] = {};
#pragma unroll
    for (int channel = 0; channel < 3; channel++) {
      const Sample sample = interpolate(job.luts + item * job.lut_step, job.size, share.cell, channel);
      slopes[0] += share.gradient[channel] * sample.red;
      slopes[1] += share.gradient[channel] * sample.green;
      slopes[2] += share.gradient[channel] * sample.blue;
    }
    T* target = pixel_at<T>(job.target, item, y, x);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      const bool inside = level(color[axis]) == widen(color[axis]);
      put(target[axis * job.target.channel], inside ? slopes[axis] * int(job.size - 1) : 0.0f);
    }
  }
  return share;
}

template <class T>
INLINE void backward(const Job& job) {
  __shared__ Share shares[THREADS];
  const i64 item = blockIdx.x / unsigned(job.blocks), pixels = job.height * job.width;
  const int staged_floats = job.staged ? 3 * job.size * job.size * job.size : 0, warp_start = threadIdx.x / WARP * WARP;
  for (int i = threadIdx.x; i < staged_floats; i += THREADS) staged_lut[i] = 0;

  for (i64 first = blockIdx.x % unsigned(job.blocks) * i64(THREADS); first < pixels; first += job.blocks * THREADS) {
    if (first + threadIdx.x < pixels) shares[threadIdx.x] = backward_pixel<T>(job, item, first + threadIdx.x);
    if (!job.lut_gradients) continue;
    __syncthreads();
    const int count = min(pixels - first - warp_start, i64(WARP));
    if (job.staged) spread(shares + warp_start, count, job.size, staged_lut);
    else spread(shares + warp_start, count, job.size, job.lut_gradients + item * job.lut_step);
    __syncthreads();
  }
  for (int i = threadIdx.x; i < staged_floats; i += THREADS) {
    if (staged_lut[i] != 0) atomicAdd(job.lut_gradients + item * job.lut_step + i, staged_lut[i]);
  }
}

// Thumbnail: a warp for each window, with the windows of torch's adaptive_avg_pool2d.

template <class T>
INLINE void thumbnail(const Job& job) {
  __shared__ float parts[3][THREADS];
  const i64 item = blockIdx.x / unsigned(job.blocks), size = job.size;
  const int window = blockIdx.x % unsigned(job.blocks) * (THREADS / WARP) + threadIdx.x / WARP;
  const int lane = threadIdx.x % WARP, row = window / int(size), column = window % int(size);
  const i64 top = row * job.height / size, bottom = ((row + 1) * job.height + size - 1) / size;
  const i64 left = column * job.width / size, right = ((column + 1) * job.width + size - 1) / size;

  double sums[3] = {};
  for (i64 x = left + lane; x < right && row < size; x += WARP) {
    for (i64 first = top; first < bottom; first += WARP) {  // floats, which are fast, add up short stretches only
      float stretch[3] = {};
      const T* source = pixel_at<T>(job.source, item, first, x);
#pragma unroll 8
      for (int rows = min(bottom - first, i64(WARP)); rows > 0; rows--, source += job.source.row) {
        const float alpha = job.channels == 4 ? level(source[3 * job.source.channel]) : 1.0f;
        for (int i = 0; i < 3; i++) stretch[i] += level(source[i * job.source.channel]) * alpha;
      }
      for (int channel = 0; channel < 3; channel++) sums[channel] += stretch[channel];
    }
  }
  for (int channel = 0; channel < 3; channel++) parts[channel][threadIdx.x] = sums[channel];
  __syncthreads();
  if (lane < 3 && row < size) {
    float sum = 0;
    for (int i = 0; i < WARP; i++) sum += parts[lane][threadIdx.x - lane + i];
    const float mean = sum / ((bottom - top) * (right - left));
    pixel_at<float>(job.target, item, row, column)[lane * job.target.channel] = __saturatef(mean);
  }
}

// Entry points, named after torch's types

#define KERNEL(function, name, T) \
  extern "C" __global__ void __launch_bounds__(THREADS) function##_##name(const Job job) { function<T>(job); }
#define FLOAT_KERNELS(function) \
  KERNEL(function, float16, Half) KERNEL(function, bfloat16, BFloat) KERNEL(function, float32, float)
#define ALL_KERNELS(function) \
  FLOAT_KERNELS(function) KERNEL(function, uint8, unsigned char) KERNEL(function, uint16, unsigned short)

ALL_KERNELS(forward)
FLOAT_KERNELS(backward)
ALL_KERNELS(thumbnail)
