"""The gateway's disk: SQLite, and the files that its rows name. Safe from any thread."""

import contextlib
import os
import shutil
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from morava.errors import check_format
from morava_services.runtime.rpc import Unknown

FORMAT = 1


class Store:
    """A file is first a draft; a transaction then keeps it. Whatever a crash leaves half done is swept at start."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.drafts, self.files = folder, folder / "drafts", folder / "files"
        self.lock = threading.RLock()
        self._db = sqlite3.connect(folder / "gateway.sqlite", isolation_level=None, check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        check_format(folder, found := self.value("PRAGMA user_version"), FORMAT)
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
            "temp_store = MEMORY",
        ):
            self._db.execute(f"PRAGMA {pragma}")
        if not found:
            schema = Path(__file__).with_name("schema.sql").read_text()
            self._db.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")
        self._clock_offset = self.value("SELECT at FROM clock") - time.monotonic()
        self._kept: list[Path] = []

        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir()
        self.files.mkdir(exist_ok=True)
        for file in self.files.iterdir():
            if not self.value("SELECT 1 FROM files WHERE name = ?", file.name):
                file.unlink()
        with self.transaction():
            self.run("UPDATE deliveries SET retry_at = 0 WHERE state != 'delivered'")

    def now(self) -> float:
        """Seconds that the gateway has run, over all its lives."""
        return self._clock_offset + time.monotonic()

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self.lock:
            return self._db.execute(sql, values).fetchall()

    def row(self, sql: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: Any) -> Any:
        row = self.row(sql, *values)
        return None if row is None else row[0]

    def run(self, sql: str, *values: Any) -> int:
        """Within a transaction. Gives the number of rows changed."""
        return self._db.execute(sql, values).rowcount

    def insert(self, table: str, **values: Any) -> int | None:
        """Within a transaction. Gives the row's number."""
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self._db.execute(sql, list(values.values())).lastrowid

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """When it ends without an error, its rows and files are on the disk."""
        with self.lock:
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                litter = self.rows("DELETE FROM litter RETURNING name")
                self._db.executemany("DELETE FROM files WHERE name = ?", litter)
                self.run("UPDATE clock SET at = ?", self.now())
                if self._kept:
                    sync(self.files)
                self._db.execute("COMMIT")
            except BaseException:
                self._db.rollback()
                for file in self._kept:
                    file.unlink()
                raise
            finally:
                self._kept.clear()
            for (name,) in litter:
                (self.files / name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def draft(self, data: bytes | None = None) -> Iterator[Path]:
        """A path, with `data` synced to it if given, that is gone afterwards unless it was kept."""
        path = self.drafts / uuid.uuid4().hex
        try:
            if data is not None:
                path.write_bytes(data)
                sync(path)
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep(self, draft: Path) -> str:
        """Within a transaction: take in a synced draft, and give the name for a `file` column."""
        file = draft.rename(self.files / uuid.uuid4().hex)
        self._kept.append(file)
        self.insert("files", name=file.name, size=file.stat().st_size)
        return file.name

    def study(self, study_id: str) -> sqlite3.Row:
        if (study := self.row("SELECT * FROM studies WHERE id = ?", study_id)) is None:
            raise Unknown("there is no such study; it may have been erased or purged")
        return study

    def latest_report(self, study: sqlite3.Row) -> sqlite3.Row | None:
        return self.row("SELECT * FROM latest_reports WHERE study = ?", study["id"])

    def audit(self, action: str, subject: str, actor: str = "") -> None:
        """Within a transaction."""
        self.insert("audit", actor=actor, action=action, subject=subject)

    def free_mib(self) -> float:
        return shutil.disk_usage(self.folder).free / 2**20

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the database or its log."""
        with self.lock:
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
