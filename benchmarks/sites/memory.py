import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import psutil


class PeakMemory:
    """In a `with` block, watches what some processes hold together. Pages that they share count once."""

    def __init__(self, processes: Callable[[], list[psutil.Process]], seconds: float = 0.2) -> None:
        self._seconds = seconds
        self._processes, self._done = processes, threading.Event()
        # The most that any one of them held, with all that it shares.
        self.largest = 0
        self.at_start = self.peak = self._now()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        while not self._done.wait(self._seconds):
            self.peak = max(self.peak, self._now())

    def _now(self) -> int:
        total = 0
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_full_info()
                total, self.largest = total + memory.pss, max(self.largest, memory.rss)
        return total
