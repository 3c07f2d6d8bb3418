"""Backups of sites that are in use, moved between SQLite with a folder and PostgreSQL with S3."""

import pytest
import requests

from harness.sites import Compose, Embedded
from tests.stack.stream import INSIDE, Stream

pytestmark = pytest.mark.stack


def backup_under_way(site, file):
    """Returns the stream, and the names of the uploads that were accepted before the backup began."""
    with Stream(site) as stream:
        before = {upload.name for upload in stream.uploads if upload.accepted}
        result = site.heldout("backup", file)
    assert result.returncode == 0, result.stderr
    assert {status for upload in stream.uploads for status in upload.statuses} == {201, 400, 429}
    stream.check()
    return stream, before


def check_restored(site, stream, before):
    """It holds each team's uploads up to some instant, and carries on from there."""
    stream.site = site
    site.start()
    site.call(f"{INSIDE}:scorings_record")
    stream.settle()
    rows = stream.rows()
    assert before <= rows.keys()
    assert {row["status"] for row in rows.values()} == {"done"}
    for team in range(len(stream.challenge["tokens"])):
        kept = [upload.name in rows for upload in stream.uploads if upload.team == team and upload.accepted]
        assert kept == sorted(kept, reverse=True)
    stream.uploads = [upload for upload in stream.uploads if upload.name in rows]
    assert stream.send(0, "after-the-restore.tsv", stream.gold).statuses == [201]
    stream.settle()
    stream.check_results(stream.uploads)
    assert site.call(f"{INSIDE}:files_astray") == ([], [])


def test_a_site_in_use_moves_to_postgresql_and_back(tmp_path):
    with Embedded() as embedded:
        stream, before = backup_under_way(embedded, tmp_path / "embedded.zip")

    with Compose(s3=True, only=["postgres", "redis"], HELDOUT_JOB_LEASE_SECONDS=8) as production:
        restored = production.heldout("restore", "-", input=(tmp_path / "embedded.zip").read_bytes())
        assert restored.returncode == 0, restored.stderr
        for name in ("site", "worker", "slow-worker", "sweep"):
            production.add(name)
        check_restored(production, stream, before)
        stream, before = backup_under_way(production, tmp_path / "production.zip")

    with Embedded(started=False) as embedded:
        assert embedded.heldout("restore", tmp_path / "production.zip").returncode == 0
        check_restored(embedded, stream, before)


def test_a_published_challenge_arrives_in_postgresql_with_every_row_and_file():
    with Embedded(started=False) as embedded, Compose(only=["postgres", "redis", "site"]) as production:
        embedded.call("heldout.server.schema:schema_update")
        embedded.call(f"{INSIDE}:history_seed")
        backup = embedded.heldout("backup", "-")

        restored = production.heldout("restore", "-", input=backup.stdout)

        assert restored.returncode == 0, restored.stderr
        assert production.call(f"{INSIDE}:contents") == embedded.call(f"{INSIDE}:contents")
        assert "Test" in requests.get(production.url).text
