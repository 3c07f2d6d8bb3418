"""Joining a challenge, a team's page, and invitations."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from heldout.accounts.models import User
from heldout.challenges import teams
from heldout.challenges.access import registration_of, team_of, teams_of
from heldout.challenges.models import Challenge, ConsortiumLink, Invitation, Team, Visibility
from heldout.web.forms import ConsentForm, InviteForm, JoinForm, TeamForm
from heldout.web.guidance import joining_step
from heldout.web.shortcuts import (
    SignedInRequest,
    cleaned,
    errors_as_messages,
    errors_on,
    fetch_challenge,
    posted,
)


@login_required
def join(request: SignedInRequest, challenge: str) -> HttpResponse:
    shown = fetch_challenge(request, challenge)
    if registration_of(request.user, shown):
        return redirect("web:team", challenge)
    form = JoinForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            teams.registration_create(user=request.user, challenge=shown, named=form.cleaned_data["named"])
            messages.success(request, "You accepted the rules.")
            onward = request.GET.get("next", "")
            if url_has_allowed_host_and_scheme(onward, allowed_hosts=None):
                return HttpResponseRedirect(onward)
            return redirect("web:team", challenge)
    return render(request, "web/join.html", {"challenge": shown, "form": form, "tab": "rules"})


def team_page(request: HttpRequest, challenge: str) -> HttpResponse:
    """Its form creates the person's team, or renames it."""
    shown, user = fetch_challenge(request, challenge), request.user
    registration, team = registration_of(user, shown), team_of(user, shown)
    if not (isinstance(user, User) and registration and registration.status == registration.Status.APPROVED):
        return render(request, "web/team.html", {"challenge": shown, "step": joining_step(user, shown)})
    initial = {"name": team.name, "alias": team.alias} if team else {}
    form = TeamForm(posted(request), instance=Team(challenge=shown), initial=initial)
    if form.is_valid():
        with errors_on(form):
            if team:
                # A copy, so that a refused name does not show as the team's.
                teams.team_rename(actor=user, team=Team.objects.get(pk=team.pk), **form.cleaned_data)
            else:
                teams.team_create(actor=user, team=form.instance)
            messages.success(request, "Saved." if team else "Your team is ready.")
            return redirect("web:team", challenge)
    context: dict[str, object] = {
        "challenge": shown,
        "team": team,
        "form": form,
        "consent_form": ConsentForm(initial={"named": registration.named}),
        "received": user.invitations.filter(challenge=shown, team__isnull=False).select_related("team"),
        "moved": user.memberships.filter(challenge=shown).exists(),
    }
    if team:
        context |= {
            "invite_form": InviteForm(),
            "sent": team.invitations.select_related("user"),
            "links": team.consortium_links.select_related("consortium"),
            "tasks": shown.tasks.visible_to(user),
        }
    return render(request, "web/team.html", context)


@require_POST
@login_required
def invite(request: SignedInRequest, challenge: str) -> HttpResponse:
    shown = fetch_challenge(request, challenge)
    team = get_object_or_404(teams_of(request.user), challenge=shown, is_consortium=False)
    with errors_as_messages(request):
        invitee = cleaned(InviteForm(request.POST))["invitee"]
        teams.invitation_create(actor=request.user, challenge=shown, team=team, invitee=invitee)
        messages.success(request, "The invitation is ready. Its link is listed under Members.")
    return redirect("web:team", challenge)


@require_POST
@login_required
def leave(request: SignedInRequest, challenge: str) -> HttpResponse:
    with errors_as_messages(request):
        teams.team_leave(user=request.user, challenge=fetch_challenge(request, challenge))
        messages.success(request, "You left the team. It keeps its submissions.")
    return redirect("web:team", challenge)


@require_POST
@login_required
def consent(request: SignedInRequest, challenge: str) -> HttpResponse:
    shown = fetch_challenge(request, challenge)
    # The same service accepts the rules, which this form does not show.
    if registration_of(request.user, shown) is None:
        return redirect("web:join", challenge)
    with errors_as_messages(request):
        named = cleaned(ConsentForm(request.POST))["named"]
        teams.registration_create(user=request.user, challenge=shown, named=named)
        messages.success(request, f"You {'agree' if named else 'do not agree'} to be named.")
    return redirect("web:team", challenge)


@require_POST
@login_required
def consortium(request: SignedInRequest, challenge: str, pk: int) -> HttpResponse:
    team = team_of(request.user, fetch_challenge(request, challenge))
    link, accept = get_object_or_404(ConsortiumLink, pk=pk, team=team), "accept" in request.POST
    with errors_as_messages(request):
        teams.consortium_answer(actor=request.user, link=link, accept=accept)
        messages.success(request, f"Your team {'joined' if accept else 'declined'} {link.consortium}.")
    return redirect("web:team", challenge)


def invitation_page(request: HttpRequest, token: str) -> HttpResponse:
    user = request.user
    invitation = Invitation.objects.select_related("challenge", "team").filter(token=token).first()
    if invitation and not user.is_authenticated and (invitation.user_id or request.method == "POST"):
        return redirect_to_login(request.path)
    if invitation is None or invitation.user_id not in (None, user.pk):
        return render(request, "web/invitation_gone.html", status=404)
    challenge = invitation.challenge
    if request.method == "POST" and isinstance(user, User):
        with errors_as_messages(request):
            teams.invitation_accept(user=user, invitation=invitation)
            if invitation.team:
                messages.success(request, f"You are on the team {invitation.team}.")
                return redirect("web:team", challenge.slug)
            if challenge.visibility != Visibility.DRAFT:
                return redirect("web:join", challenge.slug)
        return redirect(invitation)
    context = {
        "invitation": invitation,
        "admitted": Challenge.objects.visible_to(user).filter(pk=challenge.pk).exists(),
        "registration": registration_of(user, challenge),
        "team": team_of(user, challenge),
        "moved": isinstance(user, User) and user.memberships.filter(challenge=challenge).exists(),
    }
    return render(request, "web/invitation.html", context)


@require_POST
@login_required
def invitation_remove(request: SignedInRequest, token: str) -> HttpResponse:
    """Declined by the invitee, or cancelled by the team."""
    own = Q(user=request.user) | Q(team__in=teams_of(request.user))
    invitation = get_object_or_404(Invitation.objects.filter(own), token=token)
    declined = invitation.user == request.user
    teams.invitation_delete(actor=request.user, invitation=invitation)
    messages.success(request, f"The invitation is {'declined' if declined else 'cancelled'}.")
    return redirect("web:home") if declined else redirect("web:team", invitation.challenge.slug)
