"""The grammars in a request's body, and those that a session has named."""

import re
from collections.abc import Awaitable, Callable
from email.message import Message
from email.parser import BytesParser
from urllib.parse import unquote

from clearline.errors import ClearlineError
from clearline.grammar.files import decode_grammar
from clearline.grammar.limits import MOST_CHARACTERS, MOST_GRAMMARS, bad
from clearline.grammar.notations import notation_of
from clearline.mrcp.framing import Headers, write_rest
from clearline.mrcp.outcome import Cited

NOT_LOADED, NOT_FETCHED, NOT_DEFINED = "grammar-not-loaded", "grammar-not-fetched", "grammar-not-defined"

Fetch = Callable[[str], Awaitable[tuple[Headers, bytes]]]

_MOST_NAMES = 1000
_LISTS = ("text/uri-list", "text/grammar-ref-list")
_RULES = re.compile("srgs|jsgf|xml")
_LANGUAGE = re.compile(r"(?<=[?;&])language=[^;&]*", re.IGNORECASE)  # which Nuance's clients add


class Grammars:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._named: dict[str, list[str]] = {}

    async def read(self, headers: Headers, body: bytes) -> list[Cited]:
        """In their order of precedence."""
        if not headers.media_type.startswith("multipart/"):
            return await self._read_part(headers, body)
        try:
            parts = list(BytesParser().parsebytes(write_rest(headers, body).lstrip()).walk())
        except RecursionError:
            raise bad("its parts are nested too deeply") from None
        found: list[Cited] = []
        for part in parts:
            if isinstance(content := part.get_payload(decode=True), bytes):
                found += await self._read_part(Headers((k, str(v)) for k, v in part.items()), content)
                _check_count(len(found))
        return found

    def define(self, name: str, grammars: list[Cited]) -> None:
        """With no grammars, forget the name."""
        named = self._named | {name: [one.text for one in grammars]}
        named = {name: texts for name, texts in named.items() if texts}
        size = sum(len(name) + sum(map(len, texts)) for name, texts in named.items())
        if len(named) > _MOST_NAMES or size > MOST_CHARACTERS:
            limits = f"{_MOST_NAMES} grammars and {MOST_CHARACTERS:,} characters"
            raise ClearlineError(NOT_DEFINED, f"a session may define at most {limits}")
        self._named = named

    async def _read_part(self, headers: Headers, body: bytes) -> list[Cited]:
        if headers.media_type not in _LISTS:
            return [Cited(f"session:{name_of(headers) or 'inline'}", _text(headers, body))]
        lines = (line.strip() for line in decode_grammar(body, "the list").splitlines())
        uris = [_bare(line) for line in lines if line and not line.startswith("#")]
        _check_count(len(uris))
        return [Cited(uri, text) for uri in uris for text in await self._texts(uri)]

    async def _texts(self, uri: str) -> list[str]:
        scheme, _, rest = uri.partition(":")
        match scheme.lower():
            case "builtin":
                return [_LANGUAGE.sub("", unquote(uri))]
            case "session" if texts := self._named.get(_bare(rest)):
                return texts
            case "session":
                raise ClearlineError(NOT_LOADED, f"{uri[:80]!r} has not been defined")
            case "http" | "https":
                return [_text(*await self._fetch(uri))]
        raise ClearlineError(NOT_LOADED, f"{uri[:80]!r} is not a builtin:, session: or http(s): URI")


def name_of(headers: Headers) -> str:
    return _bare(headers["Content-Id"])


def _bare(reference: str) -> str:
    """Without its angle brackets, and the weight that may follow them."""
    return reference[1:].partition(">")[0] if reference.startswith("<") else reference


def _check_count(count: int) -> None:
    if count > MOST_GRAMMARS:
        raise bad(f"give at most {MOST_GRAMMARS} grammars")


def _text(headers: Headers, body: bytes) -> str:
    kind = Message()
    kind["Content-Type"] = headers["Content-Type"]
    text = decode_grammar(body, "the grammar", kind.get_content_charset())
    # Anything else would be heard as a list of phrases.
    if not notation_of(text) and headers.media_type not in ("text/plain", ""):
        if _RULES.search(headers.media_type):
            raise bad("it does not begin as SRGS or JSGF does")
        raise ClearlineError(
            NOT_LOADED, f"grammars of the type {headers.media_type[:60]!r} are not supported"
        )
    return text
