import subprocess
import sys

import psycopg
import pytest

from harness.processes import clean_environment
from harness.servers import ROOT
from harness.sites import Compose

pytestmark = pytest.mark.stack

AREAS = [
    "accounts",
    "api",
    "archive",
    "boards",
    "challenges",
    "common",
    "editions",
    "jobs",
    "operator",
    "reports",
    "submissions",
]
AREAS += ["server/test_schema.py", "test_races.py", "test_sequences.py"]


def test_the_service_tests_pass_on_postgresql():
    with Compose(only=["postgres"]) as site:
        environment = clean_environment() | {"HELDOUT_DATABASE_URL": site.environment["HELDOUT_DATABASE_URL"]}
        areas = [f"tests/site/{name}" for name in AREAS]
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-n2",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            *areas,
        ]
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

        assert result.returncode == 0, result.stdout
        with psycopg.connect(environment["HELDOUT_DATABASE_URL"]) as database:
            # So they did run here, and not on SQLite.
            assert database.execute("SELECT txid_current()").fetchone()[0] > 1000
        assert "deadlock" not in site["postgres"].output()
