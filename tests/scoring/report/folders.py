"""Reading and tampering with a written report."""

import csv
import json

from heldout_scoring.report.manifest import checksum


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(folder, path, old, new, *, reseal):
    data = (folder / path).read_bytes()
    assert old.encode() in data
    (folder / path).write_bytes(data.replace(old.encode(), new.encode(), 1))
    if reseal:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        manifest["files"][path] = checksum(folder / path)
        (folder / "manifest.json").write_text(json.dumps(manifest))
