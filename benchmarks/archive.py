"""Export and import of a challenge with 2,000 teams and 50,000 uploads."""

import os
import subprocess
import time
from pathlib import Path

import click

from benchmarks import data_option, print_section
from benchmarks.sites import inside
from harness.data import improver_gold
from harness.sites import HELDOUT, Embedded, Site

UPLOADS_EACH = 25


def command_row(site: Site, name: str, *arguments: object) -> list[str]:
    start = time.perf_counter()
    command = [*HELDOUT, "challenge", *map(str, arguments)]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{name} failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return [name, f"{seconds:.0f}", f"{cpu:.0f}", f"{usage.ru_maxrss / 2**10:.0f}"]


@click.command()
@data_option
@click.option("--teams", default=2_000, show_default=True)
def main(data: Path, teams: int) -> None:
    with Embedded(started=False) as first, Embedded(started=False) as second:
        for site in (first, second):
            site.call("heldout.server.schema:schema_update")
        scene = inside(
            first, "scene_seed", first.url, "large", improver_gold(data), teams=teams, feedback="guarded"
        )
        inside(first, "history_seed", scene.task, range(UPLOADS_EACH))
        archive = first.folder / "large.zip"
        rows = [command_row(first, "Export", "export", "large", "-o", archive)]
        rows.append(command_row(second, "Import", "import", archive))
        print_section(
            "Export and import",
            f"`heldout challenge export` and `import` on SQLite, for {teams:,} teams with {UPLOADS_EACH} "
            f"uploads each on the IMPROVER gold. The archive holds {archive.stat().st_size / 2**20:.0f} MB. "
            "The import reads and scores every upload again, and flushes each file to disk.",
            ["Command", "Seconds", "CPU seconds", "Peak MB"],
            rows,
        )


if __name__ == "__main__":
    main()
