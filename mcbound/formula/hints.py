"""Remedies for a formula that is written as another language, or a typeset page, would have it."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise

_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)"
_END = r"-?\w+(?:\.\d+)?(?:\s*[-+*/^]\s*\w+)*"
_RANGE = re.compile(rf"\s*[(\[]?\s*({_END})\s*(?:\.{{2,3}}|\N{{HORIZONTAL ELLIPSIS}}|:|\sto\s)\s*({_END})\s*[)\]]?\s*")
_SUPERSCRIPT = re.compile("[\u00b2\u00b3\u00b9\u2070-\u207f]+")
_IF = "write `A if C else B`"

_PHRASES = {
    r"[1-9]\d{0,2}(?:[,\s'\u2019]\d{3})+(?!\d)": "write a number with no separators, as in 1000, and a list as [a, b]",
    r"(?<![\w.])\d+,\d+": "decimals take a point, as in 0.5, and a list takes brackets, as in [a, b]",
    r"\b(?:np|numpy|math|scipy)\.": "write the function's name alone, as in exp(x)",
    r"^\s*\([^()]*,": "a list or a range takes square brackets, as in [a, b]",
    r"^[^()]*\bfor\b": 'put quotes round a list with a loop, as in "[2^k for k in range(5)]"',
    r"^\s*(?:\.{3}|\N{HORIZONTAL ELLIPSIS})\s*$": "write a range as [a, b], or list its values by range(a, b + 1)",
    r"^\s*\w+:\w+:\w+\s*$": "write range(start, stop, step), which ends before stop",
    r"^\s*[\d.]+\s*;?\s+[\d.]": "put commas between the entries of a list, as in [a, b]",
    r"\.[*/^]": "write the operator without the dot",
    r"%%|\bmod\b": "the remainder is a % b",
    r"\bthen\b|\belif\b|^\s*if\b": _IF,
    r"=>": "write >=",
    r"=<": "write <=",
    r"<>|~=": "write !=",
    r"^\s*\w+(?:\([\w, ]*\))?\s*=(?!=)": "write only the right-hand side, or compare with ==",
    r"\b(?:exp|log|ln|sqrt|abs|sin|cos)\s+\w": "put a function's argument in brackets, as in exp(x)",
    r"\d\s*[xX]\s*10\b": "write a power of ten as in 2e-3, or 2*10^-3",
}
"""Each counts where the parser stops inside it."""

_SYMBOLS = {
    ("=",): "compare with ==",
    ("!",): "write factorial(x), or `not`",
    ("&", "&&", "\N{LOGICAL AND}"): "write `and`",
    ("||", "\N{LOGICAL OR}"): "write `or`",
    ("|",): "write abs(x), or `or`",
    ("//",): "write floor(a / b), or start a comment with #",
    ("#",): "put a space before the # of a comment",
    (";",): "remove it; each key takes a line of its own",
    ("?",): _IF,
    ("@",): "write dot(A, b)",
    (".",): "a formula has no attributes and is never run as code",
    (",",): "decimals take a point, as in 0.5, and a list takes brackets, as in [a, b]",
    (":",): "write a list as [a, b], or put a key on a line of its own",
    tuple("\\${}"): "a formula is plain text, not LaTeX: write a/b, exp(-x) and x^(n + 1)",
    tuple(
        "\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb`\"'"
    ): 'remove the quotes, or put straight ones ("...") round it all',
    tuple("\u2010\u2011\u2012\u2013\u2014\u2212"): "write the plain hyphen -",
    tuple("\u00d7\u00b7\u2217\u2219\u22c5"): "write *",
    tuple("\u00f7\u2044\u2215"): "write /",
    tuple("\u2264\u2a7d"): "write <=",
    tuple("\u2265\u2a7e"): "write >=",
    ("\N{NOT EQUAL TO}",): "write !=",
    ("\N{INFINITY}",): "write inf",
    ("\N{SQUARE ROOT}",): "write sqrt(x)",
}

_NAMES = {
    ("infinity", "infty", "oo"): "write inf",
    ("true",): "write 1",
    ("false",): "write 0",
    ("null", "none", "na", "nan"): "give a value, or leave the key out",
    ("ln",): "did you mean `log`?",
    ("log2",): "write log(x)/log(2)",
    ("log10", "lg"): "write log(x)/log(10)",
    ("pnorm", "normcdf", "ndtr"): "did you mean `Phi`?",
    ("expit", "sigmoid", "plogis", "inv_logit"): "did you mean `logistic`?",
    ("logit", "qlogis"): "write log(p/(1 - p))",
    ("erfc",): "write 2*Phi(-sqrt(2)*x)",
    ("det",): "write exp(logdet(A))",
    ("inv", "inverse"): "write solve(A, b) for the inverse of A times b",
    ("expm1",): "write exp(x) - 1",
    ("pow", "power"): "write a^b",
    ("mod",): "write a % b",
    ("tan",): "write sin(x)/cos(x)",
    ("sinh",): "write (exp(x) - exp(-x))/2",
    ("cosh",): "write (exp(x) + exp(-x))/2",
    ("round",): "write floor(x + 1/2)",
    ("sign", "sgn"): "write (x > 0) - (x < 0)",
    ("mean",): "write sum(y)/len(y)",
    ("ifelse", "where", "iif"): _IF,
    ("choose", "comb", "nchoosek"): "did you mean `binomial`?",
    ("gammaln", "loggamma"): "did you mean `lgamma`?",
    ("product",): "did you mean `prod`?",
    ("length",): "did you mean `len`?",
    ("dnorm", "normal", "normpdf"): "write the density out, as in exp(-(x - m)^2/(2*s^2))",
}


def syntax_hint(text: str, start: int, token: str) -> str | None:
    """Return the remedy for a formula that cannot go on at this token, if the slip is a known one."""
    if len(text) < 200 and (ends := _RANGE.fullmatch(text)):
        return f"write a range as [{ends[1]}, {ends[2]}]; to list each value, write range({ends[1]}, {ends[2]} + 1)"
    low, high = max(start - 40, 0), start + 40
    for percent in re.compile(rf"({_NUMBER})\s*%(?!\s*[\w(%])\s*").finditer(text, low, high):
        if percent.end() == start:
            return f"write {percent[1]}% as {Decimal(percent[1]) / 100:f}"
    for pattern, hint in _PHRASES.items():
        if any(found.start() <= start < found.end() for found in re.compile(pattern).finditer(text, low, high)):
            return hint
    if symbol := next((hint for symbols, hint in _SYMBOLS.items() if token in symbols), None):
        return symbol
    if not token.isprintable():
        return f"delete this invisible character, U+{ord(token[0]):04X}"
    return _plain_form(word[0] if (word := _SUPERSCRIPT.match(text, start)) else token)


def name_hint(name: str, known: Collection[str]) -> str | None:
    """Return the remedy for an unknown name, if there is a better one than to list the known names."""
    if plain := _plain_form(name):
        return plain
    if hint := next((hint for names, hint in _NAMES.items() if name.lower() in names), None):
        return hint
    if len(name) == 1 and (letter := unicodedata.name(name, "")).startswith("GREEK"):
        name = letter.split()[-1]
    folded = {word.lower(): word for word in known}
    if name.lower() in folded:
        return f"did you mean `{folded[name.lower()]}`?"
    close = "".join(f"did you mean `{folded[word]}`?" for word in difflib.get_close_matches(name.lower(), folded, 1))
    for k in range(1, min(len(name), 40)):
        if name[:k] in known and name[k:] in known:
            return f"a product needs a *, as in {name[:k]}*{name[k:]}" + f"; or {close}" * (
                len(name) > 2 and close > ""
            )
    return close or None


def _plain_form(text: str) -> str | None:
    """For superscripts, fractions and full-width characters."""

    def power(found: re.Match[str]) -> str:
        return f"^{found[0]}" if len(found[0]) == 1 or found[0].isdigit() else f"^({found[0]})"

    plain = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(power, text)).translate({0x2044: "/", 0x2212: "-"})
    return f"write {plain}" if plain != text and plain.isascii() else None


def split_number(items: Sequence[str], tight: Sequence[bool]) -> tuple[int, str] | None:
    """Return the index and the message for a number that a list's comma seems to cut in two, as in [1,000].

    `tight` says of each comma whether it has no space beside it. A list that has none anywhere, such as
    [10,100], is read as it stands unless an entry starts with a needless 0.
    """
    mixed = not all(tight)
    in_pairs = mixed and len(items) % 2 == 0 and all(tight[::2]) and not any(tight[1::2])
    decimals = in_pairs and not set(items) <= {"0", "1"} and all(item.lstrip("-").isdigit() for item in items)
    for k, (left, right) in enumerate(pairwise(items)):
        if not (tight[k] and re.fullmatch(r"-?[0-9]+", left) and (digits := re.fullmatch(r"([0-9]+)(\.\d*)?", right))):
            continue
        thousands = len(digits[1]) == 3 and re.fullmatch(r"-?[1-9]\d{0,2}", left)
        if re.match(r"0\d", right) or decimals or (thousands and mixed):
            number = f"{left}{right}" if thousands else f"{left}.{right}"
            remedy = f"if it is one, write {number}, and if two, put a space after the comma"
            return k, f"{left},{right} could be one number or two; {remedy}"
    return None
