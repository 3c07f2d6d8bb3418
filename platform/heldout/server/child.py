"""The server's child processes. This module must be importable before Django is set up."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import django


def exit_with_parent() -> None:
    """A killed server must leave nothing behind that holds its port or works on its jobs."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


class Child:
    """A process that runs one job at a time. It starts when first needed, and again if it dies."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._pipe: Connection | None = None

    def start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        context.Process(target=_work, args=(theirs, self._niceness), daemon=True).start()
        theirs.close()
        return self._pipe

    def run(self, label: str, pk: int) -> None:
        pipe = self._pipe or self.start()
        try:
            pipe.send((label, pk))
            pipe.recv()
        except (EOFError, OSError):
            # The job's lease will run out, and the sweep will bring it back.
            self._pipe = None


def _work(pipe: Connection, niceness: int) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    django.setup()
    from heldout.results.tasks import run_here

    with suppress(EOFError, BrokenPipeError):
        while True:
            run_here(*pipe.recv())
            pipe.send(None)
