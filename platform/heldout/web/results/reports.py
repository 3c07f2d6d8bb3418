"""The results page, an edition's permanent page, the report's files, and the board across tasks."""

from django.contrib.auth.decorators import login_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from heldout.common.downloads import download
from heldout.common.errors import Conflict
from heldout.disclosure.exports import board_json, combined_csv
from heldout.editions.credits import Citation
from heldout.editions.publication import combined_board
from heldout.reports import requests as reports
from heldout.reports.access import ShownReport, report_download, report_of
from heldout.reports.galleries import Picture
from heldout.web.results.scope import Scope, board_view, phase_asked
from heldout.web.shortcuts import SignedInRequest, errors_as_messages, fetch_challenge, fetch_task, paginate
from heldout_scoring.report.page import SECTIONS, section_of
from heldout_scoring.report.prose import summary

# A report styles itself, but can run nothing and reach nothing of the site.
SANDBOX = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "sandbox allow-popups allow-popups-to-escape-sandbox"
)


@board_view
def results(scope: Scope) -> HttpResponse:
    report = report_of(scope.shown, scope.edition)
    if report is None:
        return scope.render("no_results", tab="results")
    edition, result = report.report.analysis.edition, report.result
    editions = list(scope.task.editions.defer("combined").filter(analyses__board__phase=scope.phase))
    board = scope.board if report.shows(scope.shown) else None
    sections: dict[str, list[Picture]] = {title: [] for title in SECTIONS}
    for picture in report.pictures:
        sections[section_of(picture["slug"])].append(picture)
    return scope.render(
        "results",
        tab="results",
        report=report,
        board=board,
        own=board and board.by_key.get(f"team-{scope.own_team}"),
        behind=not report.shows(scope.shown) and not scope.edition,
        edition=edition,
        editions=editions,
        newer=editions[-1] if edition and edition != editions[-1] else None,
        citation=edition and Citation(edition, scope.phase),
        summary=summary(result) if result else [],
        near_copies=result.get("near_copies") if result else [],
        sections=[(title, pictures) for title, pictures in sections.items() if pictures],
        combined=scope.task.challenge.tasks.filter(editions__combined__isnull=False).exists(),
    )


@board_view
def report_state(scope: Scope) -> HttpResponse:
    """Polled while the report is built. The page then loads again."""
    report = _report(scope)
    response = scope.render("_report_state", report=report)
    if report.state != "building":
        response["HX-Refresh"] = "true"
    return response


@board_view
def report_file(scope: Scope, page: bool = False) -> HttpResponseBase:
    try:
        name, file = report_download(scope.request.user, _report(scope), page=page)
    except Conflict:
        # The results page says what the report is waiting for.
        return redirect(f"{scope.base}results/{scope.query}")
    if not page:
        return download(file, name, "application/zip")
    return FileResponse(file, filename=name, headers={"Content-Security-Policy": SANDBOX})


@board_view
def figure(scope: Scope, name: str) -> HttpResponseBase:
    content = _report(scope).figure(name)
    if content is None:
        raise Http404
    if name.endswith(".pdf"):
        return download(content, name, "application/pdf")
    return HttpResponse(content, content_type="image/svg+xml", headers={"Content-Security-Policy": SANDBOX})


@require_POST
@login_required
def report_request(request: SignedInRequest, challenge: str, task: str) -> HttpResponse:
    found = fetch_task(request, challenge, task)
    phase = phase_asked(request, found)
    if phase is None:
        raise Http404
    with errors_as_messages(request):
        reports.report_request(actor=request.user, phase=phase)
    return redirect(f"{found.get_absolute_url()}results/?phase={phase.slug}&exact=1")


@require_safe
def combined(request: HttpRequest, challenge: str) -> HttpResponse:
    found = fetch_challenge(request, challenge)
    context: dict[str, object] = {"challenge": found, "tab": "overview"}
    if board := combined_board(found):
        tasks = {task.slug: task for task in found.tasks.exclude(published=None)}
        search = request.GET.get("q", "").strip()
        page = paginate(request, [e for e in board["entries"] if search.casefold() in e["name"].casefold()])
        context |= {
            "rule": board["rule"],
            "tasks": [tasks.get(slug, slug) for slug in board["tasks"]],
            "page": page,
            "rows": [(entry, [entry["tasks"][slug] for slug in board["tasks"]]) for entry in page],
            "search": search,
        }
    return render(request, "results/combined.html", context)


@require_safe
def combined_export(request: HttpRequest, challenge: str, suffix: str) -> FileResponse:
    board = combined_board(fetch_challenge(request, challenge))
    if board is None:
        raise Http404
    return download(
        combined_csv(board) if suffix == "csv" else board_json(board), f"{challenge}-combined.{suffix}"
    )


def _report(scope: Scope) -> ShownReport:
    report = report_of(scope.shown, scope.edition)
    if report is None:
        raise Http404
    return report
