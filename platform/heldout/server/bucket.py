"""The file store in S3."""

from datetime import datetime
from typing import Any

from boto3.exceptions import Boto3Error  # type: ignore[import-untyped]
from boto3.s3.transfer import TransferConfig  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
from django.core.files.base import ContentFile, File
from storages.backends.s3 import S3Storage

from heldout.common.storage import store_failures

FAILURES = (Boto3Error, BotoCoreError, ClientError)
PROBE = "heldout-probe"


class Bucket(S3Storage):
    def get_default_settings(self) -> dict[str, Any]:
        return super().get_default_settings() | {
            # By boto3's defaults, a silent store would hold a request for five minutes.
            "client_config": Config(
                connect_timeout=3,
                read_timeout=10,
                retries={"mode": "standard", "total_max_attempts": 2},
                # Many stores other than Amazon's refuse the checksums that boto3 otherwise adds.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
            "transfer_config": TransferConfig(use_threads=False, num_download_attempts=2),
            # With the default of 0, a download of any size stays in memory.
            "max_memory_size": 8 * 2**20,
        }

    def probe(self) -> None:
        """Always the same object: a write that times out may still land, after any attempt to delete it."""
        self.open(self.save(PROBE, ContentFile(b"probe"))).close()

    def _save(self, name: str, content: File) -> str:
        with store_failures(*FAILURES):
            return super()._save(name, content)

    def _open(self, name: str, mode: str = "rb") -> File:
        with store_failures(*FAILURES):
            file = super()._open(name, mode)
            # Download now, so that a failure cannot come in the middle of a reply.
            file.seek(0)
            return file

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with store_failures(*FAILURES):
            return super().listdir(name)

    def get_modified_time(self, name: str) -> datetime:
        with store_failures(*FAILURES):
            try:
                return super().get_modified_time(name)
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                    raise FileNotFoundError(name) from error
                raise

    def size(self, name: str) -> int:
        with store_failures(*FAILURES):
            return super().size(name)

    def delete(self, name: str) -> None:
        with store_failures(*FAILURES):
            super().delete(name)
