from io import BytesIO
from typing import IO

from django.core.files.storage import default_storage
from django.http import FileResponse
from django.utils.cache import add_never_cache_headers

BINARY = "application/octet-stream"


def download(content: bytes | str | IO[bytes], name: str, content_type: str = BINARY) -> FileResponse:
    """`content` is the bytes, an open file or a name in the file store. No browser will show or run it."""
    if isinstance(content, str):
        content = default_storage.open(content)
    file = BytesIO(content) if isinstance(content, bytes) else content
    name = "".join(character if character.isprintable() else " " for character in name)
    response = FileResponse(file, as_attachment=True, filename=name, content_type=content_type)
    add_never_cache_headers(response)
    return response
