"""False alarms, coverage and power, over many simulated challenges."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator
from scipy.special import expit
from tqdm import tqdm

from benchmarks import data_option, improver_gold, numbered_table, print_section
from heldout_scoring.board import Board
from heldout_scoring.gold import Gold, Kind
from heldout_scoring.plan import Plan
from heldout_scoring.reading import read_table
from heldout_scoring.resampling import resample_values
from heldout_scoring.table import Floats
from heldout_scoring.task import Task

COLUMNS, RESAMPLES, PERMUTATIONS = 26, 1_000, 399
# The signal, in standard deviations of the error: two equal teams, a better one, and one without skill.
SKILLS = {"certainty": (1.5, 1.5, 2.5, 0.0), "regression": (0.6, 0.6, 0.8, 0.0)}

GoldMaker = Callable[[Generator], Floats]


class Rates(NamedTuple):
    paired_false_alarms: float
    random_false_alarms: float  # of the ranking metric with the most
    coverage: float
    power: float
    gap: float  # the better team's expected lead in total


def scattered_positives(rng: Generator) -> Floats:
    return (rng.random((16, COLUMNS)) < 0.075).astype(float)


def clustered_positives(rng: Generator) -> Floats:
    return (rng.random((16, COLUMNS)) < rng.beta(0.4, 4.9, COLUMNS)).astype(float)


def normal_levels(rng: Generator) -> Floats:
    levels = 0.8**0.5 * rng.normal(size=(40, COLUMNS)) + 0.2**0.5 * rng.normal(size=COLUMNS)
    return np.where(rng.random(levels.shape) < 0.1, np.nan, levels)


def redrawn(real: Floats) -> GoldMaker:
    return lambda rng: real[:, rng.integers(real.shape[1], size=COLUMNS)]


def team(task: Task, skill: float, shared: float, rng: Generator) -> Floats:
    """`shared` is the share of the error's variance that a whole column has in common."""
    gold = task.truth.filled
    errors = (1 - shared) ** 0.5 * rng.normal(size=gold.shape) + shared**0.5 * rng.normal(size=gold.shape[1])
    return expit(skill * gold + errors - 1.25) if task.kind == "certainty" else skill * gold + errors


def calibrate(kind: Kind, make_gold: GoldMaker, shared: float, challenges: int, seed: int = 0) -> Rates:
    rng = np.random.default_rng(seed)
    totals, intervals, equal_p, better_p, random_p = [], [], [], [], []
    for number in tqdm(range(challenges), leave=False, disable=None):
        task = Task(Gold(kind, numbered_table(make_gold(rng))), Plan(resamples=RESAMPLES, seed=number))
        teams = [
            resample_values(task, team(task, skill, shared, rng), PERMUTATIONS) for skill in SKILLS[kind]
        ]
        board = Board(task, teams)
        first, second, better, unskilled = board.tested({"first": (board, 0)})
        totals.append([entry["scores"]["total"] for entry in (first, second, better)])
        intervals.append([entry["interval"]["total"] for entry in (first, second)])
        equal_p.append(second["vs_baseline"]["first"]["p"])
        lead = better["vs_baseline"]["first"]
        better_p.append(lead["p"] if lead["difference"] > 0 else 1.0)
        random_p.append([test["p"] for test in unskilled["vs_random"].values()])
    expected = np.mean(np.array(totals)[:, :2])
    low, high = np.array(intervals).T
    paired, random, power = (
        np.mean(np.array(p) <= 0.05, axis=0).max() for p in (equal_p, random_p, better_p)
    )
    coverage = np.mean((low <= expected) & (expected <= high))
    return Rates(paired, random, coverage, power, np.mean(totals, axis=0)[2] - expected)


@click.command()
@data_option
@click.option("--challenges", default=2_000)
def main(data: Path, challenges: int) -> None:
    proteins = read_table(data / "cptac" / "ovarian" / "protein_jhu.tsv.gz").values[:40]
    golds: list[tuple[Kind, str, GoldMaker]] = [
        ("certainty", "Simulated, scattered", scattered_positives),
        ("certainty", "Simulated, clustered", clustered_positives),
        ("certainty", "IMPROVER columns", redrawn(improver_gold(data).table.values)),
        ("regression", "Simulated", normal_levels),
        ("regression", "CPTAC ovarian columns", redrawn(proteins)),
    ]

    def rows() -> Iterator[list[str]]:
        for seed, (kind, name, make_gold) in enumerate(golds):
            for errors, shared in (("Independent", 0.0), ("Shared", 0.5)):
                *rates, gap = calibrate(kind, make_gold, shared, challenges, seed)
                yield [kind.capitalize(), name, errors, *(f"{rate:.1%}" for rate in rates), f"{gap:.2f}"]

    print_section(
        "Calibration",
        f"{challenges:,} simulated challenges a line, with {COLUMNS} columns, {RESAMPLES:,} resamples, "
        f"{PERMUTATIONS} permutations and alpha 0.05 (`python -m benchmarks.calibration`).",
        ["Kind", "Gold", "Errors", "Paired alarms", "Random alarms", "Coverage", "Power", "At a lead of"],
        rows(),
    )


if __name__ == "__main__":
    main()
