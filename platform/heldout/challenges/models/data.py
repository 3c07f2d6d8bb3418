from django.core.validators import RegexValidator, URLValidator
from django.db import models
from django.db.models import Q

from heldout.challenges.models.task import Task
from heldout.common.storage import owns_files


@owns_files(lambda data_file: [data_file.file] if data_file.file else [])
class DataFile(models.Model):
    """Data that teams get. Baselines are fitted on the stored files alone, never on a link."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="data_files")
    name = models.CharField(
        max_length=200,
        validators=[RegexValidator(r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*\Z", "Use a plain file name.")],
    )
    role = models.SlugField(blank=True, help_text="What a baseline takes it for, such as mrna or target.")
    description = models.CharField(max_length=500, blank=True)
    round = models.SlugField(
        blank=True, db_index=False, help_text="If given, it is held back until a phase of this round opens."
    )
    # Either a name in the file store, or the address of data that is kept elsewhere.
    file = models.CharField(max_length=100, blank=True, editable=False)
    url = models.CharField(
        "link",
        max_length=2000,
        blank=True,
        validators=[URLValidator(["https", "http", "ftp"], message="Give the whole address, from https://.")],
        help_text="Where data that is kept elsewhere can be downloaded. The site never fetches it.",
    )
    size = models.PositiveBigIntegerField("size in bytes", null=True, blank=True)
    sha256 = models.CharField(
        "SHA-256 checksum",
        max_length=64,
        blank=True,
        validators=[RegexValidator(r"^[0-9a-fA-F]{64}\Z", "Give the 64 characters that sha256sum prints.")],
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["task", "name"], name="one_file_per_name"),
            models.UniqueConstraint(
                fields=["task", "round", "role"],
                condition=~Q(role=""),
                name="one_file_per_role",
                violation_error_message="Another file of this task has that role.",
            ),
        ]

    def __str__(self) -> str:
        return self.name
