"""The result of a profile, for a terminal, a notebook or a file."""

from __future__ import annotations

import html
import os
import shutil
import tempfile
import weakref
from pathlib import Path

from . import _command
from ._errors import Error


class Report:
    """Where the threads worked and waited in a block. It is complete once the block has ended."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="omp-profile-"))
        weakref.finalize(self, _remove, self._folder, os.getpid())
        self._records = self._folder / "records"
        self._records.mkdir(mode=0o700)
        self._text: str | None = None

    def _complete(self) -> None:
        # Now, while the libraries whose lines it names are sure to be in place.
        page = self._folder / "report.html"
        self._text = _command.output("report", f"--output={page}", str(self._records)).decode(errors="replace")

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
        return (self._folder / "report.html").read_text(encoding="utf-8")

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the page (``.html``), a trace for Perfetto (``.json``) or the whole table (``.txt``)."""
        self._require_complete()
        _command.output("report", f"--output={os.fspath(file)}", str(self._records))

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


def _remove(folder: Path, owner: int) -> None:
    # A forked child has a copy of the report, but the folder is its parent's.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
