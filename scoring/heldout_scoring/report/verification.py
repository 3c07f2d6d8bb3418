"""Checking a report: its files against their checksums, and its numbers against its inputs."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from heldout_scoring.analysis import Entry, analyze
from heldout_scoring.display.words import plain
from heldout_scoring.errors import InvalidInput, naming
from heldout_scoring.gold import Gold
from heldout_scoring.reading import Limits, read_table
from heldout_scoring.report.manifest import (
    ANALYSIS,
    GOLD,
    Manifest,
    checksum,
    read_manifest,
    unlisted_files,
    versions,
)
from heldout_scoring.report.page import text_files
from heldout_scoring.report.write import report_charts, without_near_copies
from heldout_scoring.results import Analysis
from heldout_scoring.table import Table

# Bootstrap draws are kept to seven digits, and processors differ in the last of them.
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-12
# Written with every digit, an input is larger than the upload that it came from.
LIMITS = Limits(max_bytes=4 * Limits().max_bytes)


@dataclass
class Verification:
    """`numbers` counts those that were recomputed: none, if the report has no inputs."""

    files: int
    numbers: int = 0
    faults: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def verify_report(folder: Path, progress: Callable[[float], object] | None = None) -> Verification:
    manifest = read_manifest(folder)
    result = Verification(len(manifest.files))
    for path, expected in manifest.files.items():
        if not (folder / path).is_file():
            result.faults.append(f"{path} is missing.")
        elif checksum(folder / path) != expected:
            result.faults.append(f"{path} was changed: its checksum is not the manifest's.")
    result.faults += [
        f"{plain(path)} is not in the manifest." for path in unlisted_files(folder, manifest.files)
    ]
    if not manifest.has_inputs:
        result.notices.append("This report leaves out the gold and the entries, so no number was recomputed.")
        return result
    here = versions()
    result.notices += [
        f"The report was made with {name} {plain(made)}, not {here[name]}. Resampled numbers may differ."
        for name in ("heldout", "numpy")
        if (made := manifest.versions.get(name, "")) != here[name]
    ]
    try:
        _recompute(folder, manifest, result, progress)
    except (InvalidInput, OSError, UnicodeDecodeError, json.JSONDecodeError) as error:
        result.faults.append(f"The numbers cannot be recomputed. {plain(str(error))}")
    return result


def _recompute(
    folder: Path, manifest: Manifest, result: Verification, progress: Callable[[float], object] | None
) -> None:
    stored = json.loads((folder / ANALYSIS).read_bytes())
    gold = Gold.from_table(_read(folder, GOLD), manifest.kind)
    entries = {
        listed.name: Entry(listed.name, partial(_read, folder, listed.file), listed.role)
        for listed in manifest.entries
        if listed.file
    }
    fresh = analyze(gold, list(entries.values()), manifest.plan, full=manifest.full, progress=progress)
    fresh = fresh if manifest.near_copies else without_near_copies(fresh)

    reported, recomputed = dict(_leaves(stored)), dict(_leaves(fresh))
    result.numbers = sum(type(value) in (int, float) for value in recomputed.values())
    places = [
        place for place in recomputed | reported if not _same(reported.get(place), recomputed.get(place))
    ]
    # A changed score is the cause of the other differences, so it comes first.
    places.sort(key=lambda place: not (place[:1] == ("entries",) and place[2:3] == ("scores",)))
    result.faults += [
        f"{plain(' > '.join(place))}: "
        f"reported {_shown(reported, place)}, recomputed {_shown(recomputed, place)}."
        for place in places
    ]
    if not places and manifest.versions.get("heldout") == versions()["heldout"]:
        result.faults += _text_faults(folder, manifest, stored, gold, entries)


def _read(folder: Path, path: str) -> Table:
    with naming(path):
        return read_table(folder / path, limits=LIMITS)


def _leaves(value: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every value of an analysis, placed by name where it has one, so that like is compared with like."""
    if isinstance(value, dict):
        names = value.get("names")
        for key, inner in value.items():
            if (
                isinstance(names, list)
                and isinstance(inner, list)
                and all(isinstance(row, list) for row in inner)
            ):
                inner = _by_name(names, [_by_name(names, row) for row in inner])
            yield from _leaves(inner, (*place, key))
    elif isinstance(value, list):
        labels = [item.get("name", item.get("id")) if isinstance(item, dict) else None for item in value]
        unique = all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)
        for position, (label, item) in enumerate(zip(labels, value, strict=True), 1):
            yield from _leaves(item, (*place, str(label if unique else position)))
            if unique:
                yield (*place, str(label), "place"), position
    else:
        yield place, value


def _by_name(names: list[Any], values: list[Any]) -> dict[str, Any]:
    return {str(name): value for name, value in zip_longest(names, values)}


def _same(reported: Any, recomputed: Any) -> bool:
    if isinstance(reported, float) and isinstance(recomputed, float):
        return math.isclose(reported, recomputed, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(reported == recomputed)


def _shown(leaves: dict[tuple[str, ...], Any], place: tuple[str, ...]) -> str:
    value = leaves.get(place)
    return "nothing" if value is None else f"{value:.9g}" if isinstance(value, float) else plain(str(value))


def _text_faults(
    folder: Path, manifest: Manifest, analysis: Analysis, gold: Gold, entries: dict[str, Entry]
) -> Iterator[str]:
    """The page and the tables must say what the analysis says, even if their checksums were made anew."""
    charts = report_charts(manifest, analysis, gold, entries)
    svgs = {chart.slug: (folder / "figures" / f"{chart.slug}.svg").read_bytes() for chart in charts}
    for path, expected in text_files(manifest, analysis, charts, svgs).items():
        lines = zip_longest((folder / path).read_bytes().splitlines(), expected.splitlines())
        if wrong := [str(number) for number, (found, right) in enumerate(lines, 1) if found != right]:
            yield f"{path} does not follow from the analysis, first at line {wrong[0]}."
