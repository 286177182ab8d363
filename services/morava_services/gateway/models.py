"""The models that jobs and studies are pinned to, kept by content hash."""

import re

from morava.modelstore import StoredModel
from morava_services.gateway.store import Store, sync
from morava_services.runtime.rpc import Unknown

_SPARE_MODELS = 16


class Models:
    def __init__(self, store: Store, own: StoredModel) -> None:
        self._store, self._folder = store, store.folder / "models"
        self._folder.mkdir(exist_ok=True)
        self.own = self.add(own)

    def add(self, model: StoredModel) -> str:
        with self._store.draft(model.packed) as draft:
            draft.replace(self._folder / model.digest)
        sync(self._folder)
        return model.digest

    def find(self, digest: str) -> str:
        """An empty digest stands for the gateway's own model."""
        digest = digest or self.own
        if not re.fullmatch("[0-9a-f]{64}", digest) or not (self._folder / digest).is_file():
            raise Unknown("the gateway does not hold that model; upload it first")
        return digest

    def packed(self, digest: str) -> bytes:
        return (self._folder / digest).read_bytes()

    def prune(self) -> None:
        """Remove the oldest of those that nothing can need again."""
        files = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)
        if len(files) > _SPARE_MODELS:
            query = "SELECT model FROM studies UNION SELECT model FROM jobs WHERE status IN ('pending', 'failed')"
            needed = {self.own, *(model for (model,) in self._store.rows(query))}
            for file in [file for file in files if file.name not in needed][:-_SPARE_MODELS]:
                file.unlink()
