"""Fonts for the characters of a user's names that a figure's own font lacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.text import Text


@contextmanager
def quiet_matching() -> Iterator[None]:
    """Returns a context in which Matplotlib does not log each family that lacks the exact weight."""
    logger = logging.getLogger("matplotlib.font_manager")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@quiet_matching()
def add_fallbacks(figure: Figure) -> None:
    """Gives each text the installed fonts that it needs, where there are any."""
    for text in _beyond_ascii(figure):
        missing = _missing(text)
        for family in _families() if missing else ():
            if found := _drawn(family, missing):
                text.set_fontfamily([*text.get_fontfamily(), family])
                if not (missing := missing - found):
                    break


def missing_glyphs(figure: Figure) -> str:
    """Returns the figure's characters that its fonts cannot draw, each once."""
    return "".join(sorted({c for text in _beyond_ascii(figure) for c in _missing(text)}))


def _beyond_ascii(figure: Figure) -> list[Text]:
    return [text for text in figure.findobj(Text) if not text.get_text().isascii()]


def _missing(text: Text) -> set[str]:
    characters = {c for c in text.get_text() if c.isprintable()}
    return characters.difference(*(_drawn(family, characters) for family in text.get_fontfamily()))


def _drawn(family: str, characters: set[str]) -> set[str]:
    font = get_font(findfont(FontProperties(family=[family])))
    return {c for c in characters if font.get_char_index(ord(c))}


def _families() -> Iterator[str]:
    """Upright families of about regular weight, in a fixed order."""
    # Matplotlib lists the fonts at its first run only, and would miss one that was installed since.
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # a font that it cannot use
            fontManager.addfont(path)
    names = {font.name for font in fontManager.ttflist if font.style == "normal" and font.weight in range(300, 501)}
    # These map characters to placeholders, or in an encoding of their own.
    return (name for name in sorted(names) if not name.startswith(("Last Resort", ".LastResort", "cm")))
