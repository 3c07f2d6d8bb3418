import pytest

from heldout_scoring.report import Chart


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing is nearly all of a report's time."""
    monkeypatch.setattr(Chart, "render_all", lambda chart, *formats: dict.fromkeys(formats, b"picture"))
