"""A copy of a folder in memory. A thread's records are a large file that is mostly holes, which it leaves out."""

from __future__ import annotations

import errno
import os
import zlib
from collections.abc import Iterator
from pathlib import Path


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._files = {
            str(file.relative_to(folder)): (list(_extents(file)), file.stat().st_size)
            for file in folder.rglob("*")
            if file.is_file()
        }

    def write_to(self, folder: Path) -> None:
        for name, (extents, size) in self._files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as file:
                for offset, compressed in extents:
                    file.seek(offset)
                    file.write(zlib.decompress(compressed))
                file.truncate(size)


def _extents(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb", buffering=0) as file:
        end = 0
        while True:
            try:
                start = file.seek(end, os.SEEK_DATA)
            except OSError as error:
                if error.errno == errno.ENXIO:
                    return
                raise
            end = file.seek(start, os.SEEK_HOLE)
            yield start, zlib.compress(os.pread(file.fileno(), end - start, start), 1)
