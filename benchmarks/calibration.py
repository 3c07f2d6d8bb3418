"""False alarms, coverage and power, over many simulated challenges."""

from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import data_option, print_section
from harness.calibration import (
    COLUMNS,
    PERMUTATIONS,
    RESAMPLES,
    GoldMaker,
    calibrate,
    clustered_positives,
    normal_levels,
    redrawn,
    scattered_positives,
)
from harness.data import improver_gold
from heldout_scoring.reading import read_table


@click.command()
@data_option
@click.option("--challenges", default=2_000)
def main(data: Path, challenges: int) -> None:
    proteins = read_table(data / "cptac" / "ovarian" / "protein_jhu.tsv.gz").values[:40]
    golds: list[tuple[str, str, GoldMaker]] = [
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
        [str, "Gold", "Errors", "Paired alarms", "Random alarms", "Coverage", "Power", "At a lead of"],
        rows(),
    )


if __name__ == "__main__":
    main()
