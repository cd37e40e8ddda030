import warnings

import pytest
from matplotlib import font_manager

from geoml_cli.config.output_schema import Report
from geoml_cli.report import fonts
from geoml_cli.report.panel import Plot
from geoml_cli.report.render import render
from tests.report.support import texts
from tests.report.test_render import drawn, line


def draw_chinese(tmp_path):
    plot = Plot("", "岩爆 σθ", lambda panel: panel.set_x_names(["强", "弱"]))
    with warnings.catch_warnings():
        # matplotlib warns of each glyph that it lacks.
        warnings.simplefilter("error")
        render([(tmp_path / "a", [plot])], "岩爆 σθ 强弱", False, Report())
    return (tmp_path / "a.svg").read_text("utf-8")


def test_without_a_chinese_font_one_warning_names_it(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(fonts, "_installed", list)
    assert "[5CA9][7206] σθ" in draw_chinese(tmp_path)
    (record,) = caplog.records
    assert (record.name, record.msg.code) == ("geoml", "figures.no_font")
    assert "install Noto Sans CJK SC" in record.getMessage()


def test_a_font_installed_after_matplotlibs_cache_is_used(tmp_path, monkeypatch, caplog):
    if not set(fonts._installed()) & set(fonts.PREFERRED):
        pytest.skip("no Chinese font is installed")
    manager = font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", [f for f in manager.ttflist if "DejaVu" in f.name])
    assert "岩爆 σθ" in draw_chinese(tmp_path)
    assert not [message for message in caplog.messages if "no installed font" in message]


def test_an_absent_font_is_named_and_costs_no_figure(tmp_path, caplog):
    assert "title" in texts(drawn(tmp_path, [line()], font="DejaVu Serf"))
    (record,) = caplog.records
    assert "DejaVu Serf is not installed" in record.getMessage()
    assert "Did you mean 'DejaVu Serif'" in record.getMessage()
