import pytest

from harness import factories as make
from heldout.challenges.access import team_of
from tests.site.api.calling import Client, address, client_of, ok, results

pytestmark = pytest.mark.django_db


def test_a_token_is_shown_once_and_works_until_revoked():
    user = make.make_user()
    owner = client_of(user)
    made = ok(owner.post("/api/v1/tokens/", {"name": "laptop", "password": make.PASSWORD}), 201)
    laptop = Client(headers={"Authorization": f"Bearer {made['token']}"})
    assert ok(laptop.get("/api/v1/account/"))["username"] == user.username
    assert made["token"] not in owner.get("/api/v1/tokens/").text

    ok(client_of(make.make_user()).delete(f"/api/v1/tokens/{made['id']}/"), 404)
    ok(owner.delete(f"/api/v1/tokens/{made['id']}/"), 204)

    ok(laptop.get("/api/v1/account/"), 401)


def test_a_profile_changes_but_not_its_rights():
    person = client_of(make.make_user())
    edit = {"affiliation": "A lab", "can_create_challenges": True, "email": "new@example.org"}
    changed = ok(person.patch("/api/v1/account/", edit))
    assert [name for name in edit if changed[name] == edit[name]] == ["affiliation"]
    ok(person.patch("/api/v1/account/", {"may_organize": True}), 400)
    ok(person.post("/api/v1/challenges/", {"slug": "mine", "title": "Mine"}), 403)


def test_an_invited_person_joins_a_team_and_leaves_it():
    challenge, invitee = make.make_challenge(), make.make_user("invitee")
    member, newcomer, url = (
        client_of(make.make_member(challenge, username="founder")),
        client_of(invitee),
        address(challenge),
    )
    (team,) = results(member.get(f"{url}teams/"))
    sent = ok(member.post(f"{url}invitations/", {"team": team["id"], "invitee": "invitee"}), 201)
    assert (
        results(newcomer.get("/api/v1/invitations/")) == results(member.get(f"{url}invitations/")) == [sent]
    )
    accept = f"/api/v1/invitations/{sent['token']}/accept/"
    ok(client_of(make.make_user()).post(accept), 403)

    ok(newcomer.put(f"{url}registration/"))
    ok(newcomer.post(accept), 204)

    renamed = ok(newcomer.patch(f"{url}teams/{team['id']}/", {"alias": "Anonymous"}))
    assert (renamed["name"], renamed["members"]) == (team["name"], ["founder", "invitee"])
    ok(newcomer.delete(f"{url}membership/"), 204)
    assert results(member.get(f"{url}teams/"))[0]["members"] == ["founder"]
    assert results(newcomer.get(f"{url}teams/")) == []


def test_an_organizers_invitation_opens_a_private_challenge_until_declined():
    challenge, guest = make.make_challenge(visibility="invitation"), client_of(make.make_user())
    url = address(challenge)
    token = ok(client_of(make.organizer_of(challenge)).post(f"{url}invitations/"), 201)["token"]
    ok(guest.get(url), 404)

    ok(guest.post(f"/api/v1/invitations/{token}/accept/"), 204)

    assert len(results(guest.get("/api/v1/challenges/"))) == 1
    assert results(guest.get(f"{url}invitations/")) == []
    ok(guest.delete(f"/api/v1/invitations/{token}/"), 204)
    ok(guest.get(url), 404)


def test_a_disqualified_team_leaves_the_board_until_reinstated():
    task = make.make_task(feedback="open")
    member, organizer = make.make_member(task.challenge), client_of(make.organizer_of(task))
    team = f"{address(task.challenge)}teams/{make.upload(member, task).team_id}/"

    for act, entries in (("disqualify", 0), ("reinstate", 1)):
        ok(organizer.post(f"{team}{act}/"), 400)
        ok(client_of(member).post(f"{team}{act}/", {"reason": "A reason."}), 404)
        ok(organizer.post(f"{team}{act}/", {"reason": "A reason."}))
        make.work()
        assert ok(client_of().get(f"{address(task)}leaderboard/"))["count"] == entries


def test_teams_answer_a_consortiums_invitation_for_themselves():
    challenge = make.make_challenge()
    members = [make.make_member(challenge) for _ in range(2)]
    (first, second), (first_id, second_id) = (
        map(client_of, members),
        (team_of(m, challenge).pk for m in members),
    )
    organizer, links = client_of(make.organizer_of(challenge)), f"{address(challenge)}consortium-links/"
    consortium = ok(
        organizer.post(f"{address(challenge)}consortia/", {"name": "All", "teams": [first_id]}), 201
    )
    later = ok(organizer.post(links, {"consortium": consortium["id"], "team": second_id}), 201)

    (own,) = results(first.get(links))
    ok(first.post(f"{links}{own['id']}/accept/"), 204)
    ok(first.post(f"{links}{later['id']}/accept/"), 403)
    ok(second.post(f"{links}{later['id']}/decline/"), 204)

    assert results(organizer.get(links)) == [own | {"accepted": True}]


def test_a_write_up_is_for_its_team_and_the_organizers():
    task = make.make_task()
    author, rival = make.make_member(task.challenge), client_of(make.make_member(task.challenge))
    url, team = f"{address(task)}write-ups/", team_of(author, task.challenge).pk

    written = ok(client_of(author).put(f"{url}{team}/", {"text": "Ridge regression."}))

    assert results(client_of(make.organizer_of(task)).get(url)) == [written]
    assert results(rival.get(url)) == []
    ok(rival.put(f"{url}{team}/", {"text": ""}), 404)
    ok(client_of(author).put(f"{url}{team}/", {"code_url": "javascript:alert(1)"}), 400)
