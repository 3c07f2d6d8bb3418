"""Every refusal, in one form."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404
from rest_framework import serializers, views
from rest_framework.response import Response
from rest_framework.settings import api_settings

from heldout.common.errors import Refusal
from heldout_scoring.errors import Fault, InvalidInput, TooLarge

NOT_FOUND = "Not found. It does not exist, or this account may not see it."


class FaultSerializer(serializers.Serializer):
    cause = serializers.CharField()
    remedy = serializers.CharField()
    row = serializers.CharField(allow_null=True)
    column = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)


class ErrorSerializer(serializers.Serializer):
    detail = serializers.CharField(help_text="What is wrong, in words for the user.")
    faults = FaultSerializer(many=True, help_text="For bad input, each problem and its place.")


def error_reply(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case serializers.ValidationError():
            return error_reply(InvalidInput(*_field_faults(error.detail)), context)
        case InvalidInput():
            return _reply(413 if isinstance(error, TooLarge) else 400, str(error), error.faults)
        case Refusal():
            return _reply(error.status, str(error))
        case Http404():
            return _reply(404, NOT_FOUND)
        case SuspiciousOperation():
            status = 413 if isinstance(error, RequestDataTooBig) else 400
            return _reply(status, "The request has too much text, or too many fields or files.")
    if reply := views.exception_handler(error, context):
        reply.data = {"detail": reply.data["detail"], "faults": []}
    return reply


def _reply(status: int, detail: str, faults: list[Fault] | None = None) -> Response:
    return Response(ErrorSerializer({"detail": detail, "faults": faults or []}).data, status)


def _field_faults(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, Mapping):
        for name, inner in detail.items():
            whole = name == api_settings.NON_FIELD_ERRORS_KEY
            yield from _field_faults(inner, field if whole else f"{field}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _field_faults(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)
