"""The objectives that an operator gives a worker. Code enters the fleet here, and nowhere else."""

import hashlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from morava.errors import Refused
from morava_services.fleet.command import Command

ENTRY_POINTS = "morava.objectives"

_FUNCTIONS = ("sphere", "rastrigin", "rosenbrock", "ackley", "griewank")
BUILT_IN = {name: (f"morava.optimize.functions:{name}", 1) for name in _FUNCTIONS} | {
    "segmentation": ("morava.mammo.thesis.tuning:segmentation", 1),
    "plaque": ("morava.plaque.calibration:misfit", 1),
}
"""Each with its revision, which stands in for a fingerprint. Raise it whenever the objective's values change."""


@dataclass(frozen=True)
class Toolbox:
    """`functions` are [NAME=]MODULE:FUNCTION, and `commands` NAME=COMMAND. `fingerprint` replaces their own."""

    functions: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    fingerprint: str | None = None

    def __post_init__(self) -> None:
        for spec in self.functions:
            if not re.fullmatch(r"([\w.-]+=)?[^=]+:[\w.]+", spec):
                raise Refused(f"the objective {spec!r} is not MODULE:FUNCTION or NAME=MODULE:FUNCTION")
        for spec in self.commands:
            if not re.fullmatch(r"[\w.-]+=\s*\S.*", spec, re.DOTALL):
                raise Refused(f"the command {spec!r} is not NAME=COMMAND")


class Objectives:
    """A toolbox, loaded, with the entry points and the built-in objectives."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._stated = toolbox.fingerprint
        self._own: dict[str, tuple[Callable[..., Any], str]] = {}
        self.warnings: list[str] = []
        for spec in toolbox.functions:
            name, _, target = spec.rpartition("=")
            module, function = _load(target)
            for alias in [name] if name else [target, target.rpartition(":")[2]]:
                self._add(alias, function, _source_hash(module, target))
        for spec in toolbox.commands:
            name, _, line = spec.partition("=")
            self._add(name, Command(line), "")
        for entry in entry_points(group=ENTRY_POINTS):
            try:
                if entry.name not in self._own:
                    module, function = _load(target := f"{entry.module}:{entry.attr}")
                    self._add(entry.name, function, _source_hash(module, target))
            except Refused as refusal:
                self.warnings.append(f"the entry point {entry.name} is left out: {refusal}")

    def fingerprints(self) -> dict[str, str]:
        return {name: self.fingerprint(name) for name in (*self._own, *BUILT_IN)}

    def fingerprint(self, name: str) -> str:
        """A function stays as it was loaded, but a command's files can change at any time."""
        if name in BUILT_IN:
            return f"built-in-{BUILT_IN[name][1]}"
        if name not in self._own:
            return ""
        function, loaded = self._own[name]
        return self._stated or (function.fingerprint() if isinstance(function, Command) else loaded)

    def function(self, name: str) -> Callable[..., Any]:
        return _load(BUILT_IN[name][0])[1] if name in BUILT_IN else self._own[name][0]

    def _add(self, name: str, function: Callable[..., Any], fingerprint: str) -> None:
        if name in self._own or name in BUILT_IN:
            raise Refused(f"there is already an objective named {name!r}; give this one another, as NAME=...")
        self._own[name] = function, fingerprint


def _load(target: str) -> tuple[ModuleType, Callable[..., Any]]:
    """The module is one that can be imported from the current folder, or a .py file."""
    place, _, path = target.rpartition(":")
    folder, name = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    if not name.startswith("morava.") and str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        module = found = importlib.import_module(name)
        for part in path.split("."):
            found = getattr(found, part)
    except (Exception, SystemExit) as error:
        raise Refused(f"the objective {target} cannot be loaded: {type(error).__name__}: {error}") from None
    if place.endswith(".py") and Path(module.__file__ or "").resolve() != Path(place).resolve():
        raise Refused(f"{place} does not exist, or another module is already named {name}")
    if not callable(found):
        raise Refused(f"the objective {target} is no function")
    return module, found


def _source_hash(module: ModuleType, target: str) -> str:
    """Of the module, and of those that it draws on from its own package or, outside site-packages, its own folder."""
    package, folder = module.__name__.partition(".")[0], Path(module.__file__ or ".").parent
    sources, unread = {}, [module]
    while unread:
        each = unread.pop()
        file = Path(vars(each).get("__file__") or "")
        beside = folder in (file.parent, file.parent.parent) and folder.name not in ("site-packages", "dist-packages")
        if each.__name__ not in sources and file.is_file() and (beside or each.__name__.partition(".")[0] == package):
            sources[each.__name__] = hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
            unread += filter(None, map(inspect.getmodule, list(vars(each).values())))
            # A constant that was imported by name does not say where it came from.
            named = re.findall(rb"^\s*from\s+(\w[\w.]*)\s+import", file.read_bytes(), re.MULTILINE)
            unread += filter(None, (sys.modules.get(name.decode()) for name in named))
    return hashlib.sha256(repr([target.rpartition(":")[2], sorted(sources.values())]).encode()).hexdigest()[:16]
