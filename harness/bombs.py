"""Small files that would unpack to far more than a small task can need."""

import gzip
import io

from openpyxl import Workbook


def far_cell() -> bytes:
    workbook, saved = Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["U1000000"] = "id", 1
    workbook.save(saved)
    return saved.getvalue()


def many_columns(count: int) -> bytes:
    return gzip.compress(b"id" + b"\tc" * count + b"\nP0" + b"\t1" * count + b"\n")


def long_id(length: int) -> bytes:
    return gzip.compress(b"id\tS00\n" + b"P" * length + b"\t1\n")
