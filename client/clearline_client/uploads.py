"""Recognising whole files over REST."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

import httpx
from pydantic import BaseModel, ValidationError

from clearline.addresses import RECOGNIZE_PATH
from clearline.audio.files import read_bytes
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Failure, Problem, Transcript
from clearline_client.endpoint import Endpoint, chosen

File = Path | str | tuple[str, bytes]
_Loaded = tuple[str, bytes] | Failure

# Well inside a server's default limits on one request.
_MOST_FILES, _MOST_BYTES = 500, 16 << 20
_ANSWER_SECONDS = 600


class _Reply(BaseModel):
    results: list[Transcript | Failure]


async def recognize(
    endpoint: Endpoint, files: Iterable[File], options: Options
) -> list[Transcript | Failure]:
    results: list[Transcript | Failure] = []
    timeout = httpx.Timeout(_ANSWER_SECONDS, connect=endpoint.timeout)
    # Plain HTTP has nothing to verify, and loading the certificates would cost more than a short file.
    async with httpx.AsyncClient(timeout=timeout, verify=endpoint.tls or False, trust_env=False) as http:
        for batch in _batches(map(_load, files)):
            parts = [part for part in batch if not isinstance(part, Failure)]
            answers = iter(await _post(http, endpoint, parts, options) if parts else ())
            results += [
                part if isinstance(part, Failure) else next(answers).model_copy(update={"file": part[0]})
                for part in batch
            ]
    return results


async def _post(
    http: httpx.AsyncClient, endpoint: Endpoint, parts: list[tuple[str, bytes]], options: Options
) -> list[Transcript | Failure]:
    form = [
        ("file", (PurePath(name).name.encode(errors="replace").decode() or "audio", data))
        for name, data in parts
    ]
    try:
        response = await http.post(
            endpoint.http + RECOGNIZE_PATH, params=chosen(options), files=form, headers=endpoint.headers
        )
    except httpx.HTTPError as error:
        raise endpoint.unreachable(error) from None
    try:
        results = _Reply.model_validate_json(response.content).results
    except ValidationError:
        results = []
    if len(results) != len(parts):
        raise endpoint.refusal(response.status_code, response.content)
    return results


def _load(file: File) -> _Loaded:
    if isinstance(file, tuple):
        return file
    try:
        return str(file), read_bytes(Path(file))
    except ClearlineError as error:
        return Failure(file=str(file), error=Problem(code=error.code, message=error.message))


def _batches(files: Iterable[_Loaded]) -> Iterator[list[_Loaded]]:
    batch: list[_Loaded] = []
    total = 0
    for file in files:
        size = 0 if isinstance(file, Failure) else len(file[1])
        if batch and (len(batch) == _MOST_FILES or total + size > _MOST_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += size
    yield batch
