import io
import shutil
from pathlib import Path

import pytest

from geoml_cli.runs.files import Numeral, write_csv, write_rows
from geoml_cli.runs.folder import RunFolder
from tests.support import ROOT

STORED = ROOT / "tests/stored_runs/format_1"


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "runs/stored"))


def test_any_text_reads_back_unchanged(tmp_path):
    cells = ["a\rb", "a\r\nb", "\r", "\tx", "'", "''=", "-1", '"', ",", "无"]
    write_csv(tmp_path / "any.csv", ["=x"], [[cells]])
    assert RunFolder(tmp_path).frame("any.csv", ["=x"]).to_dict("list") == {"=x": cells}


def test_git_changing_line_ends_is_not_damage(stored, geoml):
    for path in stored.rglob("*.csv"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert geoml("diff", stored, STORED).code == 0


def test_a_terminal_gets_rounded_results_but_the_cells_as_typed():
    screen = io.StringIO()
    screen.isatty = lambda: True
    write_rows(screen, ["at", "lower", "note"], [[[Numeral("12345.67")], [0.0408371], ["\x1b"]]])
    assert screen.getvalue() == "at,lower,note\n12345.67,0.04084,\\x1b\n"
