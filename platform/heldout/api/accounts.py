"""The caller's own account, messages and tokens."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.accounts.messages import messages_mark_read
from heldout.accounts.models import ApiToken, Message, User
from heldout.accounts.services import token_create, user_authenticate
from heldout.api.base import Resource
from heldout.api.serializers import KnownFields, Record
from heldout.common.records import save_valid


class AccountSerializer(Record):
    class Meta:
        model = User
        fields = ["id", "username", "email", "full_name", "affiliation", "orcid", "can_create_challenges"]
        read_only_fields = ["username", "email"]

    email = serializers.CharField(read_only=True)


class TokenSerializer(Record):
    id = serializers.CharField(source="token_key", read_only=True, help_text="Its first characters.")

    class Meta:
        model = ApiToken
        fields = ["id", "name", "created"]


class TokenRequestSerializer(KnownFields):
    name = serializers.CharField()
    password = serializers.CharField(
        trim_whitespace=False, help_text="Yours. A token alone cannot make one that outlives it."
    )


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="It is shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class MessageSerializer(Record):
    class Meta:
        model = Message
        fields = ["id", "sent", "subject", "body", "path", "read"]


class Account(Resource):
    topic = "account"
    permission_classes = [IsAuthenticated]
    serializer_class = AccountSerializer

    def stored(self) -> User:
        self.actor.refresh_from_db()
        return self.actor

    def retrieve(self, request: Request) -> Response:
        """Whose token this is."""
        return self.reply(self.actor)

    def partial_update(self, request: Request) -> Response:
        """Change how reports name you."""
        save_valid(self.edited(self.actor))
        return self.reply(self.actor)


class Messages(ListModelMixin, Resource):
    """What the site and the organizers told you, the latest first."""

    topic = "account"
    permission_classes = [IsAuthenticated]
    serializer_class = MessageSerializer
    queryset = Message.objects.none()

    def get_queryset(self) -> QuerySet[Message]:
        return self.actor.inbox.all()

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def read(self, request: Request, id: int) -> Response:
        """Mark it as read."""
        messages_mark_read(user=self.actor, messages=[self.get_object()])
        return self.reply(self.get_object())


class Tokens(ListModelMixin, DestroyModelMixin, Resource):
    """Your tokens. Deleting one revokes it."""

    topic = "account"
    permission_classes = [IsAuthenticated]
    serializer_class = TokenSerializer
    queryset = ApiToken.objects.none()
    lookup_field, lookup_value_converter = "token_key", "slug"

    def get_queryset(self) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(user=self.actor).order_by("created")

    @extend_schema(request=TokenRequestSerializer, responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token."""
        body = self.body(TokenRequestSerializer)
        user_authenticate(request, username=self.actor.username, password=body["password"])
        record, secret = token_create(user=self.actor, name=body["name"])
        return Response(TokenSerializer(record).data | {"token": secret}, 201)
