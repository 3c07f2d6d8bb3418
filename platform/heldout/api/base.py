"""How views find what an address names, read a body and send a file."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import NotAuthenticated
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from heldout.accounts.models import User, Viewer
from heldout.challenges.access import teams_visible_to
from heldout.challenges.models import Challenge, Task, Team

Row = TypeVar("Row", bound=Model)


class Resource(GenericViewSet):
    # The heading under which the reference lists it.
    topic: str
    # For any other action, a challenge is found only by its organizers.
    open_actions: Collection[str] = ()
    lookup_url_kwarg = "id"
    lookup_value_converter = "int"

    @property
    def viewer(self) -> Viewer:
        return self.request.user

    @property
    def actor(self) -> User:
        if not isinstance(self.request.user, User):
            raise NotAuthenticated
        return self.request.user

    @cached_property
    def challenge(self) -> Challenge:
        find = Challenge.objects.visible_to if self._open else Challenge.objects.organized_by
        return get_object_or_404(find(self.viewer), slug=self.kwargs["challenge"])

    @cached_property
    def task(self) -> Task:
        if not self._open:
            return get_object_or_404(self.challenge.tasks, slug=self.kwargs["task"])
        tasks = Task.objects.select_related("challenge").prefetch_related("phases")
        task = get_object_or_404(tasks, challenge__slug=self.kwargs["challenge"], slug=self.kwargs["task"])
        if task.public or Task.objects.visible_to(self.viewer).contains(task):
            return task
        raise Http404

    @cached_property
    def teams(self) -> QuerySet[Team]:
        return teams_visible_to(self.viewer, self.challenge)

    def team(self, pk: int) -> Team:
        return get_object_or_404(self.teams, pk=pk)

    @property
    def _open(self) -> bool:
        return self.action in self.open_actions

    def body(self, serializer: type[BaseSerializer] | None = None) -> dict[str, Any]:
        partial = self.request.method == "PATCH"
        return _valid((serializer or self.get_serializer_class())(data=self.request.data, partial=partial))

    def query(self, serializer: type[BaseSerializer]) -> dict[str, Any]:
        return _valid(serializer(data=self.request.query_params))

    def edited(self, row: Row) -> Row:
        """With the body's fields set, for a service to check and save."""
        for name, value in self.body().items():
            setattr(row, name, value)
        return row

    def reply(self, thing: object, status: int = 200) -> Response:
        return Response(self.get_serializer(thing).data, status)

    def paged(self, things: Any, render: Callable[[Any], Any]) -> Response:
        return self.get_paginated_response(render(self.paginate_queryset(things)))


def no_content() -> Response:
    return Response(status=204)


@csrf_exempt
def no_such_call(request: HttpRequest) -> JsonResponse:
    """Also for a missing last slash: a redirect would turn an upload into a GET that succeeds."""
    detail = "There is no such call. Every address ends with a slash, and /api/v1/docs/ lists them."
    return JsonResponse({"detail": detail, "faults": []}, status=404)


def _valid(serializer: BaseSerializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
