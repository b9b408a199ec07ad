"""The result of a profile, for a terminal, a notebook or a file."""

from __future__ import annotations

import html
import os
import tempfile
from pathlib import Path

from . import _command
from ._errors import Error
from ._snapshot import Snapshot


class Report:
    """Where the threads worked and waited in a block. It is complete once the block has ended, and can be pickled."""

    def __init__(self) -> None:
        self._text: str | None = None
        self._page = ""

    def _complete(self, records: Path) -> None:
        # A copy, since a child that was forked in the block may still write to them.
        self._records = Snapshot(records)
        # Now, while the libraries whose lines it names are sure to be in place.
        page = records / "report.html"
        text = self._write(page)
        self._text, self._page = text, page.read_text(encoding="utf-8")

    def _write(self, file: str | os.PathLike[str]) -> str:
        """Gives the tables as text."""
        with tempfile.TemporaryDirectory(prefix="omp-profile-") as records:
            self._records.write_to(Path(records))
            return _command.output("report", f"--output={os.fspath(file)}", records).decode(errors="replace")

    def _require_complete(self) -> str:
        if self._text is None:
            raise Error("The report is not ready until its `with` block has ended.")
        return self._text

    @property
    def text(self) -> str:
        """What ``omp profile`` prints."""
        return self._require_complete()

    @property
    def html(self) -> str:
        """A page that needs no other file, with the tables and a timeline for each thread."""
        self._require_complete()
        return self._page

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the page (``.html``), a trace for Perfetto (``.json``) or the whole table (``.txt``)."""
        self._require_complete()
        self._write(file)

    def __repr__(self) -> str:
        return self._text or "<a profile that is still being recorded>"

    def _repr_html_(self) -> str | None:
        if self._text is None:
            return None
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="OpenMP profile" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 40em; border: 0; resize: vertical"></iframe>'
        )
