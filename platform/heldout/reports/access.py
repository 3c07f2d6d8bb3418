"""What a person may have of a report. It follows what `visibility` shows them of the board."""

import json
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Literal

from cachetools import LRUCache, cached
from django.core.files.storage import default_storage
from django.db.models import Q

from heldout.accounts.models import Viewer
from heldout.challenges.access import audit
from heldout.challenges.models import Phase
from heldout.common.errors import Conflict
from heldout.common.storage import file_read
from heldout.disclosure.visibility import Disclosure, disclosure
from heldout.jobs.models import Status
from heldout.reports.about import Version, about_digest, about_of
from heldout.reports.files import ARCHIVE, entry_path, index_of, paths_in, progress_path
from heldout.reports.galleries import Picture
from heldout.results.models import Report
from heldout_scoring.report import public_analysis
from heldout_scoring.report.manifest import PAGE
from heldout_scoring.report.write import without_near_copies
from heldout_scoring.results import Analysis

RESULT_CACHE_SIZE = 8


@dataclass(frozen=True)
class ShownReport:
    report: Report
    version: Version

    @cached_property
    def state(self) -> Literal["building", "ready", "failed"]:
        """Of the download. One whose authors or write-ups have changed is held back and built again."""
        index = index_of(self.report, self.version)
        if index and index["about"] == about_digest(about_of(self.report.analysis)):
            return "ready"
        if self.report.status == Status.DONE:
            self.report.request()
        return "failed" if self.report.status == Status.FAILED else "building"

    @property
    def progress(self) -> float:
        return self.report.progress if self.report.unfinished else float(self.state == "ready")

    @property
    def result(self) -> Analysis | None:
        """The full analysis, less what is hidden. Shared between requests: do not change it."""
        return _result_of(self.report, self.version) if self._index else None

    @property
    def pictures(self) -> list[Picture]:
        return self._index["pictures"] if self._index else []

    @property
    def methods(self) -> str:
        return self._index["methods"] if self._index else ""

    def shows(self, shown: Disclosure) -> bool:
        """Whether it is about this very board. An organizers' draft falls behind when the board moves."""
        return shown.analysis is not None and shown.analysis.stamp == self.report.analysis.stamp

    def figure(self, name: str) -> bytes | None:
        stored = self.report.files.get(f"{self._built}/figures/{name}")
        return stored and file_read(stored)

    @property
    def _built(self) -> Version:
        """The public figures stand in while the released ones are drawn."""
        waiting = self.version == "released" and not index_of(self.report, "released")
        return "public" if waiting else self.version

    @property
    def _index(self) -> Any:
        return index_of(self.report, self._built)


def report_for(
    viewer: Viewer, phase: Phase, *, exact: bool = False, edition: int | None = None
) -> ShownReport | None:
    """With `exact`, organizers get the complete version of the latest report, or of that edition's."""
    return report_of(disclosure(viewer, phase, exact=exact, edition=edition), edition)


def report_of(shown: Disclosure, edition: int | None = None) -> ShownReport | None:
    reports = Report.objects.select_related("analysis__edition", "analysis__board")
    reports = reports.defer("result", "analysis__snapshot").order_by("pk")
    version: Version
    if shown.private:
        reports = reports.filter(analysis__board__phase=shown.phase, analysis__frozen=True)
        reports = reports.filter(analysis__edition__number=edition) if edition else reports
        version = "complete"
    elif shown.edition:
        reports = reports.filter(analysis=shown.analysis)
        # The gold is released only after the last ranked phase, so the entries may go out with it.
        version = "released" if shown.gold_level else "public"
    else:
        return None
    report = reports.last()
    if report is None:
        return None
    report.analysis.board.phase = shown.phase
    if report.analysis.edition:
        report.analysis.edition.task = shown.phase.task
    return ShownReport(report, version)


def report_download(viewer: Viewer, shown: ShownReport, *, page: bool = False) -> tuple[str, IO[bytes]]:
    """The file's name and content: the whole report as a zip, or its `page` alone."""
    if shown.state == "failed":
        raise Conflict("The report could not be built. An organizer can try again on the results page.")
    if shown.state == "building":
        raise Conflict("The report is being built. Try again in a moment.")
    analysis = shown.report.analysis
    phase, edition = analysis.board.phase, analysis.edition
    task = phase.task
    if shown.version != "public" and not page:
        audit(viewer, task.challenge, "gold downloaded", f"{analysis.evaluation}, in the report")
    which = f"edition-{edition.number}" if edition else "draft"
    stem = f"{task.challenge.slug}-{task.slug}-{phase.slug}-{which}"
    stored = shown.report.files[f"{shown.version}/{PAGE if page else ARCHIVE}"]
    return f"{stem}.{'html' if page else 'zip'}", default_storage.open(stored)


def entry_pictures(shown: Disclosure, submission: int) -> list[Picture] | None:
    """An entry against the gold, once that is released. None while they are being drawn."""
    job = _drawing_job(shown) if shown.phase.task.gold_released else None
    if job and (stored := job.files.get(entry_path(submission))):
        return _pictures_read(stored)
    return None if job and job.unfinished else []


@dataclass(frozen=True)
class Progress:
    pictures: list[Picture]
    # Names the snapshot that they show, which may not be the `current` one.
    stamp: str
    current: bool


def progress_of(shown: Disclosure) -> Progress | None:
    """None until the first chart is drawn. A second look finds the chart that has just replaced one."""
    return _progress_read(shown) or _progress_read(shown)


def _progress_read(shown: Disclosure) -> Progress | None:
    job = _drawing_job(shown)
    if not (job and shown.analysis):
        return None
    for path in paths_in(job, "progress"):
        if (pictures := _pictures_read(job.files[path])) is not None:
            return Progress(pictures, path, path == progress_path(shown.analysis))
    return None


def _pictures_read(stored: str) -> list[Picture] | None:
    """None if a worker has replaced them since their job's row was read."""
    try:
        return json.loads(file_read(stored))
    except FileNotFoundError:
        return None


def _drawing_job(shown: Disclosure) -> Report | None:
    """The organizers' exact board shares its stamp, and so its figures, with its frozen copy."""
    if shown.analysis is None:
        return None
    # A working analysis may have moved on to another stamp by now.
    same = Q(analysis=shown.analysis) | Q(analysis__stamp=shown.analysis.stamp)
    jobs = Report.objects.filter(same, analysis__board=shown.analysis.board_id)
    return jobs.only("files", "status").order_by("pk").last()


@cached(
    LRUCache(RESULT_CACHE_SIZE),
    key=lambda report, version: (report.analysis.stamp, version),
    lock=threading.Lock(),
)
def _result_of(report: Report, version: Version) -> Analysis:
    result = report.result
    assert result is not None, "The analysis is stored before any version is."
    if version == "complete":
        return result
    return (public_analysis if version == "public" else without_near_copies)(result)
