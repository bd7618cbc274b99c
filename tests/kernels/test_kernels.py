"""The thread pool, and the cache of compiled code."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest

from modeling_wblut import apply_lut
from modeling_wblut.color import identity_lut
from modeling_wblut.kernels import cache, cpu, on_compile, pool

IMAGE = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
INVERT = 1 - identity_lut(5)


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(pool, "thread_count", lambda: 3)
    pool._executor.cache_clear()
    yield
    pool._executor.cache_clear()


def test_map_is_ordered_lazy_and_bounded():
    source = count()
    assert list(islice(pool.map_ordered(lambda x: x * x, source), 5)) == [0, 1, 4, 9, 16]
    assert next(source) <= 5 + 2 * 3


def test_work_from_inside_the_pool_runs_inline():
    def stays_on_its_thread(_):
        return set(pool.map_ordered(lambda _: threading.current_thread(), range(9))) == {threading.current_thread()}

    assert not stays_on_its_thread(None)
    assert all(pool.map_ordered(stays_on_its_thread, range(9)))


def test_ctrl_c_waits_for_the_work_that_has_begun():
    ended = []

    def work(item):
        if item == 0:
            time.sleep(0.05)  # the caller is waiting for this item by then
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.1)
        ended.append(item)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        list(pool.map_ordered(work, range(2)))
    signal.signal(signal.SIGINT, previous)
    assert 0 in ended


def test_errors_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(pool.map_ordered(lambda x: 1 / x, [2, 1, 0, 1]))
    with pytest.raises(ZeroDivisionError):
        pool.run_strips(lambda start, stop: 1 / (stop - 100), 100, 1 << 20)


@pytest.mark.parametrize("rows", [0, 1, 2, 101])
def test_strips_cover_each_row_once(rows):
    seen = []
    pool.run_strips(lambda start, stop: seen.extend(range(start, stop)), rows, 1 << 20)
    assert sorted(seen) == list(range(rows))


def inverts(_=None):
    return np.array_equal(apply_lut(IMAGE, INVERT), 255 - IMAGE)


def test_lookup_from_several_threads():
    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(inverts, range(24)))


def works_on_threads():
    return inverts() and list(pool.map_ordered(abs, [-1, -2, -3])) == [1, 2, 3]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_lookup_after_a_fork():
    assert works_on_threads()
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(works_on_threads).get(60)


def test_a_thread_may_outlive_the_main_one():
    script = (
        "import threading; from modeling_wblut.kernels import pool; pool.thread_count = lambda: 2;"
        "work = lambda: threading.main_thread().join() or print(*pool.map_ordered(abs, [-1, -2]));"
        "threading.Thread(target=work).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1 2"


def test_code_is_built_once_and_again_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    events = []
    on_compile(lambda: events.append("notice"))

    def build():
        events.append("build")
        return b"code"

    assert [cache.cached("kernel", 1, build) for _ in range(2)] == [b"code"] * 2
    (entry,) = cache.cache_folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached("kernel", 1, build) == b"code"
    assert events == ["notice", "build", "build"]
    assert cache.cached("kernel", 2, lambda: b"new code") == b"new code"


def test_concurrent_builders_leave_one_whole_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    code, all_building = os.urandom(1 << 20), threading.Barrier(4)

    def build():
        all_building.wait(60)
        return code

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: cache.cached("kernel", 1, build), range(4))) == {code}
    assert len(list(cache.cache_folder().iterdir())) == 1
    assert cache.cached("kernel", 1, None) == code


def test_code_is_built_where_nothing_can_be_stored(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert cache.cached("kernel", 1, lambda: b"code") == b"code"


def test_a_second_run_imports_neither_numba_nor_torch(tmp_path):
    script = (
        "import sys, numpy, modeling_wblut as w;"
        "white = w.apply_lut(numpy.zeros((1, 1, 3), 'u1'), numpy.ones((2, 2, 2, 3)));"
        "print(white, {'numba', 'torch'} & set(sys.modules))"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_DISABLE_JIT": "1"}
    runs = [
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() for _ in range(2)
    ]
    assert runs == ["[[[255 255 255]]] {'numba'}", "[[[255 255 255]]] set()"]


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("size", [2, 9, 13, 33])
def test_large_8_bit_pictures_get_exactly_the_general_kernels_values(channels, size):
    random = np.random.default_rng(size)
    image = random.integers(0, 256, (901, 907, channels), np.uint8)
    lut = random.uniform(-0.1, 1.1, (size, size, size, 3)).astype(np.float32)
    assert cpu._suits_slices(image, image, size) and not cpu._suits_slices(image[::-1], image, size)
    wanted = apply_lut(image[::-1], lut)[::-1]
    np.testing.assert_array_equal(apply_lut(image, lut), wanted)
    np.testing.assert_array_equal(apply_lut(image, lut, out=image), wanted)
