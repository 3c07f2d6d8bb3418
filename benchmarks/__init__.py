"""Each module prints one Markdown section: `python -m benchmarks.<topic> [--data DIR]`."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from heldout_scoring.gold import Gold
from heldout_scoring.reading import read_table
from heldout_scoring.table import Floats, Table

data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(__file__).parents[2] / "shared" / "data",
    help="The folder of real challenge data.",
)


def print_section(heading: str, method: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"## {heading}\n")
    print_table(method, header, rows)


def print_table(method: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column names the rows, and the others hold figures."""
    print(f"{textwrap.fill(method, 120, break_on_hyphens=False)}\n")
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def improver_gold(data: Path) -> Gold:
    levels = read_table(data / "improver" / "gold_standard.txt")
    return Gold.from_table(levels, threshold=3, ignored_rows=["ACTIN"])


def improver_submissions(data: Path) -> list[Path]:
    return sorted((data / "improver" / "submissions").iterdir())


def numbered_table(values: Floats) -> Table:
    rows, columns = values.shape
    return Table(tuple(f"r{i:06}" for i in range(rows)), tuple(f"c{j:04}" for j in range(columns)), values)
