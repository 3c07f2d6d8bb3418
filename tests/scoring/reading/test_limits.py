"""Input past a limit is refused before it takes memory."""

import gzip
import io
import subprocess
import sys
import tracemalloc

import pytest

from heldout_scoring.errors import InvalidInput, TooLarge
from heldout_scoring.reading import Limits, read_gold, read_prediction, read_table
from heldout_scoring.schema import Scoring
from heldout_scoring.table import Template
from tests.scoring.reading.saving import FORMATS, as_workbook, as_zip, with_sheet_data

MIB = 2**20
FAR_CORNER = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
GRID = [["id", "w", "x", "y", "z"], *([row, 1, 2, 3, 4] for row in "abc")]


def peak_memory_of_refusal(source, **limits):
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            read_table(source, limits=Limits(**limits))
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["tsv", "csv", "spaces", "gzip", "zip", "xlsx"])
def test_the_cell_limit_is_exact(form):
    data = FORMATS[form](GRID)
    assert read_table(data, limits=Limits(max_cells=12)).values.size == 12
    with pytest.raises(TooLarge, match="11 cells"):
        read_table(data, limits=Limits(max_cells=11))


@pytest.mark.parametrize("pack", [bytes, io.BytesIO, gzip.compress])
def test_the_byte_limit_is_exact(pack):
    data = b"a,1\n" + b"\n" * 996
    assert read_table(pack(data), limits=Limits(max_bytes=1000)).rows == ("a",)
    with pytest.raises(TooLarge, match="999 bytes"):
        read_table(pack(data), limits=Limits(max_bytes=999))


def test_an_oversized_file_is_not_read(tmp_path):
    path = tmp_path / "huge.tsv"
    with path.open("wb") as file:
        file.truncate(256 * MIB + 1)
    assert peak_memory_of_refusal(path) < MIB


def test_a_gzip_bomb_is_not_held():
    assert peak_memory_of_refusal(gzip.compress(b"0" * MIB) * 4096, max_bytes=100 * MIB) < 80 * MIB


def test_a_zip_bomb_is_not_unpacked():
    assert peak_memory_of_refusal(as_zip({"t.tsv": b"0" * 9 * MIB}), max_bytes=8 * MIB) < MIB


def test_a_zip_that_understates_its_size_is_damaged():
    size = 8 * MIB
    data = as_zip({"t.tsv": b"0" * size}).replace(size.to_bytes(4, "little"), (10).to_bytes(4, "little"))
    with pytest.raises(InvalidInput, match="damaged"):
        read_table(data, limits=Limits(max_bytes=MIB))


