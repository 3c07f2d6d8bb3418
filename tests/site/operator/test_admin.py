import pytest
from allauth.account.models import EmailAddress
from django.contrib import admin
from django.urls import reverse

from harness.factories import add_baseline, make_challenge, make_member, make_task, make_user, upload, work
from heldout.accounts.models import User
from heldout.results.models import Score

pytestmark = pytest.mark.django_db


@pytest.fixture
def operator(client):
    client.force_login(make_user(is_staff=True, is_superuser=True))
    return client


def act(client, row, action, confirmed=True):
    url = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_changelist")
    fields = {"action": action, "_selected_action": row.pk} | ({"confirmed": "yes"} if confirmed else {})
    return client.post(url, fields, follow=True)


def test_the_operator_takes_a_task_from_open_to_released(operator):
    task = make_task()
    upload(make_member(task.challenge), task)

    assert "has not closed" in act(operator, task, "publish_the_results").text
    act(operator, task.phases.get(), "close_now")
    work()
    act(operator, task, "publish_the_results")
    act(operator, task, "release_the_gold")

    task.refresh_from_db()
    assert task.published < task.gold_released
    assert task.challenge.audit_events.first().actor


def test_every_list_and_row_opens_and_scores_are_read_only(operator):
    task = make_task()
    add_baseline(task)
    upload(make_member(task.challenge), task)
    work()

    for model in admin.site._registry:
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        assert operator.get(url).status_code == 200
        if row := model._default_manager.first():
            assert operator.get(f"{url}{row.pk}/change/").status_code == 200
    for action in ("change", "delete"):
        assert operator.post(f"/admin/results/score/{Score.objects.first().pk}/{action}/").status_code == 403


def test_with_mail_down_the_operator_can_verify_an_address(operator):
    user = make_user()

    act(operator, user, "mark_the_address_as_verified")

    assert EmailAddress.objects.get(user=user).verified


def test_staff_who_are_not_superusers_see_no_scores(client):
    client.force_login(make_user(is_staff=True))

    assert client.get("/admin/results/score/").status_code == 403


def test_nothing_opens_closes_or_becomes_public_before_the_operator_confirms(operator):
    task = make_task(make_challenge(visibility="invitation"))
    steps = [
        (task.challenge, "open_to_the_public"),
        (task.phases.get(), "close_now"),
        (task, "publish_the_results"),
        (task, "release_the_gold"),
    ]
    for row, action in steps:
        acts = task.challenge.audit_events.count()
        assert "Yes, go ahead" in act(operator, row, action, confirmed=False).text
        assert task.challenge.audit_events.count() == acts
        assert "done." in act(operator, row, action).text
        if action == "open_to_the_public":
            upload(make_member(task.challenge), task)
        work()


@pytest.mark.parametrize("in_bulk", [False, True])
def test_the_operator_deletes_a_person_who_has_uploaded(operator, in_bulk):
    task = make_task()
    upload(member := make_member(task.challenge), task)
    url = reverse("admin:accounts_user_changelist")
    fields = {"action": "delete_selected", "_selected_action": member.pk}
    if not in_bulk:
        url, fields = reverse("admin:accounts_user_delete", args=[member.pk]), {}

    asked = operator.post(url, fields) if in_bulk else operator.get(url)
    assert "Their teams keep every upload" in asked.text
    listed = operator.post(url, fields | {"post": "yes"}, follow=True)

    assert not User.objects.filter(pk=member.pk).exists()
    assert "deleted-" not in listed.text
    assert task.submissions.get().uploader is None
