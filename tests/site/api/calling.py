from functools import cache

import requests
import schemathesis
from drf_spectacular.generators import SchemaGenerator
from rest_framework.test import APIClient
from schemathesis.core.transport import Response

from heldout.accounts.services import token_create


@cache
def api_schema():
    return schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))


class Client(APIClient):
    """Sends JSON unless told otherwise, and holds every JSON reply to the schema."""

    default_format = "json"

    def request(self, **request):
        reply = super().request(**request)
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        operation = api_schema().find_operation_by_path(method, path)
        if operation and reply.get("Content-Type") == "application/json":
            assert reply.status_code >= 400 or operation.responses.find_by_status_code(reply.status_code)
            sent = requests.Request(method, f"http://testserver{path}").prepare()
            headers = {"content-type": ["application/json"]}
            operation.validate_response(Response(reply.status_code, headers, reply.content, sent, 0, False))
        return reply


def token_of(user):
    return token_create(user=user, name="test")[1]


def client_of(user=None):
    return Client(headers={"Authorization": f"Bearer {token_of(user)}"} if user else None)


def address(thing):
    return f"/api/v1{thing.get_absolute_url()}"


def send_file(client, url, file, **fields):
    return client.post(url, {"file": file, **fields}, format="multipart")


def ok(reply, status=200):
    assert reply.status_code == status, reply.getvalue()
    return reply.json() if reply.get("Content-Type") == "application/json" else reply.getvalue()


def results(reply):
    return ok(reply)["results"]
