"""The daily quota on a real server, across a real midnight."""

import struct
import time
from datetime import datetime
from itertools import count

import pytest
import requests

from harness import factories as f
from harness.sites import Embedded
from heldout.challenges.models import Challenge
from heldout_scoring.writing import write_table

pytestmark = pytest.mark.stack

DAY = 24 * 60 * 60
SECONDS_TO_MIDNIGHT = 10


def zone_file(midnight):
    """A time zone in the TZif format of RFC 8536, whose one offset makes this instant a midnight."""
    offset = (DAY // 2 - midnight) % DAY - DAY // 2
    return (
        b"TZif"
        + bytes(16)
        + struct.pack(">6l", 0, 0, 0, 0, 1, 4)
        + struct.pack(">lbb", offset, 0, 0)
        + b"TST\0"
    )


def zone_set(name):
    Challenge.objects.update(time_zone=name)


def test_the_days_uploads_return_at_midnight_and_an_unused_extra_one_keeps(tmp_path):
    site = Embedded()
    site.environment["PYTHONTZPATH"] = str(tmp_path)
    with site:
        scene = site.call("tests.stack.inside:challenge_seed", 2, extra_uploads=[1], daily_quota=1)
        lucky, plain = ({"Authorization": f"Bearer {token}"} for token in scene["tokens"])
        url, seeds = f"{site.url}{scene['path']}", count()

        def send(team, call="submissions"):
            file = write_table(f.labels(next(seeds)))
            return requests.post(f"{url}/{call}/", files={"file": file}, headers=team, timeout=60).status_code

        assert send(plain, "validate") == 200
        midnight = int(time.time()) + SECONDS_TO_MIDNIGHT
        (tmp_path / "Soon").write_bytes(zone_file(midnight))
        site.call(f"{__name__}:zone_set", "Soon")

        before = [send(plain), send(plain), send(lucky)]
        resets = requests.get(f"{url}/quota/", headers=plain, timeout=60).json()["resets"]
        assert time.time() < midnight, "The machine was too slow for this test."
        time.sleep(midnight - time.time())
        after = [send(plain), send(plain), send(lucky), send(lucky), send(lucky)]

    assert datetime.fromisoformat(resets).timestamp() == midnight
    assert before == [201, 429, 201]
    assert after == [201, 429, 201, 201, 429]
