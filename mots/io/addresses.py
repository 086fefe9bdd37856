"""URLs of streams. One may hold a password anywhere after its scheme, so only what `Address` shows is ever shown."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import unquote

from mots.errors import MotsError

_SCHEMES = ("rtsp", "rtsps", "http", "https")
# Some cameras take the password as `/user=admin&password=x`, so the path is shown only up to its first such sign.
_URL = re.compile(
    r"(?:[^/?#]*@)?(?P<host>[\w.-]+|\[[\da-fA-F:.]+\])(?P<port>:\d{1,5})?(?:(?P<path>/[^=&;:?#@]*)[^@]*|[?#][^@]*)?"
)
_MAX_NAME_CHARACTERS = 60


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    """For FFmpeg alone."""
    shown: str
    name: str
    """Safe as a file name."""

    def __str__(self) -> str:
        return self.shown


def is_url(text: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", text) is not None


def parse_address(text: str) -> Address:
    scheme, _, rest = text.partition("://")
    if (scheme := scheme.lower()) not in _SCHEMES:
        raise MotsError(f"A URL must start with {', '.join(f'{known}://' for known in _SCHEMES)}, not {scheme}://.")
    if not (parts := _URL.fullmatch(rest)):
        # Where the password ends cannot be told, so nothing is repeated, and nothing is sent to what may be part of it.
        raise MotsError(
            f"The URL is not of the form {scheme}://user:password@host:port/path. "
            "In a password, write / as %2F, ? as %3F and # as %23; after the host, write @ as %40."
        )
    path = parts["path"] or ""
    words = (re.findall(r"[\w-]+", name) for name in (unquote(PurePosixPath(path).stem), parts["host"], "stream"))
    name = "-".join(next(filter(None, words)))[:_MAX_NAME_CHARACTERS]
    return Address(f"{scheme}://{rest}", f"{scheme}://{parts['host']}{parts['port'] or ''}{path}", name)


def masked(path: object) -> str:
    """A path that was not found, without the password that it holds if it is a mistyped URL."""
    text = str(path)
    if re.match(r"[A-Za-z]:[\\/]", text) or not re.search(r":.*[@=]", text):
        return text
    return f"{text.partition(':')[0]}:***"
