"""Collects sections, figures and tables, and writes them."""

import base64
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..outputs import write_together
from . import style
from .latex import as_latex
from .tables import as_csv, as_text, holds_figures

PAGE = "report.html"
MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf", "csv": "text/csv", "tex": "application/x-tex"}


@dataclass
class Section:
    heading: str
    short: str = ""
    blocks: list[dict[str, Any]] = field(default_factory=list)


class Report:
    """Everything given to it is plain text, never markup. A ``name`` becomes a file name."""

    def __init__(self, title: str, lead: str = "") -> None:
        self.title, self.lead = title, lead
        self.looks = style.Looks()
        self._sections = [Section("")]
        self._files: dict[str, bytes] = {}

    def section(self, heading: str, text: str = "", short: str = "") -> None:
        """``short`` replaces the heading in the page's menu."""
        self._sections.append(Section(heading, short))
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        self.add("text", text=text)

    def headlines(self, figures: Mapping[str, str]) -> None:
        """A few large figures, by label."""
        self.add("headlines", figures=dict(figures))

    def facts(self, facts: Mapping[str, object]) -> None:
        self.add("facts", facts=dict(facts))

    def notes(self, notes: list[str]) -> None:
        self.add("notes", notes=notes)

    def table(self, name: str, frame: pd.DataFrame, caption: str = "", folded: bool = False) -> None:
        """A column named ``X ±`` is shown as the interval around column ``X``."""
        text = as_text(frame)
        self.add(
            "table",
            caption=caption,
            folded=folded,
            columns=[(heading, holds_figures(frame[heading])) for heading in text.columns],
            rows=text.to_numpy().tolist(),
            files=self._attach("tables", name, {"csv": as_csv(frame), "tex": as_latex(frame)}),
        )

    def data(self, name: str, frame: pd.DataFrame) -> None:
        """A table too long to show, as CSV only."""
        self._attach("tables", name, {"csv": as_csv(frame)})

    @contextmanager
    def plot(
        self,
        name: str,
        caption: str,
        panels: int = 1,
        columns: int = 0,
        height: float = 3.4,
        folded: bool = False,
    ) -> Iterator[list[Axes]]:
        """Yield styled panels, and add what is drawn on them. ``height`` is a row's, in inches."""
        with style.styled():
            figure, axes = style.panels(panels, columns or panels, height)
            yield axes
            style.finish(figure)
            self.figure(name, figure, caption, folded)

    def figure(self, name: str, figure: Figure, caption: str = "", folded: bool = False) -> None:
        """Add a figure that was drawn elsewhere. A ``folded`` one shows only on request."""
        contents = {}
        for suffix, undated in ("svg", "Date"), ("pdf", "CreationDate"):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, dpi=200, metadata={undated: None})
            figure.set_layout_engine("none")  # laying out takes as long as drawing, and once is enough
            contents[suffix] = buffer.getvalue()
        self.add("figure", caption=caption, folded=folded, files=self._attach("figures", name, contents))

    def add(self, kind: str, **fields: Any) -> None:
        """A block that the template's macro ``kind`` shows."""
        self._sections[-1].blocks.append({"kind": kind, **fields})

    def html(self) -> str:
        environment = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html.jinja").render(
            title=self.title, lead=self.lead, sections=self._sections, version=version("fedroute")
        )

    def write(self, folder: Path | str, beside: Mapping[str, bytes | Path] | None = None) -> Path:
        """Write the page, ``figures/``, ``tables/`` and the files ``beside`` them."""
        write_together(Path(folder), {**self._files, **(beside or {}), PAGE: self.html().encode()})
        return Path(folder) / PAGE

    def _attach(self, folder: str, name: str, contents: dict[str, bytes]) -> dict[str, dict[str, str]]:
        wanted = re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60] or folder
        stem, repeats = wanted, 1
        while f"{folder}/{stem}.{next(iter(contents))}" in self._files:
            repeats += 1
            stem = f"{wanted}-{repeats}"
        self._files |= {f"{folder}/{stem}.{suffix}": content for suffix, content in contents.items()}
        return {
            suffix: {
                "name": f"{stem}.{suffix}",
                "address": f"data:{MEDIA[suffix]};base64,{base64.b64encode(content).decode()}",
            }
            for suffix, content in contents.items()
        }
