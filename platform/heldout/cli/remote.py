"""`heldout login`, `submit`, `status`, `leaderboard` and `download`: a remote site, through its API."""

from __future__ import annotations

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from heldout.cli.offline import FILE, figure, json_option, print_json, print_table, printable, tell
from heldout_scoring.errors import InvalidInput

if TYPE_CHECKING:
    from heldout.cli.client import Site

Json = Mapping[str, Any]

UNFINISHED = ("queued", "scoring")
# The verdicts come with the next refresh of the board, which a busy site may take long over.
VERDICT_SECONDS = 3
WINDOWS_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"

url_option = click.option(
    "--url", envvar="HELDOUT_URL", show_envvar=True, help="The site.  [default: the one you logged in to]"
)
challenge_option = click.option(
    "--challenge", envvar="HELDOUT_CHALLENGE", show_envvar=True, metavar="SLUG", help="As in its address."
)
task_option = click.option(
    "--task", envvar="HELDOUT_TASK", show_envvar=True, metavar="SLUG", help="As in its address."
)


@click.command()
@click.option("--url", envvar="HELDOUT_URL", show_envvar=True, required=True, help="The site.")
@json_option
def login(url: str, as_json: bool) -> None:
    """Keep a token for a site. It is asked for, or read from standard input."""
    from heldout.cli import client

    address = client.site_address(url)
    if sys.stdin.isatty():
        token = click.prompt(
            f"Paste a token from {address}/account/tokens/", hide_input=True, err=True
        ).strip()
    else:
        token = sys.stdin.readline().strip()
    site = client.Site(address, token)
    username = site.get("account")["username"]
    client.token_store(site, token)
    words = f"Logged in to {address} as {username}. The token is in {client.token_file()}."
    _answer(as_json, {"url": address, "username": username}, words)


@click.command()
@click.argument("file", type=FILE)
@url_option
@challenge_option
@task_option
@click.option("--note", default="", help="A note for your team.")
@click.option("--check", is_flag=True, help="Only check the file. It costs no upload.")
@click.option(
    "--wait", default=600.0, show_default=True, metavar="SECONDS", help="For the score; 0 not to wait."
)
@json_option
def submit(
    file: Path,
    url: str | None,
    challenge: str | None,
    task: str | None,
    note: str,
    check: bool,
    wait: float,
    as_json: bool,
) -> None:
    """Upload a prediction to a site, and wait for its score."""
    site, path = _site(url), _task_path(challenge, task)
    if check:
        checked, _ = site.upload(f"{path}/validate", file)
        tell(map(printable, checked["notices"]))
        _answer(as_json, checked, "The file can be scored. Nothing was submitted.")
        return
    submission, new = site.upload(f"{path}/submissions", file, note=note)
    news = "Accepted as submission" if new else "No upload was spent: the values equal those of submission"
    tell(map(printable, [*submission["notices"], f"{news} {submission['id']}."]))
    submission = _polled(site, submission, wait, lambda seen: seen["status"] in UNFINISHED)
    if as_json:
        print_json(submission)
    else:
        patience = min(wait, VERDICT_SECONDS)
        _print_submission(_polled(site, submission, patience, lambda seen: seen["tests_pending"]))
    if submission["status"] == "failed" or (wait and submission["status"] in UNFINISHED):
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("submission", metavar="[ID]", type=int, required=False)
@url_option
@challenge_option
@task_option
@json_option
def status(
    submission: int | None, url: str | None, challenge: str | None, task: str | None, as_json: bool
) -> None:
    """Show your team's uploads on a site and how many are left, or one of them."""
    from heldout.cli.client import Refused

    site = _site(url)
    if submission is not None:
        (print_json if as_json else _print_submission)(site.get(f"submissions/{submission}"))
        return
    path = _task_path(challenge, task)
    uploads = site.pages(f"{path}/submissions")["results"]
    try:
        quota, notice = site.get(f"{path}/quota"), None
    except Refused as refusal:
        if refusal.status != 403:
            raise
        quota, notice = None, str(refusal)
    if as_json:
        print_json({"quota": quota, "notice": notice, "submissions": uploads})
        return
    if uploads:
        print_table(
            [["id", "received", "phase", "status", "total", "file", "note"], *map(_upload_row, uploads)]
        )
    _say(notice or _quota_words(quota))


@click.command()
@url_option
@challenge_option
@task_option
@click.option("--phase", metavar="SLUG", help="[default: the published board, else the current one]")
@click.option("--exact", is_flag=True, help="For organizers: the final part as it stands.")
@json_option
def leaderboard(
    url: str | None, challenge: str | None, task: str | None, phase: str | None, exact: bool, as_json: bool
) -> None:
    """Show a task's leaderboard on a site."""
    board = _site(url).pages(f"{_task_path(challenge, task)}/leaderboard", phase=phase, exact=exact)
    if as_json:
        print_json(board)
    elif board["results"]:
        _print_board(board)
    else:
        _say(board["notice"])


