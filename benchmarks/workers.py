"""How many uploads one and two workers score in a second, and what would limit a hundred."""

import signal
import time
from pathlib import Path

import click

from benchmarks import data_option, print_section, print_table
from benchmarks.sites import Scene, inside, proteome
from harness.data import improver_gold
from harness.processes import Service
from harness.sites import Compose, Site

SMALL_UPLOADS, LARGE_UPLOADS, LOCKED_UPLOADS = 500, 16, 30


def scorer(site: Compose, name: str) -> Service:
    """The compose file's worker, for the scoring queue alone."""
    service = site.add(name, like="worker")
    boards = service.command.index("boards")
    del service.command[boards - 1 : boards + 1]
    return service


def scored_per_second(site: Site, scene: Scene, workers: list[Service], number: int) -> float:
    """The workers are frozen while each team's upload of this number joins the queue."""
    for worker in workers:
        worker.start()
        worker.send(signal.SIGSTOP)
    uploads = inside(site, "backlog_seed", scene.task, number)
    start = time.time()
    for worker in workers:
        worker.send(signal.SIGCONT)
    return uploads / (inside(site, "scored_at", scene.task) - start)


@click.command()
@data_option
def main(data: Path) -> None:
    sizes = {"416 cells": (improver_gold(data), SMALL_UPLOADS), "10,000 × 100": (proteome(), LARGE_UPLOADS)}
    with Compose(only=["postgres", "redis", "site"], WORKER_PROCESSES=1, HELDOUT_LOG_LEVEL="WARNING") as site:
        scenes = [
            inside(site, "scene_seed", site.url, f"task-{teams}", gold, teams=teams, feedback="guarded")
            for gold, teams in sizes.values()
        ]
        workers, rates = [], []
        for number in range(2):
            workers.append(scorer(site, f"scorer-{number}"))
            rates.append([scored_per_second(site, scene, workers, number) for scene in scenes])
        for worker in workers:
            worker.kill()
        taking, storing = inside(site, "lock_seconds", scenes[0].task, LOCKED_UPLOADS)
    print_section(
        "Workers",
        f"Uploads scored per second, from a queue of {SMALL_UPLOADS} small or {LARGE_UPLOADS} large ones to "
        "one task. Each worker has one process and takes only the scoring queue, and its first loading of "
        "the gold counts. PostgreSQL and Redis share the cores with them.",
        ["", "One worker", "Two workers", "Ratio"],
        [
            [size, f"{one:.1f}", f"{two:.1f}", f"{two / one:.2f}"]
            for size, one, two in zip(sizes, *rates, strict=True)
        ],
    )
    print_table(
        "A hundred workers were not run. Scoring shares nothing, but each upload holds its task's row lock "
        "twice, which keeps quotas and corrections exact. That caps one task whatever the number of workers, "
        "and lower where the database is a network hop away; other tasks have locks of their own. A phase's "
        "boards are refreshed by one worker at a time, so past its pace refreshes take in more uploads each "
        "and come later. Each worker process also keeps a database connection and briefly opens a second, so "
        "a hundred need more than PostgreSQL's default `max_connections` of 100. The lock's times are the "
        f"median of {LOCKED_UPLOADS} small uploads, commits included.",
        ["", "Taking an upload (ms)", "Storing its scores (ms)", "Cap (uploads taken and scored per second)"],
        [["Lock held", f"{1000 * taking:.1f}", f"{1000 * storing:.1f}", f"{1 / (taking + storing):.0f}"]],
    )


if __name__ == "__main__":
    main()
