"""Organizers change their minds: the results stay right, and the gold stays secret."""

import io
from dataclasses import replace

import pytest
from django.utils import timezone

from heldout.archive.exporting import challenge_export
from heldout.archive.importing import archive_import
from heldout.challenges import content
from heldout.challenges.access import team_of
from heldout.challenges.evaluations import Scoring
from heldout.challenges.models import Challenge, DataFile, Page, Team
from heldout.challenges.phases import phase_close, phase_delete, phase_save
from heldout.challenges.teams import (
    consortium_answer,
    consortium_create,
    registration_create,
    team_create,
    team_disqualify,
)
from heldout.errors import Conflict, NotAllowed
from heldout.results import publication, report_job
from heldout.results.models import Report
from heldout.results.reports import report_request
from heldout.results.runner import job_run
from heldout.submissions import intake
from heldout.submissions.baselines import baseline_delete, baseline_request
from heldout_scoring.errors import InvalidInput
from tests import factories as f
from tests.site.test_boards import board, correct, exact, heard, names, with_teams

pytestmark = pytest.mark.django_db


def apply(task):
    f.work()
    publication.correction_apply(actor=None, task=task, number=task.evaluations.count())


def moved(task):
    archive = io.BytesIO()
    challenge_export(actor=None, challenge=task.challenge, target=archive)
    Challenge.objects.update(slug="the-original")
    return archive_import(actor=None, file=archive).tasks.get()


def with_closed_community_phase():
    task = f.make_task()
    (member, *_), _ = with_teams(task)
    f.publish(task)
    phase = f.make_phase(task, "community", community=True, opens=timezone.now())
    team = team_of(member, task.challenge)
    consortium = consortium_create(actor=None, challenge=task.challenge, name="Together", teams=[team])
    consortium_answer(actor=member, link=consortium.links.get(), accept=True)
    f.upload(member, task)
    phase_close(actor=None, phase=phase)
    return task, team


def test_only_the_correction_that_was_previewed_is_applied():
    task = f.make_task()
    with_teams(task)
    previewed, _ = correct(task), correct(task, gold_file=f.as_file(f.labels(1)))
    f.work()

    with pytest.raises(Conflict, match="not the pending correction"):
        publication.correction_apply(actor=None, task=task, number=previewed.number)


def with_a_row_dropped():
    task = f.make_task()
    (member, *_), _ = with_teams(task)
    correct(task, scoring=Scoring(ignored_rows=("P0",), plan=f.QUICK))
    apply(task)
    return task, member


def test_a_dropped_row_can_come_back_while_every_prediction_has_it():
    task, _ = with_a_row_dropped()

    correct(task, scoring=Scoring(plan=f.QUICK))
    apply(task)

    assert exact(task)["method"]["cells"] == f.labels().values.size


def test_an_upload_without_the_dropped_row_ends_its_way_back():
    task, member = with_a_row_dropped()
    correct(task, scoring=Scoring(plan=f.QUICK))

    upload = f.upload(member, task)
    f.work()

    upload.refresh_from_db()
    assert (upload.state, task.locked().candidate) == ("scored", None)
    assert task.challenge.audit_events.first().action == "correction discarded"
    with pytest.raises(InvalidInput, match="do not cover"):
        correct(task, scoring=Scoring(plan=f.QUICK))


def test_a_board_that_was_just_made_guarded_waits_for_its_ladder():
    task = f.make_task(feedback="open")
    f.add_baseline(task)
    f.work()
    phase = task.phases.get()
    phase.feedback = "guarded"

    phase_save(actor=None, phase=phase)

    assert board(task) is None
    f.work()
    assert names(board(task)) == ["naive"]


def test_a_failed_fit_does_not_spoil_an_archive():
    task = f.make_task(feedback=None)
    data_file = share(task, f.labels(1))
    baseline_request(actor=None, task=task, method="network")
    content.data_file_delete(actor=None, data_file=data_file)
    f.work(slow=True)
    assert task.baselines.get().status == "failed"

    assert not moved(task).baselines.exists()


def test_a_gold_is_not_released_while_another_task_runs_on_it():
    task = f.make_task()
    twin = f.make_task(task.challenge, slug="twin")
    f.publish(task)

    with pytest.raises(Conflict, match="same gold standard"):
        publication.gold_release(actor=None, task=task)
    f.publish(twin)
    assert publication.gold_release(actor=None, task=task).gold_released


def test_a_correction_does_not_publish_a_community_phase_that_awaits_its_review():
    task, _ = with_closed_community_phase()

    correct(task)
    apply(task)

    assert task.editions.count() == 2
    assert board(task, phase="community") is None


def test_consortia_are_compared_with_the_winner_of_the_same_edition():
    task, winner = with_closed_community_phase()
    f.publish(task)

    team_disqualify(actor=None, team=winner, reason="Copied.")
    f.publish(task)
    assert set(names(board(task, phase="community"))) == {"Together", "Skill 2 (competition winner)"}


def test_each_uploads_tests_follow_the_baselines():
    task = f.make_task(feedback="open")
    first, member = f.add_baseline(task, "first"), f.make_member(task.challenge)
    _, weaker = f.upload(member, task, skill=5), f.upload(member, task, skill=0)
    f.work()

    baseline_delete(actor=None, baseline=first)
    f.add_baseline(task, "second")
    f.work()

    assert list(heard(member, weaker).tests["vs_baseline"]) == ["second"]


