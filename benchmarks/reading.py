"""Reading and checking a prediction, beside `pandas.read_csv`; and how soon oversized files are refused."""

import contextlib
import gzip
import io
import time
import tracemalloc
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
import openpyxl
import pandas as pd

from benchmarks import data_option, print_section, print_table
from heldout_scoring.errors import TooLarge
from heldout_scoring.reading import read_prediction, read_table
from heldout_scoring.table import Template

MIB = 2**20


def cpu_ms(*jobs: Callable[[], object], repeats: int) -> list[float]:
    """The median of each job. They take turns, so that a busy machine slows them alike."""
    times = np.zeros((repeats, len(jobs)))
    for repeat, position in np.ndindex(times.shape):
        start = time.process_time()
        jobs[position]()
        times[repeat, position] = time.process_time() - start
    return (1000 * np.median(times, axis=0)).tolist()


def random_frame(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).random((rows, columns))
    return pd.DataFrame(values, [f"gene{i}" for i in range(rows)], [f"s{j}" for j in range(columns)])


def predictions() -> Iterator[tuple[str, pd.DataFrame, str, dict]]:
    """A name, the table, its text, and the options that pandas needs to read it."""
    small, large, tall = random_frame(16, 26), random_frame(10_000, 100), random_frame(100_000, 1)
    rounded = large.round(6)
    yield "16 × 26", small, small.to_csv(), {}
    yield "10,000 × 100, six decimals", large, rounded.to_csv(), {}
    yield "10,000 × 100, every digit", large, large.to_csv(), {}
    yield "10,000 × 100, shuffled", large, rounded.sample(frac=1, random_state=0).to_csv(), {}
    yield "10,000 × 100, quoted ids", large, rounded.to_csv(quoting=2), {}
    european = {"sep": ";", "decimal": ","}
    yield "10,000 × 100, decimal commas", large, rounded.to_csv(sep=";", decimal=","), european
    yield "100,000 × 1", tall, tall.round(6).to_csv(), {}


def oversized() -> Iterator[tuple[str, bytes]]:
    yield "gzip that unpacks to 4 GiB", gzip.compress(b"0" * MIB) * 4096
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("t.tsv", "w") as member:
        for _ in range(300):
            member.write(b"0" * MIB)
    yield "zip that unpacks to 300 MiB", buffer.getvalue()
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(buffer)
    yield "Workbook with a cell at the far corner", buffer.getvalue()
    yield "List of 10,000 cells on a diagonal", "".join(f"r{i}\tc{i}\t1\n" for i in range(10_000)).encode()
    yield "gzip of 30 million cells", gzip.compress((b"a" + b",1" * 1000 + b"\n") * 30_000)


def refuse(data: bytes) -> None:
    with contextlib.suppress(TooLarge):
        read_table(data)
        raise AssertionError("an oversized file was read")


def read_with_pandas(data: bytes, options: dict) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data), index_col=0, **options)


def reading_rows() -> Iterator[list[str]]:
    for name, frame, text, options in predictions():
        data, template = text.encode(), Template(tuple(frame.index), tuple(frame.columns), certainties=True)
        jobs = partial(read_prediction, data, template), partial(read_with_pandas, data, options)
        ours, theirs = cpu_ms(*jobs, repeats=7 if len(data) > MIB else 200)
        yield [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]


def refusal_rows() -> Iterator[list[str]]:
    for name, data in oversized():
        [milliseconds] = cpu_ms(partial(refuse, data), repeats=3)
        tracemalloc.start()
        refuse(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [name, f"{milliseconds:.1f}", f"{peak / MIB:.1f}"]


@click.command()
@data_option
def main(data: Path) -> None:
    print_section(
        "Reading files",
        "Median CPU time on random CSV files in memory. `read_prediction` also finds the dialect, checks "
        f"every cell and aligns the ids; pandas {pd.__version__} is told the dialect and only parses.",
        ["File", "`read_prediction` (ms)", "`pandas.read_csv` (ms)", "Ratio"],
        reading_rows(),
    )
    print_table(
        "Refusals under the default limits. Memory is the peak that `tracemalloc` saw.",
        ["File", "CPU (ms)", "Memory (MiB)"],
        refusal_rows(),
    )


if __name__ == "__main__":
    main()
