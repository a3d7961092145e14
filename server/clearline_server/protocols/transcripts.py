"""Finals for protocols that have a transcript and a confidence, but no way to say "ask again"."""

import re
from typing import Any

from pydantic import BaseModel, Field

from clearline.results import Alternative, Final

UNCLEAR = "[unclear]"


class Wording(BaseModel):
    numerals: bool = False
    unclear: str = Field("", max_length=100, description="The transcript of a rejected answer")

    def transcript(self, final: Final) -> str:
        """A rejected guess never leaves the server, since these clients act on any text."""
        if final.status == "match":
            return self.written(final)
        return self.unclear if final.status == "no-match" else ""

    def written(self, answer: Final | Alternative) -> str:
        value = answer.value
        return value if self.numerals and isinstance(value, str) and re.search(r"\d", value) else answer.text

    def runners_up(self, final: Final) -> list[dict[str, Any]]:
        others = final.alternatives if final.status == "match" else []
        return [{"transcript": self.written(other), "confidence": other.confidence} for other in others]


def verdict(final: Final) -> dict[str, Any]:
    """What these protocols have no field for. It rides beside theirs, as `clearline`."""
    return final.model_dump(include={"status", "value", "grammar", "confidence", "mode", "reason"})
