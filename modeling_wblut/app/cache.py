"""What was made last, within a limit."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Unlike `functools.lru_cache`, it weighs its values, and can forget one owner's, such as a deleted photo's."""

    def __init__(self, limit: int, weigh: Callable[[Value], int] = lambda _: 1) -> None:
        self._limit, self._weigh = limit, weigh
        self._values: OrderedDict[tuple[Hashable, Hashable], Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, owner: Hashable, make: Callable[[], Value], variant: Hashable = None) -> Value:
        key = owner, variant
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = make()
        with self._lock:
            self._values[key] = value
            while len(self._values) > 1 and sum(map(self._weigh, self._values.values())) > self._limit:
                self._values.popitem(last=False)
        return value

    def forget(self, owner: Hashable) -> None:
        with self._lock:
            for key in [key for key in self._values if key[0] == owner]:
                del self._values[key]
