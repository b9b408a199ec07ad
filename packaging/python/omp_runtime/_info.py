"""What ``omp info`` says, and which runtimes this process uses."""

from __future__ import annotations

import json
from dataclasses import dataclass

from . import _command, _runtimes
from ._runtimes import Runtime


@dataclass(frozen=True)
class Machine:
    """The parts of the machine within the calling thread's CPU mask. Each part is a list of CPU numbers."""

    sockets: list[list[int]]
    numa_domains: list[list[int]]
    last_level_caches: list[list[int]]
    cores: list[list[int]]
    places: list[list[int]]
    allowed_cpus: list[int]


@dataclass(frozen=True)
class Setting:
    """A value as its environment variable would spell it, and where it came from."""

    value: str
    origin: str


@dataclass(frozen=True, repr=False)
class Info:
    """The result of `info`. It prints as tables."""

    machine: Machine
    settings: dict[str, Setting]
    runtimes: tuple[Runtime, ...]
    active: bool
    """Whether libraries imported from now on get this runtime."""
    _tables: str

    def __repr__(self) -> str:
        lines = [self._tables, f"Libraries imported from now on get {'this' if self.active else 'their own'} runtime."]
        for runtime in self.runtimes:
            lines.append(f"{'This' if runtime.is_ours else 'Another'} runtime: {runtime.path}")
            lines += [f"  {library}" for library in runtime.libraries or ["No library is bound to it."]]
        return "\n".join(lines)


def info() -> Info:
    """The machine, the settings that the environment gives, and which libraries are bound to which runtime.

    It loads no runtime, so it can be called before `activate`.
    """
    facts = json.loads(_command.output("info", "--json"))
    return Info(
        Machine(**facts["machine"]),
        {name: Setting(**setting) for name, setting in facts["settings"].items()},
        _runtimes.loaded(),
        _runtimes.ours_comes_first(),
        _command.output("info", show_warnings=False).decode(),
    )
