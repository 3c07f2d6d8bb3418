"""A large data file goes up and comes down, on disk and on S3, while the server's memory is watched."""

import hashlib
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil
import requests

from benchmarks import data_option, print_section
from benchmarks.sites import inside, proteome, seconds_of
from benchmarks.sites.memory import PeakMemory
from harness.processes import wait_for
from harness.sites import HELDOUT, Compose, Embedded, Site

BLOCK = 2**20
NAME = "scans.bin"


def measure(site: Site, mebibytes: int) -> list[str]:
    scene = inside(site, "scene_seed", site.url, "data", proteome(100), teams=1, feedback="blind")
    source, folder = site.folder / NAME, site.folder / "download"
    with source.open("wb") as file:
        for _ in range(mebibytes):
            file.write(b"\0\0\xff" + os.urandom(BLOCK - 3))
    checksum = _sha256(source)
    upload = ["curl", "--silent", "--fail", "--oauth2-bearer", scene.organizer.token]
    upload += ["--form", f"file=@{source}", f"{site.url}{scene.api}data/"]
    download = [*HELDOUT, "download", "data", "--challenge", scene.slug, "--task", "task", "-o", str(folder)]
    as_team = os.environ | {"HELDOUT_URL": site.url, "HELDOUT_TOKEN": scene.members[0].token}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    requests.get(site.url).raise_for_status()

    with PeakMemory(site["site"].family) as memory:
        up = seconds_of(lambda: subprocess.run(upload, check=True, **quiet))
        source.unlink()
        started, first = time.perf_counter(), psutil.Popen(download, env=as_team, **quiet)
        wait_for(lambda: _bytes_in(folder) > mebibytes * BLOCK / 2, "half of the download")
        first.kill()
        first.wait()
        kept = _bytes_in(folder)
        subprocess.run(download, env=as_team, check=True, **quiet)
        down = time.perf_counter() - started
    assert _sha256(folder / NAME) == checksum
    times = [f"{up:.0f} s", f"{down:.0f} s", f"{kept / BLOCK / mebibytes:.0%}"]
    return [*times, *(f"{held / 1e6:.0f} MB" for held in (memory.largest, memory.at_start, memory.peak))]


def _bytes_in(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return 0


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@click.command()
@data_option
@click.option("--mebibytes", default=2048)
def main(data: Path, mebibytes: int) -> None:
    rows = []
    with Embedded() as site:
        rows.append(["Embedded, on disk", *measure(site, mebibytes)])
    with Compose(s3=True, only=["postgres", "redis", "site", "worker"], WEB_PROCESSES=1) as site:
        rows.append(["Production, on SeaweedFS", *measure(site, mebibytes)])
    print_section(
        "Large data files",
        f"curl sends {mebibytes:,} MiB of random bytes to the API. `heldout download` is killed past the "
        "half and run again, and its file must have the right checksum. All is the sum of the "
        "proportional set sizes of all the processes of `heldout serve`, sampled five times a second.",
        [
            "Site",
            "Upload",
            "Both downloads",
            "Held at the kill",
            "Largest process",
            "All, before",
            "All, at most",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
