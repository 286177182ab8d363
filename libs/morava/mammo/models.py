"""Opening a model by name or folder."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from morava.errors import Refused, damage_means
from morava.modelstore import StoredModel

if TYPE_CHECKING:
    from morava.mammo.pipeline import Detector

DEFAULT_MODEL = "network"

_SHIPPED = Path(__file__).with_name("shipped")
# Each module has `open_detector(StoredModel)`. A model's own text never names what is imported.
_KINDS = {
    "scout-and-judge": "morava.mammo.network.detector",
    "thesis-recipe": "morava.mammo.thesis.detector",
}


def shipped_models() -> list[str]:
    return sorted(folder.name for folder in _SHIPPED.iterdir() if folder.is_dir())


def find_model(name: str | Path = DEFAULT_MODEL) -> StoredModel:
    """A shipped model's name, or else a model folder."""
    folder = _SHIPPED / name if isinstance(name, str) and name in shipped_models() else Path(name)
    if not folder.is_dir():
        raise Refused(f"there is no model {str(name)!r}; name a model folder or one of: {', '.join(shipped_models())}")
    return StoredModel.load(folder)


def open_model(stored: StoredModel) -> Detector:
    if stored.kind not in _KINDS:
        raise Refused(f"a model of the kind {stored.kind!r} does not find masses; known kinds: {', '.join(_KINDS)}")
    with damage_means(f"the model {stored.name!r} is damaged"):
        detector = importlib.import_module(_KINDS[stored.kind]).open_detector(stored)
    # Results name the bytes that were opened, however they would be written again.
    vars(detector)["stored"] = stored
    return detector


def load_model(name: str | Path = DEFAULT_MODEL) -> Detector:
    return open_model(find_model(name))
