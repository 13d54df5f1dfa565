import re
import shutil
import subprocess

import pandas as pd
import pytest

from fedroute.report.latex import as_latex

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="TeX or pdftotext is not installed"
)
VERBATIM = [
    r"\input{absent} & 5% $a$ #2 <<|>>",
    "[1pt]",
    "*x",
    " [a]",
    'a "b"',
    "a--b---c",
    "!`?` ,,",
    r"\\ }{",
    "αβ≈2",
]
ALTERED = [
    "a_1 ~ ^^M ^^5c",
    "Δt Ω μ µ m² ° × ≥ − – …",
    "é ß ø č e\u0301",
    "a\tb\0c\x7f\x1b\f\n\nd",
    "a\u200bb\u2009c\u202e",
]


def typeset(frame, folder):
    """The page's text, and TeX's log."""
    (folder / "table.tex").write_bytes(as_latex(frame))
    (folder / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\noindent\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return subprocess.check_output(
        ["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True
    ), done.stdout


def test_latex_finds_no_command():
    table = as_latex(pd.DataFrame({"Router": [r"[x] \input{a_b} & 5% $"], "h": [2.0], "h ±": [0.5]})).decode()
    assert r"{[}x] \textbackslash{}input\{a\_b\} \& 5\% \$ & 2.00 $\pm$ 0.50 \\" in table
    assert table.startswith(r"\begin{tabular}{lr}")


@needs_tex
def test_tex_prints_hostile_names_as_they_are(tmp_path):
    names = VERBATIM + ALTERED
    text, _ = typeset(pd.DataFrame({"[x] $": names, r"* \par a long [heading] 5%": -1.5}), tmp_path)
    rows = [row.replace(" ", "") for row in re.findall(r"^(.*)−1\.5$", text, re.MULTILINE)]
    assert len(rows) == len(names)
    assert rows[: len(VERBATIM)] == [name.replace(" ", "") for name in VERBATIM]


@needs_tex
def test_sentences_wrap_to_fit_the_page(tmp_path):
    sentence = "Better in 0 of 8 comparisons, and worse in 7. " * 3
    _, log = typeset(pd.DataFrame({"Claim": [sentence], "Verdict": "met", "Evidence": sentence}), tmp_path)
    assert "Overfull" not in log
