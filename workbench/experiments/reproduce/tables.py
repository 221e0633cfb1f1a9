"""A table of text, written as Markdown or LaTeX. No name in it is ever read as markup."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench._atomic import replacing
from workbench._display import latex, one_line


class Best(str):
    """A cell that is set in bold."""


@dataclass(frozen=True)
class Table:
    """A table of text, which can be written as Markdown or LaTeX.

    Parameters
    ----------
    caption : str
        What the table shows.
    header : sequence of str
        The columns' names.
    rows : sequence of sequences of str
        The cells, row by row.
    n_labels : int, default 1
        How many leading columns hold names. The others hold numbers, and are set on the right.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_labels: int = 1

    def markdown(self) -> str:
        """The table in Markdown.

        Returns
        -------
        str
            The caption, and then the table.
        """
        header, *rows = self._cells(_markdown, "**{}**")
        rule = ["---"] * self.n_labels + ["---:"] * (len(header) - self.n_labels)
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([_markdown(self.caption), "", *lines, ""])

    def latex(self) -> str:
        """A table that needs the booktabs package.

        Returns
        -------
        str
            A `table*` environment.
        """
        header, *rows = (" & ".join(row) + r" \\" for row in self._cells(latex, r"\textbf{{{}}}"))
        columns = "l" * self.n_labels + "r" * (len(self.header) - self.n_labels)
        opening = [r"\begin{table*}", r"\centering\scriptsize\setlength{\tabcolsep}{3pt}"]
        opening += [rf"\caption{{{latex(self.caption)}}}", rf"\begin{{tabular}}{{{columns}}}"]
        body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table*}", ""])

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [bold.format(escape(cell)) if isinstance(cell, Best) else escape(cell) for cell in row]
            for row in (self.header, *self.rows)
        ]


def write_tables(tables: Mapping[str, Table], folder: Path) -> list[Path]:
    """Write NAME.md and NAME.tex for each table."""
    paths = []
    for name, table in tables.items():
        folder.mkdir(parents=True, exist_ok=True)
        for suffix, text in (("md", table.markdown()), ("tex", table.latex())):
            paths.append(folder / f"{name}.{suffix}")
            with replacing(paths[-1]) as file:
                file.write(text.encode())
    return paths


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", one_line(text))
