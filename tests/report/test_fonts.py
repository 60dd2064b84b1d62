"""Characters that the plots' own font lacks."""

from dataclasses import replace

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import fontManager
from report.handmade import queue

from mcbound.cli.printer import write_plot
from mcbound.report.plots import report_figure

RARE = "\N{CJK UNIFIED IDEOGRAPH-2B81D}"


def font_with(character, path):
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "rare"])
    builder.setupCharacterMap({ord(character): "rare"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in (".notdef", "rare")})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "rare": (500, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_a_font_is_found_or_else_missed_aloud(tmp_path, monkeypatch, capsys):
    installed = []
    monkeypatch.setattr("mcbound.report.fonts.findSystemFonts", lambda: installed)
    monkeypatch.setattr(fontManager, "ttflist", [font for font in fontManager.ttflist if "mpl-data" in font.fname])
    report = replace(queue(), name=f"Queue {RARE}", detail=None)
    write_plot(report_figure([report]), tmp_path / "a.svg")
    assert f"warning: no installed font has {RARE} (U+2B81D)" in capsys.readouterr().err

    installed.append(font_with(RARE, tmp_path / "rare.ttf"))
    write_plot(report_figure([report]), tmp_path / "a.svg")
    assert capsys.readouterr().err == ""
    assert 'id="Rare-' in (tmp_path / "a.svg").read_text()
