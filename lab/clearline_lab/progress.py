"""A progress bar on standard error, shown only on a terminal."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import track


def with_progress[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    console = Console(stderr=True)
    yield from track(
        items, description, total, console=console, transient=True, disable=not console.is_terminal
    )
