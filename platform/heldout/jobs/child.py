"""Child processes. This module must be importable before Django is set up."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import django

SPAWN = multiprocessing.get_context("spawn")


def follow_parent() -> None:
    """Ctrl-C is the parent's to handle. If it is killed, nothing may stay that holds its port or its jobs."""

    def watch() -> None:
        parent.join()  # type: ignore[union-attr]
        os._exit(0)

    if parent := multiprocessing.parent_process():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=watch, daemon=True).start()


def sweeper_start() -> None:
    _spawn(_sweep)


class Child:
    """A process that runs one job at a time. It starts when first needed, and again if it dies or hangs."""

    def __init__(self, *, time_limit: float, niceness: int = 0) -> None:
        self._time_limit = time_limit
        self._niceness = niceness
        self._running: tuple[BaseProcess, Connection] | None = None

    def start(self) -> tuple[BaseProcess, Connection]:
        if not (self._running and self._running[0].is_alive()):
            ours, theirs = SPAWN.Pipe()
            self._running = _spawn(_work, theirs, self._niceness), ours
            theirs.close()
        return self._running

    def run(self, label: str, pk: int) -> None:
        process, pipe = self.start()
        with suppress(EOFError, OSError):
            pipe.send((label, pk))
            if pipe.poll(self._time_limit):
                pipe.recv()
                return
        # The job's lease will run out, and the sweep will bring it back.
        process.kill()
        process.join()


def _spawn(target: Callable[..., None], *arguments: object) -> BaseProcess:
    process = SPAWN.Process(target=target, args=arguments, daemon=True)
    # A child inherits the mask, so Ctrl-C cannot interrupt its imports with a traceback. Windows has none.
    if hasattr(signal, "pthread_sigmask"):
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        process.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    else:
        process.start()
    return process


def _work(pipe: Connection, niceness: int) -> None:
    follow_parent()
    if hasattr(os, "nice"):
        os.nice(niceness)
    django.setup()
    from heldout.jobs.tasks import run_here

    with suppress(EOFError, ConnectionError):
        while True:
            run_here(*pipe.recv())
            pipe.send(None)


def _sweep() -> None:
    follow_parent()
    django.setup()
    from heldout.jobs.sweeper import sweep_forever

    sweep_forever()
