"""Registrations, invitations and co-organizers."""

from functools import partial

from django.contrib import messages
from django.db.models import Case, OuterRef, Q, Subquery, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from heldout.accounts.services import user_find
from heldout.challenges import content, teams
from heldout.challenges.models import Challenge, Registration
from heldout.web.console.base import accepted, confirmed, of_challenge, searched, show, url
from heldout.web.console.people_forms import OrganizerForm
from heldout.web.forms import InviteForm
from heldout.web.shortcuts import SignedInRequest, errors_as_messages, paginate, posted


@of_challenge
def people(request: SignedInRequest, challenge: Challenge) -> HttpResponse:
    form = OrganizerForm(posted(request))

    def add() -> None:
        user = user_find(form.cleaned_data["username"])
        content.organizer_add(actor=request.user, challenge=challenge, user=user)

    if accepted(request, form, add, "The organizer is added."):
        return redirect(request.path)
    text = searched(request)
    membership = challenge.memberships.filter(user=OuterRef("user"), left=None)
    registrations = (
        challenge.registrations.filter(Q(user__username__icontains=text) | Q(user__full_name__icontains=text))
        .select_related("user")
        .annotate(
            team=Subquery(membership.values("team")), team_name=Subquery(membership.values("team__name"))
        )
        .order_by(Case(When(status=Registration.Status.PENDING, then=0), default=1), "-pk")
    )
    return show(request, "people", challenge, form=form, page=paginate(request, registrations))


@of_challenge
@require_POST
def approve(request: SignedInRequest, challenge: Challenge, pk: int) -> HttpResponse:
    registration = get_object_or_404(challenge.registrations, pk=pk)
    with errors_as_messages(request):
        teams.registration_decide(actor=request.user, registration=registration, approved=True)
        messages.success(request, f"{registration.user} is approved.")
    return redirect(url("people", challenge))


@of_challenge
def decline(request: SignedInRequest, challenge: Challenge, pk: int) -> HttpResponse:
    registration = get_object_or_404(challenge.registrations, pk=pk)
    return confirmed(
        request,
        challenge,
        partial(teams.registration_decide, actor=request.user, registration=registration, approved=False),
        question=f"Decline {registration.user}?",
        consequence="They lose the data and their place on a team. The team keeps its submissions.",
        button="Decline the registration",
        done=f"{registration.user} is declined.",
        back=url("people", challenge),
    )


@of_challenge
def organizer_remove(request: SignedInRequest, challenge: Challenge, pk: int) -> HttpResponse:
    user = get_object_or_404(challenge.organizers, pk=pk)
    return confirmed(
        request,
        challenge,
        partial(content.organizer_remove, actor=request.user, challenge=challenge, user=user),
        question=f"Remove {user} as an organizer?",
        consequence="Only another organizer can undo this.",
        button="Remove the organizer",
        done="The organizer is removed.",
        back=url("people", challenge),
        then=reverse("console:home") if user == request.user else "",
    )


@of_challenge
def invitations(request: SignedInRequest, challenge: Challenge) -> HttpResponse:
    form = InviteForm(posted(request))
    invite = partial(teams.invitation_create, actor=request.user, challenge=challenge, team=None)
    if accepted(request, form, lambda: invite(**form.cleaned_data), "The invitation is made."):
        return redirect(request.path)
    page = paginate(request, challenge.invitations.filter(team=None).select_related("user").reverse())
    return show(request, "invitations", challenge, form=form, page=page)


@of_challenge
@require_POST
def invitation_cancel(request: SignedInRequest, challenge: Challenge, pk: int) -> HttpResponse:
    invitation = get_object_or_404(challenge.invitations, team=None, pk=pk)
    teams.invitation_delete(actor=request.user, invitation=invitation)
    messages.success(request, "The invitation is cancelled.")
    return redirect(url("invitations", challenge))
