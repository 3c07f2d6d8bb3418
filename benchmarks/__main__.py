"""Runs each topic in a process of its own, and rewrites its section of docs/performance.md."""

import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import click
import psutil

from benchmarks import data_option

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
# A topic's section runs from its mark to the next one. The page's marks are the list of topics.
MARK = re.compile(r"^<!-- benchmarks\.(\w+) -->\n", re.MULTILINE)
QUIET_PERCENT = 10


def page_read() -> tuple[str, dict[str, str]]:
    """The introduction, and the sections by topic."""
    introduction, *rest = MARK.split(PAGE.read_text(encoding="utf-8"))
    return introduction, dict(zip(rest[::2], rest[1::2], strict=True))


def section_write(topic: str, text: str) -> None:
    introduction, sections = page_read()
    marked = (f"<!-- benchmarks.{name} -->\n{body}" for name, body in (sections | {topic: text}).items())
    PAGE.write_text((introduction + "".join(marked)).rstrip() + "\n", encoding="utf-8")


def hardware() -> str:
    about = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", about.read_text(), re.MULTILINE) if about.exists() else None
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


@click.command()
@data_option
@click.argument("topics", nargs=-1, type=click.Choice(list(page_read()[1])))
def main(data: Path, topics: tuple[str, ...]) -> None:
    """Measure the TOPICS, or all of them. A topic that fails keeps its old section."""
    failed = []
    for topic in topics or page_read()[1]:
        click.echo(f"Measuring {topic}...", err=True)
        started, busy = time.monotonic(), psutil.cpu_percent(interval=1)
        command = [sys.executable, "-m", f"benchmarks.{topic}", "--data", str(data.resolve())]
        run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        if run.returncode:
            failed.append(topic)
            continue
        footer = f"`make bench TOPICS={topic}` took {time.monotonic() - started:.0f} s on {hardware()}."
        if busy > QUIET_PERCENT:
            footer += f" Other programs used {busy:.0f}% of the cores at its start."
        section_write(topic, f"{run.stdout.rstrip()}\n\n{footer}\n\n")
        click.echo(run.stdout)
    if failed:
        raise click.ClickException(f"These topics failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
