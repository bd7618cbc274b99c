"""The camera simulator as an augmentation."""

import os
import sys
from functools import cache
from typing import Any
from weakref import WeakSet

import numpy as np

from modeling_wblut.color import identity_lut
from modeling_wblut.images import as_batch, check_range, is_tensor
from modeling_wblut.lookup import apply_lut

from .camera import LUT_SIZE, draw_cast
from .real_life import draw_everyday_cast

_KINDS = ("preset", "lamp", "mild")
_CASTS_OF_A_KIND = 256  # 15 MB


@cache
def _cast(kind: str, number: int) -> np.ndarray:
    """Each is made on first use, as that takes far longer than its lookup."""
    rng = np.random.default_rng([_KINDS.index(kind), number])
    return (draw_cast(rng) if kind == "preset" else draw_everyday_cast(rng, mild=kind == "mild")).clip(0, 1)


class RandomCast:
    """A transform that gives pictures the casts of a wrong white balance, as real cameras render them.

    Every copy that a fork or a pickle makes draws casts of its own, which the seed still decides. So workers do not
    repeat each other, nor epochs the one before.

    Args:
        seed: the same seed gives the same casts in the same program. None gives others in every run.
        p: the chance that a picture gets a cast.
        kinds: any of "preset" (a wrong camera preset), "lamp" (bulbs and tubes that automatic white balance leaves
            in) and "mild" (its small mistakes). Each is as likely.

    >>> gray = np.full((4, 4, 3), 128, np.uint8)
    >>> first, again = RandomCast(seed=0)(gray), RandomCast(seed=0)(gray)
    >>> bool((first == again).all()), bool((first == gray).all())
    (True, False)
    """

    def __init__(self, seed: int | None = None, p: float = 1.0, kinds: str | tuple[str, ...] = _KINDS) -> None:
        self.seed, self.p, self.kinds = seed, p, (kinds,) if isinstance(kinds, str) else tuple(kinds)
        if not 0 <= p <= 1:
            raise ValueError(f"p must be from 0 to 1, not {p}")
        if not self.kinds or not set(self.kinds) <= set(_KINDS):
            raise ValueError(f"kinds must be among {', '.join(_KINDS)}, not {kinds!r}")
        self._rng, self._is_original = np.random.default_rng(seed), True
        _alive.add(self)

    def __call__(self, image: Any, *others: Any) -> Any:
        """Give a picture a cast, or each picture of a batch or list its own.

        Args:
            image: a PIL image, an (H, W, C) or (B, H, W, C) array, a (C, H, W) or (B, C, H, W) tensor, or a list.
                It is sRGB: uint8, uint16, or float in 0..1.
            others: labels, boxes or masks, as torchvision's v2 `Compose` passes them.

        Returns:
            The same kind, type and size. With `others`, a tuple of that and them.
        """
        if others:
            return self(image), *others
        if isinstance(image, list | tuple):
            return [self(one) for one in image]
        if isinstance(image, np.ndarray) and image.ndim == 4:
            return np.array([self(one) for one in image], image.dtype).reshape(image.shape)
        check_range(image)
        if is_tensor(image) and image.ndim == 4:
            return apply_lut(image, np.stack([self.draw() for _ in range(max(1, len(as_batch(image))))]))
        return apply_lut(image, self.draw())

    def draw(self) -> np.ndarray:
        """The next cast as a (17, 17, 17, 3) LUT, for `apply_lut` on pictures that must share it, such as frames."""
        if self._is_original and (worker := _loader_worker()):  # a spawned worker made its own, on import
            self._rng, self._is_original = np.random.default_rng([self._rng.integers(2**63), worker.seed]), False
        chance, kind, number = self._rng.random(3).tolist()
        if chance >= self.p:
            return identity_lut(LUT_SIZE)
        return _cast(self.kinds[int(kind * len(self.kinds))], int(number * _CASTS_OF_A_KIND)).copy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rng": self._rng.spawn(1)[0], "_is_original": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _alive.add(self)

    def __repr__(self) -> str:
        return f"RandomCast(seed={self.seed}, p={self.p}, kinds={self.kinds})"


def _loader_worker() -> Any:
    loading = sys.modules.get("torch.utils.data")
    return loading and loading.get_worker_info()


_alive: WeakSet[RandomCast] = WeakSet()


def _after_fork(is_child: bool) -> None:
    for transform in list(_alive):
        state = transform.__getstate__()  # in the parent too, so that the next child's differs
        if is_child:
            transform.__setstate__(state)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=lambda: _after_fork(False), after_in_child=lambda: _after_fork(True))
