"""A data frame as a LaTeX table, in which every name stays text."""

import re
import textwrap
import unicodedata

import pandas as pd

from .tables import as_text, holds_figures

LONGEST_UNWRAPPED = 40
WRAPPED_SHARE = 0.65
"""Of the line, for all columns of longer text together."""

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_MATHEMATICAL = {
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK.split(), strict=True)),
    **dict(
        zip(
            "ΓΔΘΛΞΠΣΦΨΩ",
            ["Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"],
            strict=True,
        )
    ),
    **{"±": "pm", "×": "times", "≥": "geq", "≤": "leq", "≈": "approx", "≠": "neq", "∞": "infty"},
}
_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: rf"$\{name}$" for character, name in _MATHEMATICAL.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # the default font has no such sign, and babel gives it other work
        # After a row's end, LaTeX would take these for an argument.
        "[": "{[}",
        "*": "{*}",
        "µ": r"\textmu{}",
        "−": "$-$",
        "–": r"\textendash{}",
    }
)


def escaped(text: str) -> str:
    printable = "".join(
        character if character.isprintable() else " " for character in unicodedata.normalize("NFC", text)
    )
    # TeX would join two of these into one other sign.
    return re.sub(r"([-',])(?=\1)", r"\1\\kern0pt ", printable.translate(_ESCAPES))


def as_latex(frame: pd.DataFrame) -> bytes:
    """A ``tabular`` for the booktabs package."""
    text, columns, alignment = as_text(frame), [], ""
    long = [name for name in text.columns if any(len(cell) > LONGEST_UNWRAPPED for cell in text[name])]
    for name in text.columns:
        cells = list(text[name])
        if holds_figures(frame[name]):
            alignment += "r"
            heading = _stacked(str(name), max(map(len, cells), default=0))
            columns.append([heading, *(escaped(cell.replace("-", "−")) for cell in cells)])
        else:
            alignment += rf"p{{{WRAPPED_SHARE / len(long):.2f}\linewidth}}" if name in long else "l"
            columns.append([escaped(str(cell)) for cell in (name, *cells)])
    headings, *rows = [" & ".join(cells) + r" \\" for cells in zip(*columns, strict=True)] or [""]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", headings, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]).encode()


def _stacked(heading: str, width: int) -> str:
    """A heading in lines that are little wider than its figures."""
    lines = [escaped(line) for line in textwrap.wrap(heading, max(width, 12), break_long_words=False)]
    return r"\shortstack[r]{" + r" \\ ".join(lines) + "}" if len(lines) > 1 else escaped(heading)