UNDER_A_CAP = """
import pathlib, resource, sys, psutil, python_calamine
from heldout_scoring.errors import TooLarge
from heldout_scoring.reading import read_table
cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    read_table(pathlib.Path(sys.argv[1]))
except TooLarge:
    print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    "bomb", [lambda: with_sheet_data(FAR_CORNER), lambda: gzip.compress(b"0" * MIB) * 4096]
)
def test_a_bomb_is_refused_under_a_cap_that_also_binds_native_code(bomb, tmp_path):
    (tmp_path / "bomb").write_bytes(bomb())
    reader = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path / "bomb"], capture_output=True, text=True
    )
    assert reader.stdout == "refused\n", reader.stderr


def test_endless_wrapping_ends():
    data = b"a,1\n"
    for _ in range(10):
        data = gzip.compress(data)
    with pytest.raises(InvalidInput):
        read_table(data)


@pytest.mark.parametrize(
    "xml",
    [
        FAR_CORNER,
        "<row><c r='A1'><v>1</v></c><c r = 'xfd1048576'><v>1</v></c></row>",
        "<row>" + "<c><v>1</v></c>" * 5000 + '</row><row r="1048576"><c><v>1</v></c></row>',
        '<row r="1048576"><c r="XFC1"><v>1</v></c><c><v>1</v></c></row>',
    ],
    ids=["addressed", "oddly addressed", "unaddressed", "half addressed"],
)
def test_a_workbook_with_a_cell_at_the_far_corner_is_refused(xml):
    assert peak_memory_of_refusal(with_sheet_data(xml)) < 8 * MIB


def test_formatting_at_the_far_corner_is_harmless():
    cells = '<row><c r="A1"><v>7</v></c><c r="B1"><v>1</v></c></row><row><c r="XFD1048576" s="0"/></row>'
    assert read_table(with_sheet_data(cells)).rows == ("7",)


def test_a_workbook_cannot_multiply_one_long_text():
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * 100_000}</t></si></sst>"}
    assert (
        peak_memory_of_refusal(with_sheet_data('<row><c t="s"><v>0</v></c></row>' * 5000, strings)) < 8 * MIB
    )


def test_a_sparse_list_cannot_make_a_huge_matrix():
    data = "".join(f"r{i}\tc{i}\t1\n" for i in range(10_000)).encode()
    assert read_table(data).values.shape == (10_000, 1)
    with pytest.raises(TooLarge, match="10,000 rows and 10,000 columns"):
        read_gold(data, Scoring(layout="matrix"))


@pytest.mark.parametrize(
    "data", [b"\n" * MIB, b"a" + b",1" * MIB, (b"a" + b",1" * 1000 + b"\n") * 1000], ids=len
)
def test_too_many_cells_are_refused_before_they_are_parsed(data):
    assert peak_memory_of_refusal(data, max_cells=100_000) < 4 * len(data)


def test_a_zipped_workbook_is_held_to_the_limits():
    with pytest.raises(TooLarge):
        read_table(as_zip({"t.xlsx": as_workbook(GRID)}), limits=Limits(max_cells=11))


@pytest.mark.parametrize(
    ("xml", "parts"),
    [
        ("<a>" * 1000 + "</a>" * 1000, {}),
        (f'<row a="{"x" * 8 * MIB}"/>', {}),
        ("", {"xl/worksheets/sheet.bin": " " * 9999 + "<worksheet><sheetData/></worksheet>"}),
        ("", {"xl/a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}),
    ],
    ids=["deep", "long tag", "disguised sheet", "entities"],
)
def test_a_workbook_that_no_spreadsheet_writes_is_damaged(xml, parts):
    with pytest.raises(InvalidInput, match="workbook is damaged"):
        read_table(with_sheet_data(xml, parts))


def test_a_prediction_may_not_have_millions_of_lines_too_many():
    with pytest.raises(TooLarge, match="lines for a task of 1 cell"):
        read_prediction(gzip.compress(b"a,1\n" * 1_100_000), Template(("a",), ("x",), certainties=True))


SMALL_TASK = Template(tuple(f"r{i}" for i in range(12)), tuple(f"c{j}" for j in range(10)), certainties=True)


@pytest.mark.parametrize(
    ("bomb", "message"),
    [
        (lambda: with_sheet_data(FAR_CORNER.replace("XFD", "U")), "1,000,480 cells for a task of 120 cells"),
        (lambda: gzip.compress(b"id" + b",c" * 2_000_000 + b"\nr0,1\n"), "for a task of 120 cells"),
        (lambda: gzip.compress(b"id" + b",c" * 200_000 + b"\nr0,1\n"), "columns for a task of 120 cells"),
        (lambda: gzip.compress(b"x" * MIB) * 255, "MiB for a task of 120 cells"),
        (lambda: b"x" * MIB + b",1\n", "A cell is longer"),
    ],
    ids=["far cell", "millions of columns", "many columns", "huge id", "long id"],
)
def test_a_predictions_limits_follow_its_template(bomb, message):
    with pytest.raises(TooLarge, match=message):
        read_prediction(bomb(), SMALL_TASK)


def test_a_prediction_may_cover_far_more_than_its_template():
    header = ",".join(["id", *SMALL_TASK.columns])
    data = "\n".join([header, *(f"r{i}" + ",0.5" * 10 for i in range(30_000))]).encode()
    assert "Ignored 29,988 rows" in read_prediction(data, SMALL_TASK).notices[0]


def test_a_gold_workbook_may_not_be_mostly_blank():
    assert peak_memory_of_refusal(with_sheet_data(FAR_CORNER.replace("XFD", "K"))) < 8 * MIB
