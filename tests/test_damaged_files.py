"""Every kind of file that users give, damaged at random: it is read, or refused with a reason, and never a fault."""

import contextlib
import io
import json
import os
import random
import re
from dataclasses import replace
from functools import cache

import pytest
from PIL import Image

from morava.errors import Refused
from morava.flow.studies import Design
from morava.flow.sweeps import Sweep
from morava.images.reading import read_mammogram
from morava.mammo.labelled import read_labelled
from morava.mammo.models import find_model, open_model
from morava.modelstore import StoredModel
from morava.optimize.problem import read_problem
from morava.plaque import SHIPPED
from morava.plaque.case import load_case_file
from morava.tables.description import describe
from morava.tables.reading import read_table
from morava_services.fleet.invitation import Invitation
from morava_services.gateway.site import read_site
from rigs.clinic import clinic
from rigs.phantoms import as_bytes, mammogram, phantom
from rigs.places import ROOT

ROUNDS = int(os.environ.get("MORAVA_FUZZ_ROUNDS", 60))
ODD = [
    *(b"", b"0", b"-1", b"nan", b"inf", b"1e999", b"9" * 30, b"9" * 5000, b"true", b"null", b"[]", b"{}", b'""'),
    *(b'"', b"[", b"[" * 3000, b",", b"\n", b"\0", b"\xff", b"1979-05-27", b'"\\u0000"', b"../..", "²".encode()),
]
LISTING = b"file,row_spacing_mm,col_spacing_mm,patient,density,split\na.png,0.2,0.2,P1,2,train\n"
TRUTH = b"file,x,y,w,h,pathology\na.png,10,20,30,40,benign\n"
ARFF = b"@relation r\n@attribute a numeric\n@attribute b {x,'y z'}\n@attribute c date yyyy-MM-dd\n@data\n"


def damaged(data, chance):
    for _ in range(chance.randint(1, 2)):
        pattern = chance.choice(
            [rb'"[^"\n]*"|[\w.+-]+', rb'"[^"\n]*"|[\w.+-]+', rb"(?s).", rb".*\n", rb"[\[{][^\[{]*?[\]}]"]
        )
        if spans := [found.span() for found in re.finditer(pattern, data[: chance.choice([400, 5000])])]:
            start, end = chance.choice(spans)
            other = data[slice(*chance.choice(spans))]
            same_length = chance.randbytes(end - start)
            data = data[:start] + chance.choice([chance.choice(ODD)] * 3 + [other, same_length]) + data[end:]
    return data


def written(save):
    save(file := io.BytesIO())
    return file.getvalue()


def picture(form):
    return written(lambda file: Image.fromarray(phantom()[::4, ::4]).save(file, form))


def labelled(file):
    for name, whole in (("images.csv", LISTING), ("truth.csv", TRUTH)):
        if name != file.name:
            file.with_name(name).write_bytes(whole)
    return read_labelled(file.with_name("images.csv"))


def model_with(name):
    stored = cache(find_model)
    return (
        lambda: json.dumps(stored(name).settings).encode(),
        lambda file: _opened(stored(name), file),
    )


def _opened(stored, file):
    try:
        settings = json.loads(file.read_bytes())
    except ValueError, RecursionError:
        raise Refused("model.json's own damage is another kind") from None
    return open_model(replace(stored, settings=settings))


def small_model():
    return StoredModel("kind", "name", {"a": 1}, {})


def sweep_design(folder):
    Sweep.begin(folder, Design.of_study("carotid", 1, 0, 1, {}))
    return next(folder.glob("*.json"))


def table(file):
    return describe(read_table(file))


KINDS = {
    "problem.toml": ((ROOT / "examples/beam/problem.toml").read_bytes, read_problem),
    "site.toml": (lambda: re.sub(rb"# (\w+ =)", rb"\1", (ROOT / "deploy/site.toml").read_bytes()), read_site),
    "join.json": (lambda: b'{"format": 1, "url": "tls://a:1", "user": "b", "password": "c"}', Invitation.read),
    "images.csv": (lambda: LISTING, labelled),
    "truth.csv": (lambda: TRUTH, labelled),
    "Info.txt": (lambda: b"mdb001 G CIRC B 535 425 197\nmdb003 D NORM\n", read_labelled),
    "model.json": (lambda: small_model()._contents()["model.json"], lambda file: StoredModel.load(file.parent)),
    "model.zip": (lambda: small_model().packed, lambda file: StoredModel.unpack(file.read_bytes())),
    "thesis.json": model_with("thesis"),
    "case.toml": ((SHIPPED / "example.toml").read_bytes, load_case_file),
    "sweep.json": (None, lambda file: Sweep.open(file.parent).design.parameters(0)),
    "table.csv": (lambda: clinic(4).to_csv(index=False).encode(), table),
    "table.arff": (lambda: ARFF + b"1,x,2020-01-31\n?,'y z',?\n{0 2.5, 1 x}\n", table),
    "table.xlsx": (lambda: written(clinic(4).to_excel), table),
    "view.dcm": (lambda: as_bytes(mammogram(phantom()[::4, ::4])), read_mammogram),
} | {f"view.{form}": (lambda form=form: picture(form), read_mammogram) for form in ("png", "ppm", "tiff", "jpeg")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    (sample, read), chance = KINDS[name], random.Random(0)
    file = tmp_path / name if sample else sweep_design(tmp_path / "sweep")
    whole = sample() if sample else file.read_bytes()
    file.write_bytes(whole)
    assert read(file)
    faults = {}
    for _ in range(ROUNDS):
        file.write_bytes(damaged(whole, chance))
        try:
            with contextlib.suppress(Refused):
                read(file)
        except Exception as error:
            faults[type(error).__name__, str(error)[:60]] = None
    assert not faults, "\n".join(map(str, faults))
