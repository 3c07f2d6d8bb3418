"""Reading a prediction, beside `pandas.read_csv`; and what it costs to refuse an oversized one."""

import gzip
import io
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import openpyxl
import pandas as pd

from benchmarks import data_option, print_section, print_table
from heldout_scoring.reading import read_prediction
from heldout_scoring.table import Template

MIB = 2**20
# The peak is read from the kernel, which also sees what native code takes. It starts afresh in each process.
CHECK = """
import pathlib, re, sys, time
from heldout_scoring.errors import InvalidInput
from heldout_scoring.reading import read_prediction
from heldout_scoring.table import Template
template = Template([f"r{i}" for i in range(12)], tuple(f"c{j}" for j in range(10)), True)
start = time.process_time()
try:
    read_prediction(pathlib.Path(sys.argv[1]), template)
    sys.exit("The file was accepted.")
except InvalidInput:
    peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
    print(time.process_time() - start, int(peak) * 1024 / 1e6)
"""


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
    rounded, wide = large.round(6), random_frame(100, 10_000)
    yield "16 × 26", small, small.to_csv(), {}
    yield "10,000 × 100, six decimals", large, rounded.to_csv(), {}
    yield "10,000 × 100, every digit", large, large.to_csv(), {}
    yield "10,000 × 100, shuffled", large, rounded.sample(frac=1, random_state=0).to_csv(), {}
    yield "10,000 × 100, quoted ids", large, rounded.to_csv(quoting=2), {}
    european = {"sep": ";", "decimal": ","}
    yield "10,000 × 100, decimal commas", large, rounded.to_csv(sep=";", decimal=","), european
    yield "100 × 10,000", wide, wide.round(6).to_csv(), {}
    yield "100,000 × 1", tall, tall.round(6).to_csv(), {}


def workbook_reaching(corner: str) -> bytes:
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active[corner] = 1
    workbook.save(buffer)
    return buffer.getvalue()


def oversized() -> Iterator[tuple[str, bytes]]:
    yield "Empty file, for comparison", b""
    yield "gzip that unpacks to 4 GiB", gzip.compress(b"0" * MIB) * 4096
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("t.tsv", "w") as member:
        for _ in range(300):
            member.write(b"0" * MIB)
    yield "zip that unpacks to 300 MiB", buffer.getvalue()
    yield "Workbook with cells at A1 and U1000000", workbook_reaching("U1000000")
    yield "Workbook with cells at A1 and C199999", workbook_reaching("C199999")
    for millions in (2, 20):
        columns = millions * 10**6
        yield (
            f"gzip with {millions} million columns",
            gzip.compress(b"id" + b",c" * columns + b"\nr0" + b",1" * columns),
        )
    yield "gzip with one id of 255 MiB", gzip.compress(b"x" * MIB) * 255 + gzip.compress(b",1\n")
    yield "gzip with one id of 15 MiB", gzip.compress(b"x" * 15 * MIB + b",1\n")
    yield "Within the limits: 9 lines of 99,000 columns", gzip.compress((b"c" + b",c" * 99_000 + b"\n") * 9)
    header = ",".join(["id", *(f"c{j}" for j in range(10))]).encode()
    yield (
        "Within the limits: 99,000 lines of text",
        gzip.compress(header + (b"\nr0" + b',"a, b"' * 5) * 99_000),
    )
    yield (
        "Within the limits: 199,000 unknown ids",
        gzip.compress(b"".join(b"r%d,c0,1\n" % i for i in range(199_000))),
    )


def read_with_pandas(data: bytes, options: dict) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data), index_col=0, **options)


def reading_rows() -> Iterator[list[str]]:
    for name, frame, text, options in predictions():
        data, template = text.encode(), Template(tuple(frame.index), tuple(frame.columns), certainties=True)
        jobs = partial(read_prediction, data, template), partial(read_with_pandas, data, options)
        ours, theirs = cpu_ms(*jobs, repeats=7 if len(data) > MIB else 200)
        yield [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]


def refusal_rows() -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        for name, data in oversized():
            (file := Path(folder, "upload")).write_bytes(data)
            seconds, megabytes = map(
                float, subprocess.check_output([sys.executable, "-c", CHECK, file]).split()
            )
            yield [name, f"{1000 * seconds:.0f}", f"{megabytes:.0f}"]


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
    if sys.platform == "linux":
        print_table(
            "Refusals for a task of 120 cells. Memory is the peak of the whole process, with its imports.",
            ["File", "CPU (ms)", "Memory (MB)"],
            refusal_rows(),
        )


if __name__ == "__main__":
    main()
