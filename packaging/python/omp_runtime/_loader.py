"""Reads the dynamic loader's tables: what is loaded, and where each file's imports lead. For 64-bit glibc."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import struct
from collections.abc import Iterator

_DT_PLTRELSZ, _DT_STRTAB, _DT_SYMTAB, _DT_RELA, _DT_RELASZ, _DT_STRSZ, _DT_JMPREL = 2, 5, 6, 7, 8, 10, 23
_DT_RELACOUNT = 0x6FFFFFF9
_DYNAMIC_ENTRY = struct.Struct("=qQ")  # Tag, value.
_RELOCATION = struct.Struct("=QQ8x")  # Place, symbol and type.
_SYMBOL = struct.Struct("=I2xH16x")  # Name, section.
_RTLD_DL_LINKMAP = 2


class _LinkMap(ctypes.Structure):
    """The public part of ``struct link_map``. In glibc, its address is also the handle that ``dlopen`` gives."""

    _fields_ = (
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("dynamic", ctypes.c_size_t),
        ("next", ctypes.c_size_t),
    )


# `PyDLL` keeps the GIL, which `import` holds while it loads a library. So no half-loaded import is seen.
_process = ctypes.PyDLL(None)
_process.dladdr1.argtypes = (ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)


class LoadedFile:
    """The executable, or a shared library."""

    def __init__(self, link_map: int) -> None:
        self._map = _LinkMap.from_address(link_map)
        self._name = os.fsdecode(self._map.name)
        self.path = os.path.realpath(self._name or "/proc/self/exe")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LoadedFile) and hash(self) == hash(other)

    def __hash__(self) -> int:
        return ctypes.addressof(self._map)

    def defines(self, symbol: str) -> bool:
        """Whether the file itself exports ``symbol``, and not one that it depends on."""
        return symbol.encode() in self._strings() and _file_with(symbol, self._open()) == self

    def providers(self, names: re.Pattern[bytes]) -> set[LoadedFile]:
        """The files to which the imports whose names start with a match are bound."""
        strings = self._strings()
        # A linker stores a name that is the tail of another only once, so matches may overlap.
        wanted = {match.start() for match in re.finditer(b"(?=" + names.pattern + b")", strings)}
        if not wanted:
            return set()
        found = set()
        for place, symbol in self._relocations():
            name, section = _SYMBOL.unpack(
                ctypes.string_at(self._table(_DT_SYMTAB) + symbol * _SYMBOL.size, _SYMBOL.size)
            )
            if name in wanted and section == 0:
                provider = _file_at(ctypes.c_size_t.from_address(self._map.base + place).value)
                if provider == self:
                    # Lazy binding has not filled the slot yet. This is how the loader will search.
                    text = os.fsdecode(strings[name : strings.index(b"\0", name)])
                    provider = first_to_define(text) or _file_with(text, self._open())
                found.add(provider)
        return {provider for provider in found if provider}

    def _open(self) -> ctypes.CDLL:
        return ctypes.PyDLL(self._name or None, os.RTLD_NOLOAD)

    @functools.cached_property
    def _dynamic(self) -> dict[int, int]:
        entries = {}
        address = self._map.dynamic
        while address and (entry := _DYNAMIC_ENTRY.unpack(ctypes.string_at(address, _DYNAMIC_ENTRY.size)))[0]:
            entries[entry[0]] = entry[1]
            address += _DYNAMIC_ENTRY.size
        return entries

    def _table(self, tag: int) -> int:
        # The loader adds the base in place, unless the entries are read-only.
        address: int = self._dynamic[tag]
        return address if address >= self._map.base else address + int(self._map.base)

    def _contents(self, tag: int, size_tag: int, skip: int = 0) -> bytes:
        return (
            ctypes.string_at(self._table(tag) + skip, self._dynamic[size_tag] - skip) if tag in self._dynamic else b""
        )

    def _strings(self) -> bytes:
        return self._contents(_DT_STRTAB, _DT_STRSZ)

    def _relocations(self) -> Iterator[tuple[int, int]]:
        """The place and the symbol's index, of each that has a symbol."""
        without_symbols = self._dynamic.get(_DT_RELACOUNT, 0) * _RELOCATION.size
        tables = self._contents(_DT_RELA, _DT_RELASZ, without_symbols) + self._contents(_DT_JMPREL, _DT_PLTRELSZ)
        return ((place, kind >> 32) for place, kind in _RELOCATION.iter_unpack(tables) if kind >> 32)


def loaded_files() -> list[LoadedFile]:
    """In the order of loading."""
    files = []
    link_map = _process._handle
    while link_map:
        files.append(LoadedFile(link_map))
        link_map = _LinkMap.from_address(link_map).next
    return files


def first_to_define(symbol: str) -> LoadedFile | None:
    """The file from which a library that is loaded now would get ``symbol``, ahead of its own dependencies."""
    return _file_with(symbol, _process)


def _file_with(symbol: str, scope: ctypes.CDLL) -> LoadedFile | None:
    try:
        return _file_at(ctypes.cast(scope[symbol], ctypes.c_void_p).value or 0)
    except AttributeError:
        return None


def _file_at(address: int) -> LoadedFile | None:
    details, link_map = (ctypes.c_void_p * 4)(), ctypes.c_size_t()
    is_known = _process.dladdr1(address, details, ctypes.byref(link_map), _RTLD_DL_LINKMAP)
    return LoadedFile(link_map.value) if is_known else None
