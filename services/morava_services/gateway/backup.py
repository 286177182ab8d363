"""A consistent copy of a gateway's folder, taken while it runs."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from morava.errors import Refused
from morava_services.gateway.store import sync
from morava_services.runtime.access import claim_folder

_DATABASE = "gateway.sqlite"
_ROUNDS = 50


def back_up(data: Path, target: Path) -> dict[str, int]:
    """Make `target` a data folder that holds what `data` does now. An earlier backup there stays whole until then."""
    source, copy = data / "gateway", target / "gateway"
    if not (source / _DATABASE).is_file():
        raise Refused(f"{data} holds no gateway's store; name its data folder with --data")
    if (target / "gateway.lock").exists() or (any(target.glob("*")) and not (target / "backup.lock").exists()):
        raise Refused(f"{target} holds something other than a backup; name a new folder, or an earlier backup")
    with claim_folder(target, "backup"):
        for folder in ("files", "models"):
            (copy / folder).mkdir(parents=True, exist_ok=True)
        draft = copy / "draft.sqlite"
        # A file never changes, but the gateway may delete one between the snapshot and its copying.
        for _ in range(_ROUNDS):
            studies, names = _snapshot(source / _DATABASE, draft)
            names |= {f"models/{file.name}" for file in (source / "models").iterdir()}
            if not (missing := [name for name in names if not _copied(source / name, copy / name)]):
                break
        else:
            raise Refused(f"{source / missing[0]} is in the store's index, but not on the disk; check the disk")
        for path in (draft, copy / "files", copy / "models"):
            sync(path)
        draft.replace(copy / _DATABASE)
        sync(copy)
        for file in copy.glob("*/*"):
            if f"{file.parent.name}/{file.name}" not in names:
                file.unlink()
    return {"studies": studies, "files": len(names), "bytes": sum((copy / name).stat().st_size for name in names)}


def _snapshot(database: Path, draft: Path) -> tuple[int, set[str]]:
    """The number of studies, and the files that the snapshot names."""
    draft.unlink(missing_ok=True)
    try:
        with (
            contextlib.closing(sqlite3.connect(database, timeout=60)) as live,
            contextlib.closing(sqlite3.connect(draft)) as kept,
        ):
            live.backup(kept)
            (studies,) = kept.execute("SELECT count(*) FROM studies").fetchone()
            return studies, {f"files/{name}" for (name,) in kept.execute("SELECT name FROM files")}
    except sqlite3.Error as error:
        raise Refused(f"{database} could not be copied: {error}") from None


def _copied(source: Path, target: Path) -> bool:
    if not target.exists():
        part = target.with_suffix(".part")
        try:
            shutil.copyfile(source, part)
        except FileNotFoundError:
            return False
        sync(part)
        part.replace(target)
    return True
