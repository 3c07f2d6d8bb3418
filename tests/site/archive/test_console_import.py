import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse

from harness import factories as f
from heldout.challenges.models import ArchiveImport, Challenge
from tests.site.archive.test_archive import SMALL, zipped
from tests.site.web.helpers import client_of, words

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        (SMALL, "small.zip is imported as Small"),
        (SMALL.replace("gold.tsv", "lost.tsv"), "lost.tsv, which is missing"),
    ],
    ids=["whole", "damaged"],
)
def test_a_worker_imports_an_archive_and_then_forgets_it(spec, outcome, django_capture_on_commit_callbacks):
    client, home = client_of(f.make_user(may_organize=True)), reverse("console:home")

    def send():
        file = ContentFile(zipped(spec).getvalue(), name="small.zip")
        return words(client.post(home, {"import": "", "archive": file}, follow=True))

    assert "Importing small.zip" in send()
    assert "still running" in send()
    stored = ArchiveImport.objects.get().archive
    with django_capture_on_commit_callbacks(execute=True):
        f.work(slow=True)

    assert outcome in words(client.get(home))
    assert Challenge.objects.exists() == (spec == SMALL)
    assert not default_storage.exists(stored)
