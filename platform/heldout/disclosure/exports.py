"""A board as a file. Both forms hold what the standings hold, in the order of the page."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from heldout.disclosure.projection import Row, Standings
from heldout_scoring.report.words import CROWD_NAMES
from heldout_scoring.results import Combined
from heldout_scoring.writing import spreadsheet_text


def rows_with_crowd(standings: Standings) -> list[Row]:
    """The entries in rank order, with the crowd after the last whose total is as good."""
    rows = list(standings["entries"])
    if crowd := standings["crowd"].get("mean"):
        sign = 1 if standings["higher_is_better"] else -1
        place = sum(sign * row["scores"]["total"] >= sign * crowd["scores"]["total"] for row in rows)
        rows.insert(place, crowd | {"name": CROWD_NAMES["mean"], "role": "crowd"})
    return rows


def board_json(board: Standings | Combined) -> bytes:
    return orjson.dumps(board, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS)


def board_csv(standings: Standings) -> bytes:
    rows = [dict(_fields(row)) for row in rows_with_crowd(standings)]
    # A baseline has no test against itself, so the fullest row sets the order of the columns.
    header = ["rank", "name", "role", "total", *(name for row in sorted(rows, key=len)[::-1] for name in row)]
    return _csv(header, rows)


def combined_csv(board: Combined) -> bytes:
    header = ["rank", "name", "mean_rank"]
    header += [f"{task}_{figure}" for task in board["tasks"] for figure in ("rank", "total")]
    rows = [
        {"rank": entry["rank"], "name": entry["name"], "mean_rank": entry["mean_rank"]}
        | {f"{task}_{name}": v for task, place in entry["tasks"].items() for name, v in place.items()}
        for entry in board["entries"]
    ]
    return _csv(header, rows)


def _csv(header: list[str], rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(header)))
    writer.writeheader()
    for row in rows:
        writer.writerow({name: spreadsheet_text(v) if isinstance(v, str) else v for name, v in row.items()})
    # Without the byte order mark, Excel garbles every name that is not ASCII.
    return text.getvalue().encode("utf-8-sig")


def _fields(row: Row) -> Iterator[tuple[str, Any]]:
    yield from row["scores"].items()
    for name, interval in row.get("interval", {}).items():
        yield from _ends(name, interval)
    yield from _ends("rank", row.get("rank_interval"))
    for name in (
        "rank",
        "name",
        "role",
        "mean_rank",
        "first_place_share",
        "tied_with_leader",
        "beats_random",
    ):
        if name in row:
            yield name, row[name]
    for name, test in row.get("vs_random", {}).items():
        yield from _test(f"vs_random_{name}", test)
    for name in ("vs_leader", "vs_best_team"):
        yield from _test(name, row.get(name) or {})
    for name, test in sorted(row.get("vs_baseline", {}).items()):
        yield from _test(f"vs_baseline_{name}", test)
    if "bayes_factor" in row:
        yield "dream_bayes_factor", row["bayes_factor"]
    if row.get("team"):
        yield from (("uploads", row["uploads"]), ("received", row["received"]))


def _test(prefix: str, test: Row) -> Iterator[tuple[str, Any]]:
    for name in ("verdict", "difference", "p", "p_adjusted"):
        if name in test:
            yield f"{prefix}_{name}", test[name]


def _ends(prefix: str, interval: list[float] | None) -> Iterator[tuple[str, float]]:
    if interval:
        yield from zip((f"{prefix}_low", f"{prefix}_high"), interval, strict=True)
