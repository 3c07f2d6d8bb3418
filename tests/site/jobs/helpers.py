from dataclasses import replace

from heldout.jobs.registry import handlers


def handle_with(monkeypatch, model, run=None, **parts):
    """Exchange parts of a model's handler, for one test."""
    handler = handlers()[model]
    monkeypatch.setitem(handlers(), model, replace(handler, run=run or handler.run, **parts))
