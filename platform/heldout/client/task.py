"""One task on a site, as a team sees it. pandas is loaded only by the calls that return its tables."""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from heldout.client.downloads import RemoteFile, files_save
from heldout.client.errors import SiteError, printable
from heldout.client.site import Site, site_for
from heldout_scoring.errors import InvalidInput

if TYPE_CHECKING:
    import pandas as pd

    Prediction = pd.DataFrame | pd.Series | Path | str

Json = dict[str, Any]

UNFINISHED = ("queued", "scoring")
NOT_SCORED = "The site failed to score it, which costs no upload. Submit it again."
TASK_PAGE = re.compile(r"/challenges/(?P<challenge>[\w-]+)(/tasks/(?P<task>[\w-]+))?")

logger = logging.getLogger("heldout.client")


def connect(
    url: str | None = None, challenge: str | None = None, task: str | None = None, *, token: str | None = None
) -> RemoteTask:
    """The task at the address of any of its pages, or the one named on a site.

    The token is by default `HELDOUT_TOKEN`, else the one that `heldout login` kept for the site.
    """
    url = url or os.environ.get("HELDOUT_URL")
    site = site_for(url, token)
    page = TASK_PAGE.search(urlsplit(url or "").path)
    named = page.groupdict() if page else {}
    challenge = challenge or named.get("challenge") or os.environ.get("HELDOUT_CHALLENGE")
    task = task or named.get("task") or os.environ.get("HELDOUT_TASK")
    if not challenge or not task:
        raise InvalidInput("Give the address of the task's page, or name it with --challenge and --task.")
    return RemoteTask(site, challenge, task)


class RemoteTask:
    def __init__(self, site: Site, challenge: str, slug: str) -> None:
        self.site, self.slug = site, slug
        self.path = f"challenges/{quote(challenge, safe='')}/tasks/{quote(slug, safe='')}"

    def __repr__(self) -> str:
        return f"<RemoteTask {self.site.url}/{self.path}/>"

    def files(self, what: str = "data") -> list[RemoteFile]:
        """What the site offers now as `data`, `template`, `gold` or `report`."""
        if what == "data":
            return [
                RemoteFile(
                    f"{self.path}/data/{entry['id']}/file",
                    entry["name"],
                    entry["role"],
                    entry.get("sha256", ""),
                    entry.get("url", ""),
                )
                for entry in self.site.pages(f"{self.path}/data")["results"]
            ]
        single = {
            "template": ("template", "template.tsv"),
            "gold": ("gold", "gold.tsv"),
            "report": ("report/file", "report.zip"),
        }
        if what not in single:
            raise InvalidInput(f"There is no {what} to download. Choose from data, {', '.join(single)}.")
        path, name = single[what]
        return [RemoteFile(f"{self.path}/{path}", f"{self.slug}-{name}")]

    def download(
        self,
        *what: str,
        folder: Path | str = ".",
        overwrite: bool = False,
        tell: Callable[[str], object] = logger.info,
    ) -> list[Path]:
        """Save the data and the template, or what is named. An interrupted download continues."""
        files = [file for name in dict.fromkeys(what or ("data", "template")) for file in self.files(name)]
        return files_save(self.site, files, Path(folder), overwrite, lambda news: tell(printable(news)))

    def check(self, prediction: Prediction) -> Json:
        """Have the site read a prediction. It costs no upload, and raises `Refused` with every fault."""
        with _opened(prediction) as (name, file):
            return _noticed(self.site.upload(f"{self.path}/validate", name, file)[0])

    def send(self, prediction: Prediction, note: str = "") -> tuple[Json, bool]:
        """Upload a prediction, and return at once: the submission, and whether it is a new one."""
        with _opened(prediction) as (name, file):
            submission, new = self.site.upload(f"{self.path}/submissions", name, file, note=note)
        return _noticed(submission), new

    def submit(self, prediction: Prediction, note: str = "", wait: float = 600) -> Json:
        """Upload a prediction and wait for its result. `scores` is None where the phase hides them."""
        submission, _ = self.send(prediction, note)
        return self.result(submission["id"], wait) if wait else submission

    def result(self, submission_id: int, wait: float = 600) -> Json:
        """A submission, once it is scored."""
        submission = self.site.get(f"submissions/{submission_id}")
        submission = self.polled(submission, wait, lambda seen: seen["status"] in UNFINISHED)
        if submission["status"] == "failed":
            raise SiteError(NOT_SCORED)
        if submission["status"] in UNFINISHED:
            raise SiteError(f"It is accepted, but not scored yet. Look again with result({submission_id}).")
        return submission

    def polled(self, submission: Json, seconds: float, pending: Callable[[Json], bool]) -> Json:
        """The submission once it is no longer pending, or as it stands when the time is up."""
        pause, end = 0.02, time.monotonic() + seconds
        while pending(submission) and time.monotonic() < end:
            time.sleep(pause)
            pause = min(pause * 1.3, 2)
            submission = self.site.get(f"submissions/{submission['id']}")
        return submission

    def submissions(self) -> list[Json]:
        return self.site.pages(f"{self.path}/submissions")["results"]

    def quota(self) -> Json:
        return self.site.get(f"{self.path}/quota")

    def board(self, phase: str | None = None, exact: bool = False) -> Json:
        """The leaderboard as the API gives it, with all its pages."""
        return self.site.pages(f"{self.path}/leaderboard", phase=phase, exact=exact)


@contextmanager
def _opened(prediction: Prediction) -> Iterator[tuple[str, IO[bytes]]]:
    if isinstance(prediction, str | Path):
        path = Path(prediction)
        with path.open("rb") as file:
            yield printable(path.name), file if file.seekable() else BytesIO(file.read())
    else:
        yield "prediction.tsv", BytesIO(prediction.to_csv(sep="\t").encode())


def _noticed(reply: Json) -> Json:
    """How the site read a file is worth a look. With no logging set up, this prints on standard error."""
    for notice in reply["notices"]:
        logger.warning("%s", printable(notice))
    return reply
