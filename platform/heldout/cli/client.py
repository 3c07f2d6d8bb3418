"""A remote site's API, and the tokens that `heldout login` keeps."""

import json
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import click
import platformdirs
import requests

from heldout.cli.offline import printable
from heldout_scoring.errors import InvalidInput

# To connect, and to wait for a reply: a large file is read before it is answered.
TIMEOUTS = (30, 600)
PAGE_SIZE = 1000


class Refused(InvalidInput):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(*map(printable, detail.split("\n")))
        self.status = status


class Site:
    def __init__(self, url: str, token: str | None) -> None:
        if token and not (token.isascii() and token.isalnum()):
            raise InvalidInput("A token is made of letters and digits. Copy it again.")
        self.url = url
        self._token = token
        self._session = requests.Session()
        # Not a plain header, which a ~/.netrc would replace.
        self._session.auth = self._sign

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._call("GET", path, params=query))

    def pages(self, path: str, **query: Any) -> Any:
        """The first page, with the results of all. It follows no link, so the token stays with this site."""
        first = page = self.get(path, page_size=PAGE_SIZE, **query)
        for number in count(2):
            if not page["next"]:
                break
            page = self.get(path, page_size=PAGE_SIZE, page=number, **query)
            first["results"] += page["results"]
        return first | {"next": None}

    def upload(self, path: str, file: Path, **fields: str) -> tuple[Any, bool]:
        """The reply, and whether it is of something new."""
        files = {"file": (click.format_filename(file.name), file.read_bytes())}
        reply = self._call("POST", path, files=files, data=fields)
        return self._json(reply), reply.status_code == 201

    def save(self, path: str, target: Path) -> None:
        """A download that breaks off leaves no file."""
        with self._call("GET", path, stream=True) as reply, TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder, "download")
            with partial.open("wb") as file:
                file.writelines(reply.iter_content(2**20))
            partial.replace(target)

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _call(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            reply = self._session.request(
                method, f"{self.url}/api/v1/{path}/", timeout=TIMEOUTS, allow_redirects=False, **options
            )
        except requests.exceptions.SSLError as error:
            raise click.ClickException(f"{self.url} has no valid certificate.") from error
        except requests.RequestException as error:
            raise click.ClickException(f"{self.url} does not answer. Check the address.") from error
        status = reply.status_code
        if reply.is_redirect:
            raise InvalidInput(
                f"{self.url} has moved to {printable(reply.headers['Location'])}. Change --url."
            )
        if status == 401:
            raise Refused(status, f"{self.url} needs a valid token. Run: heldout login --url {self.url}")
        if status >= 500:
            raise click.ClickException(f"{self.url} has a fault of its own (HTTP {status}). Try again later.")
        if status >= 400:
            raise Refused(status, str(self._json(reply).get("detail", f"HTTP {status}")))
        return reply

    def _json(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except requests.JSONDecodeError as error:
            raise InvalidInput(
                f"{self.url} does not answer as a Heldout site (HTTP {reply.status_code})."
            ) from error


def site_address(url: str) -> str:
    """The scheme, host and port of the address of any of a site's pages."""
    try:
        parts = urlsplit(url.strip())
        valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        )
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInput("Give the site's address in full, as in https://challenges.example.org.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def site_for(url: str | None, token: str | None) -> Site:
    """With no address, the one site that is logged in to. A given token goes only to a given address."""
    tokens = stored_tokens()
    if not url and (token or len(tokens) != 1):
        raise InvalidInput("Name the site with --url or HELDOUT_URL.")
    address = site_address(url or next(iter(tokens)))
    return Site(address, token or tokens.get(address))


def token_file() -> Path:
    return platformdirs.user_config_path("heldout") / "tokens.json"


def stored_tokens() -> dict[str, str]:
    """By site."""
    path = token_file()
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"{path} is damaged. Delete it, and log in again.") from error


def token_store(site: Site, token: str) -> None:
    path = token_file()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    tokens = stored_tokens() | {site.url: token}
    # A temporary file has mode 600 from the start.
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(tokens, file, indent=2)
    Path(file.name).replace(path)
