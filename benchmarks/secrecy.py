"""What a team can learn of the gold from a live board, and what an honest team sees of its gains."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import data_option, print_section
from harness.data import improver_gold
from harness.probes import PROBES, LiveBoard, group_testing
from harness.probing import (
    SPLITS,
    honest_gains,
    other_golds,
    probe_splits,
    staircase_gain,
    starting_points,
)
from heldout_scoring.secrecy.split import draw_split


def print_probes(data: Path, *, full: bool) -> None:
    gold = improver_gold(data)
    starts = starting_points(data, gold)
    boards: list[tuple[str, dict[str, Any]]] = [("guarded", {}), ("open", {"guarded": False})]
    cases = [(name, probe, *board) for name, probe in PROBES.items() for board in boards]
    cases.insert(2, (*cases[0][:2], "open, 100 uploads", {"guarded": False, "uploads": 100}))
    if full:
        worse: dict[str, dict[str, Any]] = {
            "guarded, knows the crowd's files": {"known_rivals": (starts["naive"], starts["nothing"])},
            "guarded, changes team once": {"new_team_after": 5},
            "guarded, 20 uploads": {"uploads": 20},
        }
        cases.append(("Group testing, thorough", partial(group_testing, thorough=True), *boards[0]))
        cases += [("Group testing", group_testing, *board) for board in worse.items()]
    rows = []
    for name, probe, board, rules in cases:
        blank, naive = (probe_splits(gold, probe, start, **rules) for start in starts.values())
        rows.append([name, board, *(f"{aupr:.2f}" for aupr in (blank.live, naive.live, blank.final))])
    rows.append(
        ["None", "", *(f"{x:.2f}" for x in (blank.live_before, naive.live_before, blank.final_before))]
    )
    print_section(
        "Probing the IMPROVER gold",
        f"AUPR of the prober's best guess after its quota, as the mean over {SPLITS} splits.",
        ["Probe", "Board", "Live, from nothing", "Live, from the naive baseline", "Final, from nothing"],
        rows,
    )


def print_steps(data: Path) -> None:
    rows = []
    for name, gold, plan in other_golds(data):
        split, rng = draw_split(gold, 0.5, 0), np.random.default_rng(0)
        guarded = partial(LiveBoard, gold, split, plan)
        board = guarded()
        assert board.ladder
        gains = honest_gains(board, rng)
        probed = [
            np.mean([staircase_gain(make_board(), rng) for _ in range(runs)])
            for runs, make_board in ((10, guarded), (2, partial(guarded, guarded=False, uploads=100)))
        ]
        figures = [f"{board.ladder.step:g}", f"{gains.error:.2g}", f"{gains.shown:.0%}"]
        rows.append(
            [name, " + ".join(board.plan.metrics), *figures, *(f"{x / gains.error:.1f}" for x in probed)]
        )
    print_section(
        "The default step on other golds",
        "SE is the standard error of the difference between two simulated entries of equal skill.",
        ["Gold", "Total", "Step", "SE", "Gains of 2 SE shown", "Prober's gain, SE", "Open, 100 uploads, SE"],
        rows,
    )


@click.command()
@data_option
@click.option("--full", is_flag=True, help="Add a slower probe, and boards that give more away.")
def main(data: Path, full: bool) -> None:
    print_steps(data)
    print_probes(data, full=full)


if __name__ == "__main__":
    main()
