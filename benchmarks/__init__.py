"""Each module prints one Markdown section: `python -m benchmarks.<topic> [--data DIR]`."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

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