def test_a_draft_report_goes_with_a_deleted_baseline():
    task = f.make_task()
    baseline = f.add_baseline(task)
    f.work()
    report = report_request(actor=None, phase=task.phases.get())

    baseline_delete(actor=None, baseline=baseline)
    job_run(Report, report.pk)

    assert not Report.objects.exists()


def test_a_report_keeps_the_published_figures_when_the_scoring_code_changes(monkeypatch):
    task = f.make_task()
    with_teams(task)
    analysis = f.publish(task).analyses.get()
    analyze = report_job.analyze
    monkeypatch.setattr(
        report_job, "analyze", lambda g, e, plan, **more: analyze(g, e, replace(plan, alpha=0.2), **more)
    )
    monkeypatch.setattr(report_job.ReportJob, "_version", lambda *_: [])

    job_run(Report, analysis.report.pk)

    reported, published = Report.objects.get(analysis=analysis).result, analysis.snapshot["result"]
    assert (reported["alpha"], reported["entries"]) == (published["alpha"], published["entries"])
    assert reported["crowd"]["mean"] == published["crowd"]["mean"]
    assert "median" in reported["crowd"]


def test_a_live_community_phase_can_be_called_off_after_publication():
    task = f.make_task()
    with_teams(task)
    phase_close(actor=None, phase=task.phases.get())
    community = f.make_phase(task, "community", feedback="guarded", community=True, opens=timezone.now())
    f.work()
    publication.task_publish(actor=None, task=task)
    totals = [entry["scores"] for entry in board(task)["entries"]]
    assert publication.unpublished_phases(task) == [community]

    phase_delete(actor=None, phase=community)

    assert [entry["scores"] for entry in board(moved(task))["entries"]] == totals


def test_no_ranked_phase_can_be_put_before_a_practice_that_has_begun():
    task = f.make_task()
    (member, *_), _ = with_teams(task)
    f.publish(task)
    practice = f.make_phase(task, "practice", feedback="practice", opens=timezone.now())
    f.upload(member, task)
    opens, practice.opens = practice.opens, timezone.now()
    phase_save(actor=None, phase=practice)

    with pytest.raises(Conflict, match="have practised"):
        f.make_phase(task, "community", community=True, opens=opens, closes=practice.opens)


def test_a_file_read_for_another_kind_of_task_is_not_stored(monkeypatch):
    task = f.make_task()
    member, read = f.make_member(task.challenge), intake.prediction_read

    def read_during_a_change(as_read, file):
        correct(task.locked(), scoring=Scoring(kind="regression"))
        return read(as_read, file)

    monkeypatch.setattr(intake, "prediction_read", read_during_a_change)
    with pytest.raises(Conflict, match="template changed"):
        f.upload(member, task)


def share(task, table):
    return content.data_file_add(actor=None, data_file=DataFile(task=task), file=f.as_file(table))


def test_a_secret_gold_is_no_data_file_of_any_task():
    task = f.make_task()
    other = f.make_task(task.challenge, f.labels(1), slug="other")
    share(task, f.labels(2))

    for act in [
        lambda: share(other, f.labels()),
        lambda: correct(other, gold_file=f.as_file(f.labels(2))),
        lambda: f.make_task(task.challenge, f.labels(2), slug="third"),
    ]:
        with pytest.raises(InvalidInput, match="is the gold standard of"):
            act()
    f.publish(task, release_gold=True)
    share(other, f.labels())
    assert (DataFile.objects.count(), other.evaluations.count(), task.challenge.tasks.count()) == (2, 1, 2)


def test_a_draft_with_its_gold_among_the_data_cannot_open():
    challenge = f.make_challenge(visibility="draft")
    share(f.make_task(challenge), f.labels())
    challenge.visibility = "public"

    with pytest.raises(InvalidInput, match="is the gold standard of"):
        content.challenge_update(actor=None, challenge=challenge)


def test_a_former_organizer_joins_no_team_until_the_gold_is_released():
    task, former = f.make_task(), f.make_user()
    challenge = task.challenge
    content.organizer_add(actor=None, challenge=challenge, user=former)
    content.organizer_remove(actor=None, challenge=challenge, user=former)
    registration_create(user=former, challenge=challenge)

    with pytest.raises(NotAllowed, match="were an organizer"):
        team_create(actor=former, team=Team(challenge=challenge, name="Insiders"))
    f.publish(task, release_gold=True)
    assert (
        team_create(actor=former, team=Team(challenge=challenge, name="Insiders")).members().get() == former
    )


def test_a_duplicate_that_validation_could_not_see_is_a_conflict(monkeypatch):
    fields = {"challenge": f.make_challenge(), "slug": "faq", "title": "FAQ", "body": "Text."}
    content.page_save(actor=None, page=Page(**fields))
    monkeypatch.setattr(Page, "validate_constraints", lambda *_, **__: None)

    with pytest.raises(Conflict, match="a moment ago"):
        content.page_save(actor=None, page=Page(**fields))
