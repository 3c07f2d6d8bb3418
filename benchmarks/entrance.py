"""How long a class of 100 takes to sign up and sign in, all at once and from one address."""

import time
from pathlib import Path

import click
import psutil

from benchmarks import data_option, print_section
from harness.classroom import CLUMSY, class_enters
from harness.sites import Embedded

STUDENTS = 100


def cpu_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


@click.command()
@data_option
def main(data: Path) -> None:
    with Embedded() as site:
        started, used = time.monotonic(), cpu_seconds()
        entered = class_enters(site.url, STUDENTS)
        seconds, used = time.monotonic() - started, cpu_seconds() - used
    print_section(
        "A class signs up",
        f"{STUDENTS} people behind one address sign up on `heldout serve` at the same moment, and then sign "
        f"in with another browser. One in {CLUMSY} first mistypes the password. The clients share the "
        "server's cores.",
        ["Signed in", "Seconds", "The server's CPU seconds"],
        [[f"{entered} of {STUDENTS}", f"{seconds:.0f}", f"{used:.0f}"]],
    )


if __name__ == "__main__":
    main()
