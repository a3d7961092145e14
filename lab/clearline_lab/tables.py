"""One table of plain text, written for a terminal, Markdown or HTML."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

import rich.table
from rich import box
from rich.text import Text


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are aligned left and the figures after them right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column, name in enumerate(self.header):
            table.add_column(Text(name), justify="left" if column < self.labels else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*map(Text, row))
        return table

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
