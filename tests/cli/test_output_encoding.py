"""Output that is redirected where the locale's code page is narrow, as on Windows."""

import io
import shutil
import sys
from pathlib import Path

import pytest

from workbench.cli import main

GREEK = Path(__file__).parents[1] / "fixtures" / "files" / "greek-labels.csv"


class Terminal(io.BytesIO):
    def isatty(self):
        return True


@pytest.fixture
def printed(cli, monkeypatch):
    shutil.copy(GREEK, "greek.csv")
    assert cli("fit greek.csv --out m.wb --set n_rounds=1").status == 0

    def run(line, target=io.BytesIO):
        stream = io.TextIOWrapper(target(), encoding="cp1252")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            assert main(line.split()) == 0
        return stream.buffer.getvalue()

    return run


def test_redirected_labels_come_back_as_utf8(printed):
    rows = printed("predict m.wb greek.csv").decode().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == ["α", "β"] * 7


def test_a_narrow_terminal_gets_escapes(printed):
    assert b"2,\\u03b1" in printed("predict m.wb greek.csv", Terminal)
