import pytest

from heldout_baselines.tabular import borrowed, trees


@pytest.fixture(autouse=True)
def _small_models(monkeypatch):
    monkeypatch.setattr(trees, "TREES", 12)
    monkeypatch.setitem(trees.SHALLOW, "max_iter", 12)
    monkeypatch.setattr(borrowed, "MOST_EPOCHS", 60)
