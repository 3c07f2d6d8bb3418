import pytest

from harness import factories as f
from tests.site.web.console.desk import Desk


@pytest.fixture
def task(db):
    return f.make_task(f.make_challenge("cells", time_zone="Europe/Zurich"))


@pytest.fixture
def desk(task):
    """The organizer of `task`, at its challenge's console."""
    return Desk(f.organizer_of(task), "/console/cells/")
