from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations
from django.db.models import F, Q


def fill(apps: Apps, schema_editor: object) -> None:
    """What 0.1 kept only in the audit log, or not at all."""
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    events = apps.get_model("challenges", "AuditEvent").objects
    for event in events.filter(action="organizer removed"):
        event.challenge.former_organizers.add(*users.filter(username=event.detail))

    invitations = apps.get_model("challenges", "Invitation").objects
    invitations.filter(team=None).update(from_organizers=True)
    # In 0.1, any account could claim an invitation to an address, or a bare link.
    invitations.exclude(email="").filter(Q(user=None) | Q(email__iexact=F("user__email"))).update(
        personal=True
    )
    for invitation in invitations.filter(email="", team=None):
        sent = events.filter(challenge=invitation.challenge, action="invitation sent")
        if invitation.user and sent.filter(detail=invitation.user.username).exists():
            invitations.filter(pk=invitation.pk).update(personal=True)

    # These people were never told that the organizers would see their address.
    apps.get_model("challenges", "Registration").objects.update(shares_address=False)


class Migration(migrations.Migration):
    dependencies = [("challenges", "0008_people")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
