"""A sweep's folder: `sweep.json`, a file in `cases/` for each finished case, and the table `cases.csv`."""

import csv
import io
import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from morava.errors import Refused, check_format, damage_means
from morava.flow.shapes.catalogue import MESH_REVISION, shape_named
from morava.flow.studies import Case, Design

FORMAT = 1
MANIFEST = "sweep.json"
_FIGURES = ("wss_max_pa", "wss_p99_pa", "wss_mean_pa", "low_shear_area_mm2", "reynolds", "inlet_pressure_pa")


@dataclass(frozen=True)
class Sweep:
    folder: Path
    design: Design

    @classmethod
    def begin(cls, folder: Path, design: Design) -> Self:
        """Or take up the sweep that is there, if it has this design."""
        if (folder / MANIFEST).exists():
            held = cls.open(folder)
            if differing := [name for name, value in vars(design).items() if value != getattr(held.design, name)]:
                raise Refused(f"{folder} holds a sweep that differs in its {differing[0]}; name another folder")
            return held
        if folder.exists() and any(path.suffix != ".part" for path in folder.iterdir()):
            raise Refused(f"{folder} holds other files; name a new folder")
        manifest = {"format": FORMAT, "mesh_revision": MESH_REVISION, **asdict(design)}
        _write(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
        return cls(folder, design)

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise Refused(f"{folder} has no {MANIFEST}; name a folder that `morava flow sweep` wrote")
        with damage_means(f"{folder / MANIFEST} is damaged"):
            held = json.loads((folder / MANIFEST).read_bytes())
            check_format(folder, held["format"], FORMAT)
            check_format(f"the mesh of {folder}", held["mesh_revision"], MESH_REVISION)
            spans = {name: held["ranges"][name] for name in shape_named(held["shape"]).defaults}
            ranges = {name: (float(low), float(high)) for name, (low, high) in spans.items()}
            return cls(folder, Design(held["shape"], ranges, int(held["seed"]), int(held["level"])))

    def save(self, number: int, data: bytes) -> None:
        """`data` is a Case's bytes."""
        _write(self._path(number), data)

    def numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("cases/*.npz") if path.stem.isdecimal())

    def missing(self, cases: int) -> list[int]:
        """Counting those that a power cut left unfinished."""
        return [number for number in range(cases) if not zipfile.is_zipfile(self._path(number))]

    def cases(self) -> Iterator[tuple[int, Case]]:
        for number in self.numbers():
            with damage_means(f"delete {self._path(number)} and run the sweep again, as that file is damaged"):
                case = Case.from_bytes(self._path(number).read_bytes())
            yield number, case

    def tabulate(self) -> dict[str, Any]:
        """Write `cases.csv`, and count the cases."""
        outlets, text, failures, count = shape_named(self.design.shape).outlets, io.StringIO(), {}, 0
        extras = [f"wss_max_{axis}_mm" for axis in "xyz"] + [f"{outlet}_flow_share" for outlet in outlets]
        columns = ["case", *self.design.ranges, *_FIGURES, *extras, "status", "reason"]
        table = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        for number, case in self.cases():
            row, count = {"case": number, **case.summary, **case.summary["parameters"]}, count + 1
            if case.fields:
                row |= zip(extras, [*row["wss_max_at_mm"], *map(row["flow_split"].get, outlets)], strict=True)
            else:
                failures[number] = row["reason"]
            table.writerow(row)
        _write(self.folder / "cases.csv", text.getvalue().encode())
        reasons = [{"case": number, "reason": reason} for number, reason in failures.items()]
        return {"cases": count, "failed": len(failures), "failures": reasons, "table": str(self.folder / "cases.csv")}

    def _path(self, number: int) -> Path:
        return self.folder / "cases" / f"{number:06}.npz"


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.part")
    partial.write_bytes(data)
    partial.replace(path)
