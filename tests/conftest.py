import os
from pathlib import Path

import pytest
from django.core.cache import caches
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real challenge data, which is not ours to distribute."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the real challenge data is not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def _fresh_rate_limits():
    caches["rates"].clear()