@click.command()
@click.argument("what", nargs=-1, type=click.Choice(["data", "template", "gold", "report"]))
@url_option
@challenge_option
@task_option
@click.option("-o", "--output", "folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--overwrite", is_flag=True, help="Replace files of the same name.")
@json_option
def download(
    what: tuple[str, ...],
    url: str | None,
    challenge: str | None,
    task: str | None,
    folder: Path,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Fetch a task's files from a site: by default its data and its template."""
    site, path = _site(url), _task_path(challenge, task)
    names: dict[str, str] = {}
    for kind in what or ("data", "template"):
        if kind == "data":
            files = site.pages(f"{path}/data")["results"]
            names |= {f"{path}/data/{file['id']}/file": file["name"] for file in files}
        elif kind == "report":
            names[f"{path}/report/file"] = f"{task}-report.zip"
        else:
            names[f"{path}/{kind}"] = f"{task}-{kind}.tsv"
    targets = {source: folder / safe_name(name) for source, name in names.items()}
    _require_free(list(targets.values()), overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    for source, target in targets.items():
        tell([f"Fetching {target.name}"])
        site.save(source, target)
    _answer(as_json, {"files": list(map(str, targets.values()))}, f"Saved in {folder.resolve()}.")


def safe_name(name: str) -> str:
    """A site's name for a file, as one that is neither a path, a hidden file, an option nor a device."""
    plain = re.sub(r"[^\w.+ ()-]", "_", name).lstrip(". -").rstrip(". ") or "file"
    return f"_{plain}" if re.match(WINDOWS_DEVICE, plain) else plain


def _require_free(targets: list[Path], overwrite: bool) -> None:
    # Names that differ only in case are one file on Windows and macOS.
    if clashes := [name for name, n in Counter(t.name.casefold() for t in targets).items() if n > 1]:
        raise InvalidInput(f"Two files would be named {clashes[0]}. Fetch them from the task's page.")
    if not overwrite and (present := [target for target in targets if os.path.lexists(target)]):
        raise InvalidInput(
            *(f"{target} exists." for target in present), "Add --overwrite, or choose a folder with -o."
        )


def _site(url: str | None) -> Site:
    from heldout.cli.client import site_for

    return site_for(url, os.environ.get("HELDOUT_TOKEN", "").strip())


def _task_path(challenge: str | None, task: str | None) -> str:
    if not challenge or not task:
        raise InvalidInput("Name the task with --challenge and --task, as in the address of its page.")
    return f"challenges/{quote(challenge, safe='')}/tasks/{quote(task, safe='')}"


def _polled(site: Site, submission: Json, seconds: float, pending: Callable[[Json], bool]) -> Json:
    pause, end = 0.02, time.monotonic() + seconds
    while pending(submission) and time.monotonic() < end:
        time.sleep(pause)
        pause = min(pause * 1.3, 2)
        submission = site.get(f"submissions/{submission['id']}")
    return submission


def _say(text: str) -> None:
    click.echo(printable(text))


def _answer(as_json: bool, result: Json, words: str) -> None:
    if as_json:
        print_json(result)
    else:
        _say(words)


def _print_submission(submission: Json) -> None:
    if scores := submission["scores"]:
        print_table([[name, _score(submission, name)] for name in sorted(scores)])
        tests = submission["tests"] or {}
        for name, comparison in tests.get("vs_baseline", {}).items():
            _say(f"Against the baseline {name}: {comparison['verdict']}.")
        if "beats_random" in tests:
            _say(f"Against chance: {'better' if tests['beats_random'] else 'not shown to be better'}.")
    elif submission["status"] == "failed":
        _say("The site failed to score it, which costs no upload. Submit it again.")
    elif submission["outcome"] == "held":
        _say(f"It is not a clear step better, so your total on the board stays {submission['held_total']}.")
    elif submission["outcome"] == "pending":
        _say(f"It is not scored yet. Look again with: heldout status {submission['id']}")
    else:
        _say("It was accepted. This phase shows no score for it.")


def _score(submission: Json, name: str) -> str:
    """A guarded board's total is rounded already."""
    return (
        figure(submission["scores"][name])
        if submission["held_total"] is None
        else str(submission["held_total"])
    )


def _upload_row(upload: Json) -> list[str]:
    state = "withdrawn" if upload["withdrawn"] else upload["status"] + ", final entry" * upload["final"]
    total = _score(upload, "total") if upload["scores"] else upload["outcome"]
    place = [str(upload["id"]), _minute(upload["received"]), upload["phase"]]
    return [*place, state, total, upload["file_name"], upload["note"]]


def _quota_words(quota: Json) -> str:
    words = f"Uploads left in {quota['phase']}: {'no limit' if quota['left'] is None else quota['left']}."
    if quota["resets"] and quota["left_in_total"] != quota["left"]:
        words += f" More come at {_minute(quota['resets'])}."
    return words + (f" It closes at {_minute(quota['deadline'])}." if quota["deadline"] else "")


def _minute(instant: str) -> str:
    return f"{datetime.fromisoformat(instant).astimezone():%Y-%m-%d %H:%M %Z}"


def _print_board(board: Json) -> None:
    metrics = board["method"].get("metrics", [])
    rows = [["rank", "name", "total", "interval", *metrics, "tied with leader", "beats chance"]]
    crowd = (
        [board["crowd"]["mean"] | {"name": "Mean of the teams", "role": "crowd"}] if board["crowd"] else []
    )
    for entry in board["results"] + crowd:
        name = entry["name"] if entry["role"] == "team" else f"{entry['name']} ({entry['role']})"
        interval = " to ".join(map(figure, entry.get("interval", {}).get("total", [])))
        total = entry["scores"]["total"]
        shown = f"{total:.{board['ladder']['decimals']}f}" if board["ladder"] else figure(total)
        scores = [figure(entry["scores"][metric]) for metric in metrics]
        verdicts = [
            {True: "yes", False: "no"}.get(entry.get(key), "") for key in ("tied_with_leader", "beats_random")
        ]
        rows.append([str(entry.get("rank", "")), name, shown, interval, *scores, *verdicts])
    filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
    print_table(list(zip(*filled, strict=True)))
