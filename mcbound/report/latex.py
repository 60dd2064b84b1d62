"""A page as a LaTeX fragment, to be \\input by a document that loads booktabs."""

import re
from collections.abc import Sequence

from mcbound.report.blocks import BLANK, Block, Figure, Heading, Items, Paragraph, Symbol, Table, printable

PREAMBLE = "% Needs \\usepackage{booktabs}.\n"

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_TEXT = {
    **{c: f"$\\{name}$" for c, name in zip("αβγδεζηθικλμνξοπρςστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)},
    **{c: "\\" + c for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[]*`"},  # or \\ and \item would read an option, and ?` a ligature
    **{c: f"${c}$" for c in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"$\sim$",
    '"': r'\texttt{"}',
    "<=": r"$\le$",
    ">=": r"$\ge$",
    "->": r"$\to$",
}
_MATH = {
    "<=": r"\le",
    ">=": r"\ge",
    "~": r"{\sim}",
    "~-": r"{\sim}{-}",
    " to ": r"\mbox{ to }",
    " or more": r"\mbox{ or more}",
    " or less": r"\mbox{ or less}",
    "inf": r"\infty",
    "eta": r"\eta",
    "kappa": r"\kappa",
}


def latex(blocks: Sequence[Block]) -> str:
    """Returns the page as LaTeX."""
    return PREAMBLE + "\n\n".join(_block(block) for block in blocks) + "\n"


def _replace(text: str, table: dict[str, str]) -> str:
    pattern = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    return re.sub(pattern, lambda found: table[found[0]], text)


def _escape(text: str) -> str:
    if text is BLANK:
        return "--"
    if isinstance(text, Figure | Symbol):
        powers = re.sub(r"e(-?\d+)", r" \\times 10^{\1}", _replace(text, _MATH))
        return f"${powers}$"
    return _replace(printable(text), _TEXT)


def _title(text: str) -> str:
    return rf"\medskip\noindent\textbf{{{_escape(text)}}}\par\nopagebreak"


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{_escape(text)}}}"
        case Paragraph(text):
            return rf"\noindent {_escape(text)}"
        case Items(title, items):
            lines = [rf"\item {_escape(item)}" for item in items]
            return "\n".join([_title(title), r"\begin{itemize}", *lines, r"\end{itemize}"])
        case Table(title, header, rows):
            columns = "".join("r" if block.is_numeric(k) else "l" for k in range(len(header)))
            head, *body = (" & ".join(map(_escape, row)) + r" \\" for row in (header, *rows))
            begin = rf"\smallskip\noindent\begin{{tabular}}{{{columns}}}"
            rules = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
            return "\n".join([_title(title), begin, *rules, r"\end{tabular}\smallskip"])
