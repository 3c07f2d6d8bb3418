import pytest
from django.urls import resolve

from harness import factories as f
from tests.site.api.calling import client_of, ok
from tests.site.disclosure.scene import Scene, routes

pytestmark = pytest.mark.django_db

TEXT_FIELDS = ("title", "note", "name", "full_name", "text")


def test_every_resource_refuses_an_edit_of_what_has_changed_since_it_was_read():
    scene, tried = Scene(), []
    for route in (
        route
        for route in routes()
        if route.name.startswith("api:") and route.name.endswith(("detail", "account"))
    ):
        url = scene.address(route)
        actions = dict(resolve(url).func.actions)
        for method in (method for method in actions if actions[method].endswith("update")):
            own = route.name in ("api:submission-detail", "api:write-up-detail")
            client = client_of(scene.member if own else scene.organizer)
            read, edit = client.get(url), getattr(client, method)
            field, seen = next(name for name in TEXT_FIELDS if name in ok(read)), {"If-Match": read["ETag"]}

            first = edit(url, {field: "First"}, headers=seen)
            second = edit(url, {field: "Second"}, headers=seen)

            assert (first.status_code, second.status_code) == (200, 412), route.name
            assert ok(client.get(url))[field] == "First"
            ok(edit(url, {field: "Fresh"}, headers={"If-Match": f"W/{first['ETag']}"}))
            ok(edit(url, {field: "Unchecked"}))
            tried.append(route.name)
    assert len(tried) >= 9


def test_being_scored_does_not_make_an_uploads_note_stale():
    task = f.make_task()
    member = f.make_member(task.challenge)
    client, url = client_of(member), f"/api/v1/submissions/{f.upload(member, task).pk}/"
    seen = client.get(url)["ETag"]
    f.work()

    ok(client.patch(url, {"note": "Forest"}, headers={"If-Match": seen}))
