"""The jobs that interfaces.py times. Services remember images and runs, so no input of those is used twice."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
import pandas as pd
from optimizer_quality import DIMENSIONS, with_pymoo
from pydicom import uid
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from morava.plaque import SHIPPED
from rigs.console import Console
from rigs.load import large_study
from rigs.peers import push
from rigs.phantoms import VIEWS, as_bytes, mammogram
from rigs.places import DATA
from rigs.processes import morava, wait_for

FILMS = sorted((DATA / "mammograms" / "mini-mias").glob("*.png"))
STUDY = ("--target", "outcome")


@dataclass(frozen=True)
class Job:
    """`command` takes a scale and gives the CLI's arguments. The other ways take one and give the work to time."""

    name: str
    service: str | None
    command: Callable
    web: Callable | None = None
    dicom: Callable | None = None
    peer: Callable | None = None
    scales: tuple = (1, 10)
    warm_up: bool = True


class Jobs:
    def __init__(self, folder, platform, archive):
        self._folder, self._platform, self._archive = folder, platform, archive
        self._api, self._numbers = Console(platform.endpoints).signed_in(), itertools.count(1)
        self._table, self._model = cache(self._write_table), cache(self._train)

    def all(self):
        return [*self._mammography(), *self._optimisation(), *self._flow(), *self._plaque(), *self._tables()]

    def _mammography(self):
        def films(scale):
            return [self._film_study() for _ in range(scale)]

        def job(name, studies, *options):
            ways = {} if options else {"web": partial(self._upload, studies), "dicom": partial(self._push, studies)}
            return Job(name, "gateway", lambda scale: ("detect", self._saved(studies(scale)), *options), **ways)

        yield job("`detect`, 4 / 40 films", films)
        yield job("The same, `--model thesis`", films, "--model", "thesis")
        yield job("`detect`, 4 / 40 large images", lambda scale: [large_study() for _ in range(scale)])

        def labelled(scale):
            (folder := self._new()).mkdir()
            lines = (FILMS[0].parent / "Info.txt").read_text().splitlines()
            films = {film.stem: film for film in FILMS[: 10 * scale]}
            (folder / "Info.txt").write_text("\n".join(line for line in lines if line[:6] in films))
            for film in films.values():
                (folder / film.name).symlink_to(film)
            return folder

        def features(scale):
            return "mammo", "features", labelled(scale), "--out", self._new(".csv")

        def evaluate(scale):
            return "mammo", "evaluate", labelled(scale), "--out", self._new()

        yield Job("`mammo features`, 10 / 100 films", None, features)
        yield Job("`mammo evaluate`", None, evaluate)

    def _optimisation(self):
        def web(scale):
            problem = {"objective": "rastrigin", "dimensions": DIMENSIONS, "evaluations": 5000 * scale}

            def work():
                run = self._api.ask("POST", "runs", problem=problem)["run"]["id"]
                wait_for(lambda: any(r["id"] == run and "finished" in r["state"].lower() for r in self._runs()))
                self._api.ask("GET", f"runs/{run}")

            return work

        yield Job(
            "`optimize rastrigin`, 5,000 / 50,000 evaluations; pymoo's GA",
            "optimizer",
            lambda scale: ("optimize", "rastrigin", "--dimensions", DIMENSIONS, "--evaluations", 5000 * scale),
            web,
            peer=lambda scale: partial(with_pymoo, "rastrigin", lambda x: x, 0, 5000 * scale),
        )

    def _flow(self):
        yield Job(
            "`flow predict carotid`",
            "simulation",
            lambda scale: ("flow", "predict", "carotid"),
            lambda scale: partial(self._api.ask, "POST", "vessels/predict", shape="carotid"),
            scales=(1,),
        )
        yield Job(
            "`flow solve carotid`",
            "simulation",
            lambda scale: ("flow", "solve", "carotid"),
            lambda scale: partial(self._ended, "vessels/solve", shape="carotid"),
            scales=(1,),
        )
        yield Job(
            "`flow sweep carotid`, 5 / 50 cases",
            "simulation",
            lambda scale: ("flow", "sweep", "carotid", "--cases", 5 * scale, "--out", self._new()),
        )

        @cache
        def swept(scale):
            morava("flow", "sweep", "aneurysm", "--level", 0, "--cases", 30 * scale, "--out", folder := self._new())
            return folder

        yield Job("`flow train`, 30 / 300 cases", None, lambda s: ("flow", "train", swept(s), "--out", self._new()))
        surface = DATA / "vessels" / "carotid_sphinxsys_fluid.stl"
        yield Job(
            "`flow solve`, a patient's carotid",
            "simulation",
            lambda scale: ("flow", "solve", surface),
            scales=(1,),
            warm_up=False,
        )

    def _plaque(self):
        def cohort(scale):
            table, file = pd.read_csv(SHIPPED / "patients.csv"), self._new(".csv")
            pd.concat(table.assign(patient=table.patient + 100 * copy) for copy in range(scale)).to_csv(
                file, index=False
            )
            return file

        @cache
        def fitted():
            morava("plaque", "fit", "patients", "--out", model := self._new())
            return model

        yield Job("`plaque fit`, 17 / 170 plaques", "simulation", lambda scale: ("plaque", "fit", cohort(scale)))
        yield Job("`plaque forecast`", "simulation", lambda scale: ("plaque", "forecast", fitted(), cohort(scale)))
        yield Job(
            "`plaque simulate example`",
            "simulation",
            lambda scale: ("plaque", "simulate", "example"),
            lambda scale: partial(self._ended, "vessels/plaque"),
            scales=(1,),
        )

    def _tables(self):
        def job(name, verb, *options, **ways):
            return Job(name, "tables", lambda scale: ("table", verb, self._table(scale), *options), **ways)

        def web(ask, **body):
            def work(file):
                ask(table=self._api.post("files", content=file.read_bytes()).json()["file"], **body)

            return lambda scale: partial(work, self._table(scale))

        def validate(file):
            table = pd.read_csv(file)
            rows = pd.get_dummies(table.drop(columns="outcome"))
            cross_val_predict(LogisticRegression(), rows, table.outcome, cv=10, method="predict_proba")

        question = {"target": "outcome"}
        yield job(
            "`table describe`, 2,000 / 20,000 rows of 32; pandas",
            "describe",
            web=web(partial(self._api.ask, "POST", "tables/describe")),
            peer=lambda scale: lambda: pd.read_csv(self._table(scale)).describe(include="all"),
        )
        yield job("`table rank`", "rank", *STUDY)
        yield job(
            "`table landscape`",
            "landscape",
            *STUDY,
            web=web(partial(self._ended, "tables/landscape"), question=question),
        )
        yield job(
            "`table evaluate --model logistic`; scikit-learn, untuned",
            *("evaluate", *STUDY, "--model", "logistic"),
            peer=lambda scale: partial(validate, self._table(scale)),
        )
        yield job(
            "`table train --model logistic`",
            *("train", *STUDY, "--model", "logistic", "--out", self._new()),
            web=web(partial(self._ended, "tables/train"), question=question, recipe={"model": "logistic"}),
        )
        for verb in ("predict", "explain"):
            yield Job(
                f"`table {verb}`", "tables", lambda scale, verb=verb: ("table", verb, self._model(), self._table(scale))
            )

    def _runs(self):
        return self._api.ask("GET", "runs")["runs"]

    def _ended(self, path, **body):
        assert "result" in (last := self._api.lines(path, **body)[-1]), last

    def _new(self, suffix=""):
        return self._folder / f"{next(self._numbers)}{suffix}"

    def _film_study(self):
        study, views = uid.generate_uid(), []
        for view, number in zip(VIEWS, self._numbers, strict=False):
            pixels, spacing = cv2.imread(str(FILMS[number % len(FILMS)]), 0), f"{0.2 + number * 1e-9:.9f}"
            views.append(mammogram(pixels, view, study=study, PixelSpacing=[spacing] * 2))
        return views

    def _saved(self, studies):
        (folder := self._new()).mkdir()
        for number, view in enumerate(itertools.chain(*studies)):
            (folder / f"{number}.dcm").write_bytes(as_bytes(view))
        return folder

    def _until_reported(self, count, send):
        expected = len(self._archive.reports()) + count
        send()
        wait_for(lambda: len(self._archive.reports()) >= expected)

    def _push(self, studies, scale):
        views = [*itertools.chain(*studies(scale))]
        return partial(self._until_reported, scale, lambda: push(self._platform.endpoints["dicom"], *views))

    def _upload(self, studies, scale):
        files, patient = [], f"WEB{next(self._numbers):05}"
        for view in itertools.chain(*studies(scale)):
            view.PatientID = patient
            files.append(as_bytes(view))

        def work():
            for file in files:
                self._api.upload(file).raise_for_status()
            self._api.reported(patient, scale)

        return work

    def _write_table(self, scale):
        random = np.random.default_rng(scale)
        table = pd.DataFrame(random.normal(size=(2000 * scale, 30)).round(3)).add_prefix("x")
        table["ward"] = random.choice(["North", "South", "East"], len(table))
        table["outcome"] = np.where(table.x0 + table.x1 * table.x2 + random.normal(size=len(table)) > 1, "yes", "no")
        table.to_csv(file := self._new(".csv"), index=False)
        return file

    def _train(self):
        morava("table", "train", self._table(1), *STUDY, "--model", "logistic", "--out", model := self._new())
        return model
