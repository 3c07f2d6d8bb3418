"""The job that builds a report: the full analysis, each version's files, and each entry's figures.

For a board that still moves, it draws the chart of progress and, in practice, each entry's figures.
It stores each stage as it ends and skips what is up to date, so a second run does only what is missing.
"""

import json
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from heldout.boards.resamples import board_entries
from heldout.boards.snapshots import snapshot_of
from heldout.challenges.gold import commitment_of, gold_of
from heldout.common.storage import Content
from heldout.disclosure.projection import project
from heldout.reports.about import Version, about_digest, about_of, with_live_board
from heldout.reports.files import (
    ARCHIVE,
    INDEX,
    entry_path,
    files_store,
    index_of,
    paths_in,
    progress_path,
)
from heldout.reports.galleries import gallery_draw, picture_of
from heldout.results.models import Analysis, Report
from heldout.submissions.models import Submission
from heldout_scoring import results
from heldout_scoring.analysis import Entry, analyze
from heldout_scoring.report import (
    About,
    Step,
    prediction_figures,
    progress_figures,
    public_analysis,
    write_report,
)
from heldout_scoring.report.manifest import METHODS, PAGE, read_manifest
from heldout_scoring.report.words import metric_label
from heldout_scoring.report.write import report_charts

ENTRIES_PER_STAGE = 10
# Shares of the progress bar.
ANALYSED, WRITTEN = 0.3, 0.7


class ReportJob:
    def __init__(self, report: Report) -> None:
        self.report = report
        # With its snapshot in the same query, so that the two belong together.
        self.analysis = Analysis.objects.defer(None).get(report=report)
        self.gold = gold_of(self.analysis.evaluation, self.analysis.board.part)
        self.plan = self.analysis.evaluation.plan
        self.snapshot = snapshot_of(self.analysis)
        self.members = self.snapshot["members"]

    @cached_property
    def entries(self) -> list[Entry]:
        return board_entries(self.analysis.evaluation, self.analysis.board.part, self.members)

    def run(self, progress: Callable[[float], None]) -> None:
        entries = {member["submission"] for member in self.members.values()}
        if Submission.objects.filter(pk__in=entries).count() < len(entries):
            # A baseline was deleted, which an edition forbids. A moving board is about to be refreshed.
            Analysis.objects.filter(pk=self.analysis.pk, frozen=True, edition=None).delete()
        elif self.analysis.frozen:
            self._report(progress)
        else:
            self._moving_board(progress)

    def _moving_board(self, progress: Callable[[float], None]) -> None:
        """Its figures are for all who may see the board, so they hold no more than its public totals."""
        phase = self.analysis.board.phase
        board = project(self.snapshot, "guarded" if self.snapshot["ladder"] else "totals")
        metrics = commitment_of(phase.task).metrics or ()
        charts = progress_figures(
            [Step(datetime.fromisoformat(s["time"]), s["name"], s["total"]) for s in board["history"]],
            label=metric_label(self.gold.kind, metrics[0]) if len(metrics) == 1 else "Total",
            higher_is_better=board["higher_is_better"],
            baselines={e["name"]: e["scores"]["total"] for e in board["entries"] if e["role"] == "baseline"},
        )
        drawn = (progress_path(self.analysis), json.dumps(gallery_draw(charts)).encode())
        files_store(self.report, [drawn], paths_in(self.report, "progress"))
        if phase.task.gold_released and not phase.ranked:
            self._entry_figures(progress)

    def _report(self, progress: Callable[[float], None]) -> None:
        report = self.report
        result = report.result or self._analyze(lambda share: progress(ANALYSED * share))
        versions: list[Version] = ["complete"]
        if self.analysis.edition:
            versions.insert(0, "released" if self.analysis.edition.task.gold_released else "public")
        about = about_of(self.analysis)
        for done, version in enumerate(versions):
            progress(ANALYSED + (WRITTEN - ANALYSED) * done / len(versions))
            index = index_of(report, version)
            if not index or index["about"] != about_digest(about):
                with TemporaryDirectory() as folder:
                    files_store(
                        report, self._version(Path(folder), version, result, about), paths_in(report, version)
                    )
        if "released" in versions:
            files_store(report, [], paths_in(report, "public"))
            self._entry_figures(lambda share: progress(WRITTEN + (1 - WRITTEN) * share))

    def _analyze(self, progress: Callable[[float], None]) -> results.Analysis:
        """The frozen figures win over fresh ones, which a later version of the scoring code may change."""
        result = analyze(self.gold, self.entries, self.plan, full=True, progress=progress)
        frozen = self.snapshot["result"]
        crowd = result["crowd"] | frozen["crowd"]
        directions = result["higher_is_better"] | frozen["higher_is_better"]
        result.update(frozen)
        result["crowd"], result["higher_is_better"] = crowd, directions
        Report.objects.filter(pk=self.report.pk).update(result=result)
        return result

    def _version(
        self, scratch: Path, version: Version, result: results.Analysis, about: About
    ) -> Iterator[tuple[str, Content]]:
        public, folder = version == "public", scratch / "report"
        write_report(
            folder,
            gold=self.gold,
            entries=self.entries,
            plan=self.plan,
            analysis=result,
            about=with_live_board(about, self.analysis),
            include_inputs=not public,
            public=public,
            near_copies=version == "complete",
        )
        manifest = read_manifest(folder)
        with zipfile.ZipFile(scratch / ARCHIVE, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in sorted(folder.rglob("*.*")):
                archive.write(path, path.relative_to(scratch))
        with (scratch / ARCHIVE).open("rb") as file:
            yield f"{version}/{ARCHIVE}", file
        for name in manifest.files:
            if name == PAGE or name.startswith("figures/"):
                yield f"{version}/{name}", (folder / name).read_bytes()
        by_name = {entry.name: entry for entry in self.entries}
        charts = report_charts(manifest, public_analysis(result) if public else result, self.gold, by_name)
        index = {
            "about": about_digest(about),
            "pictures": [picture_of(c, (folder / f"figures/{c.slug}.svg").read_bytes()) for c in charts],
            "methods": (folder / METHODS).read_text(encoding="utf-8"),
        }
        yield f"{version}/{INDEX}", json.dumps(index).encode()

    def _entry_figures(self, progress: Callable[[float], None]) -> None:
        paths = {name: entry_path(member["submission"]) for name, member in self.members.items()}
        if replaced := paths_in(self.report, "entries") - set(paths.values()):
            files_store(self.report, [], replaced)
        missing = [entry for entry in self.entries if paths[entry.name] not in self.report.files]
        for start in range(0, len(missing), ENTRIES_PER_STAGE):
            progress(start / len(missing))
            stage = missing[start : start + ENTRIES_PER_STAGE]
            files_store(self.report, ((paths[entry.name], self._gallery(entry)) for entry in stage))

    def _gallery(self, entry: Entry) -> bytes:
        charts = prediction_figures(self.gold, {entry.name: entry.load()}, self.plan)
        return json.dumps(gallery_draw(charts)).encode()
