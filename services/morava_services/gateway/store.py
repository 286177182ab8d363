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
# These tables are large, and never hold an identifier.
_NAMELESS = ("jobs", "files", "deliveries", "audit")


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
        """After an erasure, leave no trace of its identifiers in the database or its log.

        SQLite zeroes deleted rows and freed pages, but not the copies that rows leave as they move between pages.
        VACUUM would clear those too, at the price of the whole database in memory and again in the log.
        """
        with self.lock:
            if not self.value("SELECT 1 FROM unscrubbed"):
                return
            # So that renaming a table leaves all that refers to it as it is, and dropping one deletes nothing else.
            self._db.executescript("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON")
            try:
                with self.transaction():
                    for (table,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
                        if table not in _NAMELESS and not table.startswith("sqlite_"):
                            self._rewrite(table)
            finally:
                self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")
            is_held_by_a_backup = self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_held_by_a_backup:
                with self.transaction():
                    self.run("DELETE FROM unscrubbed")

    def _rewrite(self, table: str) -> None:
        """Onto new pages, with its indexes, its triggers and its counter."""
        parts = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type != 'table', rowid"
        (create,), *others = self.rows(parts, table)
        columns = ", ".join(column["name"] for column in self.rows(f"PRAGMA table_info({table})"))
        self.run(f"ALTER TABLE {table} RENAME TO worn")
        self.run(create)
        self.run("UPDATE sqlite_sequence SET name = ? WHERE name = 'worn'", table)
        self.run(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM worn")
        self.run("DROP TABLE worn")
        for (sql,) in others:
            self.run(sql)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
