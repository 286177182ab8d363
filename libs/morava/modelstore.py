"""A model is a flat folder of data: `model.json`, the files it lists, and a card."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from morava.errors import Refused, check_format, damage_means

FORMAT = 1
MANIFEST = "model.json"
CARD = "CARD.md"
MAX_MODEL_BYTES = 128 * 2**20


@dataclass(frozen=True)
class StoredModel:
    """`kind` says which code reads `settings` and `files`."""

    kind: str
    name: str
    settings: Mapping[str, Any]
    files: Mapping[str, bytes]

    @cached_property
    def packed(self) -> bytes:
        """The folder, less its card, as a zip file that depends on the content alone."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in sorted(self._contents().items()):
                archive.writestr(zipfile.ZipInfo(name), data)
        return buffer.getvalue()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.packed).hexdigest()

    def save(self, folder: Path, card: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in {CARD: card.encode(), **self._contents()}.items():
            (folder / name).write_bytes(data)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls._read(folder, {path.name: path.stat().st_size for path in folder.iterdir() if path.is_file()})

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with damage_means("the model is not a readable zip of a model folder"):
            archive = zipfile.ZipFile(io.BytesIO(packed))
            return cls._read(zipfile.Path(archive), {m.filename: m.file_size for m in archive.infolist()})

    @classmethod
    def _read(cls, folder: Path | zipfile.Path, sizes: Mapping[str, int]) -> Self:
        def read(names: list[str]) -> dict[str, bytes]:
            if missing := [name for name in names if name not in sizes]:
                raise Refused(f"the model lacks {missing[0]}; name a folder that a `train` command wrote")
            if sum(sizes[name] for name in names) > MAX_MODEL_BYTES:
                raise Refused(f"the model is larger than the limit of {MAX_MODEL_BYTES >> 20} MiB")
            return {name: (folder / name).read_bytes() for name in names}

        with damage_means(f"the model's {MANIFEST} is damaged"):
            manifest = json.loads(read([MANIFEST])[MANIFEST])
            check_format("the model", manifest["format"], FORMAT)
            files = read(list(manifest["files"]))
            for name, data in files.items():
                if hashlib.sha256(data).hexdigest() != manifest["files"][name]:
                    raise Refused(f"the model's {name} does not match its checksum; copy or train the model again")
            return cls(str(manifest["kind"]), str(manifest["name"]), manifest["settings"], files)

    def _contents(self) -> dict[str, bytes]:
        manifest = {
            "format": FORMAT,
            "kind": self.kind,
            "name": self.name,
            "settings": self.settings,
            "files": {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()},
        }
        return {**self.files, MANIFEST: json.dumps(manifest, indent=1, sort_keys=True).encode() + b"\n"}
