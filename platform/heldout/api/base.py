"""How views find what an address names, read a body and send a file."""

from collections.abc import Callable, Collection
from functools import cached_property
from io import BytesIO
from typing import IO, Any, TypeVar, cast

from django.core.files.storage import default_storage
from django.db.models import Model
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from rest_framework.exceptions import NotAuthenticated
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from heldout.accounts.models import User, Viewer
from heldout.api.schema import BINARY
from heldout.challenges.models import Challenge, Task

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
        return cast(Viewer, self.request.user)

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
        if self._open:
            tasks = Task.objects.visible_to(self.viewer).filter(challenge__slug=self.kwargs["challenge"])
        else:
            tasks = Task.objects.filter(challenge=self.challenge)
        return get_object_or_404(tasks.select_related("challenge", "evaluation"), slug=self.kwargs["task"])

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


def download(content: bytes | IO[bytes], name: str, content_type: str = BINARY) -> FileResponse:
    file = BytesIO(content) if isinstance(content, bytes) else content
    printable = "".join(character if character.isprintable() else "_" for character in name)
    return FileResponse(file, as_attachment=True, filename=printable, content_type=content_type)


def stored_download(stored_name: str, name: str) -> FileResponse:
    return download(default_storage.open(stored_name), name)


def _valid(serializer: BaseSerializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
