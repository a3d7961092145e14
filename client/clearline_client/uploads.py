"""Recognising whole files over REST."""

import asyncio
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

import httpx
from pydantic import BaseModel, ValidationError

from clearline.addresses import RECOGNIZE_PATH
from clearline.audio.files import read_bytes
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Failure, Problem, Transcript
from clearline_client.endpoint import Endpoint, chosen, split_long

File = Path | str | tuple[str, bytes]
_Part = tuple[str, bytes]
_Loaded = _Part | Failure

# Well inside a server's default limits on one request.
_MOST_FILES, _MOST_BYTES = 500, 16 << 20
_ANSWER_SECONDS = 600
_BUSY_WAITS = (1, 2, 4, 8)  # seconds; none is shorter than the server's Retry-After


class _Reply(BaseModel):
    results: list[Transcript | Failure]


async def recognize(
    endpoint: Endpoint, files: Iterable[File], options: Options
) -> list[Transcript | Failure]:
    results: list[Transcript | Failure] = []
    timeout = httpx.Timeout(_ANSWER_SECONDS, connect=endpoint.timeout)
    # Plain HTTP has nothing to verify, and loading the certificates would cost more than a short file.
    async with httpx.AsyncClient(timeout=timeout, verify=endpoint.tls or False, trust_env=False) as http:
        uploader = _Uploader(http, endpoint, options)
        for batch in _batches(map(_load, files)):
            parts = [part for part in batch if not isinstance(part, Failure)]
            answers = iter(await uploader.recognize(parts) if parts else ())
            results += [
                part if isinstance(part, Failure) else next(answers).model_copy(update={"file": part[0]})
                for part in batch
            ]
    return results


class _Uploader:
    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint, options: Options) -> None:
        self._http, self._endpoint, self._options = http, endpoint, options
        self._answered = False

    async def recognize(self, parts: list[_Part]) -> list[Transcript | Failure]:
        """A failed request raises only while there are no results that raising would lose."""
        try:
            return await self._recognize(parts)
        except ClearlineError as error:
            if not self._answered:
                raise
            return [_failure(name, error) for name, _ in parts]

    async def _recognize(self, parts: list[_Part]) -> list[Transcript | Failure]:
        response = await self._post(parts)
        for seconds in _BUSY_WAITS:
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            await asyncio.sleep(seconds)
            response = await self._post(parts)
        try:
            results = _Reply.model_validate_json(response.content).results
        except ValidationError:
            results = []
        if len(results) == len(parts):
            self._answered = True
            return results
        refusal = self._endpoint.refusal(response.status_code, response.content)
        if response.status_code != httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            raise refusal
        # This server's limits may be below ours, so only a file that is refused alone is to blame.
        if half := len(parts) // 2:
            return await self.recognize(parts[:half]) + await self.recognize(parts[half:])
        return [_failure(parts[0][0], refusal)]

    async def _post(self, parts: list[_Part]) -> httpx.Response:
        endpoint = self._endpoint
        form = [
            ("file", (PurePath(name).name.encode(errors="replace").decode() or "audio", data))
            for name, data in parts
        ]
        query, long = split_long(chosen(self._options))
        try:
            return await self._http.post(
                endpoint.http + RECOGNIZE_PATH,
                params=query,
                data=long,
                files=form,
                headers=endpoint.headers,
            )
        except httpx.HTTPError as error:
            raise endpoint.unreachable(error) from None


def _failure(name: str, error: ClearlineError) -> Failure:
    return Failure(file=name, error=Problem(code=error.code, message=error.message))


def _load(file: File) -> _Loaded:
    if isinstance(file, tuple):
        return file
    try:
        return str(file), read_bytes(Path(file))
    except ClearlineError as error:
        return _failure(str(file), error)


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
