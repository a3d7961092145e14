"""One table of plain text, written for a terminal, Markdown or HTML."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are aligned left and the figures after them right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]

        def line(row: Sequence[str]) -> str:
            cells = enumerate(zip(row, widths, strict=True))
            return "  ".join(c.ljust(width) if i < self.labels else c.rjust(width) for i, (c, width) in cells)

        return "\n".join(map(line, (self.header, ["-" * width for width in widths], *self.rows)))

    def markdown(self) -> str:
        rule = ["---" if column < self.labels else "---:" for column in range(len(self.header))]
        header, *rows = ([re.sub(r"[\\|<*`[]", r"\\\g<0>", c) for c in r] for r in (self.header, *self.rows))
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            kinds = ["label"] * self.labels + ["figure"] * (len(row) - self.labels)
            cells = (f'<{tag} class="{k}">{html.escape(c)}</{tag}>' for k, c in zip(kinds, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>\n{body}\n</tbody></table>"
