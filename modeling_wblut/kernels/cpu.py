"""CPU kernels."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath={"contract"})
def lookup(image, lut, out, peak, bias):
    last = lut.shape[0] - 1
    scale = np.float32(last / peak)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            r, g, b = image[y, x, 0] * scale, image[y, x, 1] * scale, image[y, x, 2] * scale
            r, g, b = (min(r, last) if r > 0 else 0), (min(g, last) if g > 0 else 0), (min(b, last) if b > 0 else 0)
            i, j, k = min(int(r), last - 1), min(int(g), last - 1), min(int(b), last - 1)
            r, g, b = r - i, g - j, b - k
            for c in range(3):
                v00 = lut[k, j, i, c] * (1 - r) + lut[k, j, i + 1, c] * r
                v01 = lut[k, j + 1, i, c] * (1 - r) + lut[k, j + 1, i + 1, c] * r
                v10 = lut[k + 1, j, i, c] * (1 - r) + lut[k + 1, j, i + 1, c] * r
                v11 = lut[k + 1, j + 1, i, c] * (1 - r) + lut[k + 1, j + 1, i + 1, c] * r
                v = (v00 * (1 - g) + v01 * g) * (1 - b) + (v10 * (1 - g) + v11 * g) * b
                out[y, x, c] = min(max(v, 0), 1) * peak + bias if bias else v
            if image.shape[2] == 4:
                out[y, x, 3] = image[y, x, 3]


@njit(nogil=True, cache=True)
def thumbnail(image, size, peak):
    height, width, channels = image.shape
    out = np.empty((size, size, 3), np.float32)
    for i in range(size):
        y0, y1 = i * height // size, -(-(i + 1) * height // size)
        for j in range(size):
            x0, x1 = j * width // size, -(-(j + 1) * width // size)
            r = g = b = 0.0
            for y in range(y0, y1):
                for x in range(x0, x1):
                    a = image[y, x, 3] / peak if channels == 4 else 1.0
                    r, g, b = r + image[y, x, 0] * a, g + image[y, x, 1] * a, b + image[y, x, 2] * a
            scale = 1 / ((y1 - y0) * (x1 - x0) * peak)
            out[i, j, 0], out[i, j, 1], out[i, j, 2] = r * scale, g * scale, b * scale
    return out
