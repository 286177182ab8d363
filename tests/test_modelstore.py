import io
import json
from dataclasses import replace

import numpy as np
import pytest

from morava.errors import Refused
from morava.mammo.models import find_model, load_model, open_model
from morava.modelstore import StoredModel


def test_a_model_is_named_by_its_content_wherever_it_is(tmp_path):
    model = find_model("thesis")
    model.save(tmp_path, "another card")
    assert StoredModel.load(tmp_path).digest == StoredModel.unpack(model.packed).digest == model.digest
    assert replace(model, settings={**model.settings, "surround": True}).digest != model.digest


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "upgrade Morava"),
        ({"files": {"../outside": ""}}, "lacks"),
        ({"files": {"classifier.npz": "0"}}, "checksum"),
        ({"kind": "os.system"}, "does not find masses"),
        ({"settings": {}}, "damaged"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(tmp_path, change, cause):
    find_model("thesis").save(tmp_path, "")
    manifest = tmp_path / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(Refused, match=cause):
        load_model(tmp_path)


def test_nothing_in_a_model_is_unpickled():
    model, file = find_model("thesis"), io.BytesIO()
    np.savez(file, form=np.array([{"an": "object"}]))
    with pytest.raises(Refused, match="allow_pickle"):
        open_model(replace(model, files={**model.files, "classifier.npz": file.getvalue()}))
