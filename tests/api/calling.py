from rest_framework.test import APIClient

from heldout.accounts.services import token_create


def token_of(user):
    return token_create(user=user, name="test")[1]


def client_of(user=None):
    """Sends JSON unless a call asks for `format="multipart"`."""
    client = APIClient(headers={"Authorization": f"Bearer {token_of(user)}"} if user else None)
    client.default_format = "json"
    return client


def address(thing):
    return f"/api/v1{thing.get_absolute_url()}"


def send_file(client, url, file, **fields):
    return client.post(url, {"file": file, **fields}, format="multipart")


def ok(reply, status=200):
    assert reply.status_code == status, reply.getvalue()
    return reply.json() if reply.get("Content-Type") == "application/json" else reply.getvalue()
