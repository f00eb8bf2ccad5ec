"""A trained model: preprocessing, descriptor and classifier, saved and used as one."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from hwgender_torch import __version__
from hwgender_torch.classifiers.decision import Arrays, Decision
from hwgender_torch.classifiers.estimator_decision import EstimatorDecision
from hwgender_torch.config import DataConfig
from hwgender_torch.data.files.frames import as_file
from hwgender_torch.data.files.number_table import NumberTable, is_number_table, read_numbers
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.describe import Output, Timings, describe_together
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.engine.sources import Source, as_sources
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.familiarity import Familiarity
from hwgender_torch.evaluation.leaks.seen import Seen
from hwgender_torch.evaluation.look import Look
from hwgender_torch.features import build_descriptor
from hwgender_torch.features.base import Descriptor
from hwgender_torch.features.columns import CANNOT_READ_PAGES, Columns
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.differences import differences, incompatibilities
from hwgender_torch.parts.specs import require_imported, targets_in
from hwgender_torch.status import OK
from hwgender_torch.storage.model_file import Sections, read_model_file, write_model_file
from hwgender_torch.storage.records import PageRecord
from hwgender_torch.workflows import adaptation

logger = logging.getLogger(__name__)

Input = str | PathLike[str] | Image.Image | np.ndarray | torch.Tensor

PAGES_AT_ONCE = 64


@dataclass(frozen=True)
class Prediction:
    """Unless `status` is `ok`, it says why there is no class and there are no probabilities."""

    path: str
    page: int
    status: str
    predicted: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    # The file is at fault, as against a page that is blank or too small.
    broken: bool = False


@dataclass(eq=False)
class Model:
    """Cleaning, descriptor and classifier as one. For example, `model.predict("new.jpg")`."""

    preprocessor: Preprocessor
    descriptor: Descriptor
    decision: Decision | EstimatorDecision
    target: str
    synthetic: bool
    seen: Seen = field(repr=False)
    familiarity: Familiarity = field(default_factory=Familiarity, repr=False)
    # For `adapt`, unless the decision holds the same.
    scaling: Arrays = field(default_factory=dict, repr=False)
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))

    @property
    def classes(self) -> list[str]:
        return self.decision.classes

    @property
    def reads_tables(self) -> bool:
        """Whether it learnt from ready-made features, and so cannot read pages."""
        return isinstance(self.descriptor, Columns)

    def check_reads(self, table: bool) -> None:
        if table != self.reads_tables:
            reads_pages = "this model reads pages, not a table of features: give them as data.root"
            raise InputError(reads_pages if table else CANNOT_READ_PAGES)

    def predict(
        self, source: Input | Iterable[Input], *, familiar_only: bool = True, adapt: bool = False
    ) -> list[Prediction]:
        """A prediction for every page of a path (file, folder, archive), image or 2-D uint8 array.

        Several may be given. An array's `path` is "array <index>". `familiar_only=False` gives a
        class even to pages that are unlike the training pages, or much shorter. `adapt=True`
        standardises 20 or more pages of another corpus by their own statistics. A model that learnt
        from a table of features takes such a table instead, as a DataFrame or a file.
        """
        if self.reads_tables:
            path = as_file(source)
            self.check_reads(table=isinstance(path, str | PathLike) and is_number_table(Path(path)))
            return list(self.stream_rows(self.read_rows(DataConfig(features=str(path))), adapt))
        if isinstance(source, str | PathLike | Image.Image | np.ndarray | torch.Tensor):
            source = [source]
        return list(self.stream(as_sources(source), familiar_only=familiar_only, adapt=adapt))

    def stream(
        self,
        files: Sequence[Source],
        timings: Timings | None = None,
        *,
        familiar_only: bool = True,
        adapt: bool = False,
    ) -> Iterator[Prediction]:
        """Predictions in the files' order, in bounded memory unless adapted. Fills in `timings`."""
        known = self.familiarity if familiar_only else Familiarity()
        return self._answers(self._described(files, timings, known, adapt), adapt)

    def read_rows(self, data: DataConfig) -> NumberTable:
        path = Path(str(data.features)).expanduser()
        return read_numbers(path, data, self.descriptor.feature_names)

    def stream_rows(self, table: NumberTable, adapt: bool = False) -> Iterator[Prediction]:
        rows = zip(table.row_names, table.values, strict=True)
        return self._answers((PageRecord(name, features=row) for name, row in rows), adapt)

    def _answers(self, records: Iterator[PageRecord], adapt: bool) -> Iterator[Prediction]:
        while batch := list(islice(records, None if adapt else PAGES_AT_ONCE)):
            rows = np.array([record.features for record in batch if record.features is not None])
            rows = self.adapted(rows) if adapt else rows
            answers = iter(self.decision.probabilities(rows).tolist() if len(rows) else [])
            for record in batch:
                if record.features is None:
                    yield Prediction(record.path, record.page, record.status, broken=record.broken)
                    continue
                probabilities = dict(zip(self.classes, next(answers), strict=True))
                predicted = max(probabilities, key=probabilities.__getitem__)
                yield Prediction(record.path, record.page, record.status, predicted, probabilities)

    def adapted(self, rows: np.ndarray) -> np.ndarray:
        return adaptation.adapt(rows, rows, self.decision, self.scaling)

    def _described(
        self, files: Sequence[Source], timings: Timings | None, known: Familiarity, any_script: bool
    ) -> Iterator[PageRecord]:
        """A record has features only if its page is to get a class."""
        outputs = [Output(self.descriptor, self.device)]
        if known.reads_looks:
            outputs.append(Output(Look(), self.device))
        for record, *others in describe_together(
            files, self.preprocessor, outputs, timings=timings
        ):
            if record.features is not None:
                look = others[0].features if others else record.features
                [record.status] = known.statuses(np.array([look]), any_script)
                record.features = record.features if record.status == OK else None
            yield record

    def save(self, path: str | PathLike[str]) -> None:
        self.check_storable()
        write_model_file(Path(path).expanduser(), *self._contents())

    def check_storable(self) -> None:
        """Users' own parts must come out the same when built from what would be stored."""
        parts = [self.preprocessor.spec, self.descriptor.spec]
        if any(targets_in(parts)) or isinstance(self.decision, EstimatorDecision):
            try:
                spec, sections = self._contents()
                _assemble(json.loads(json.dumps(spec)), sections, torch.device("cpu"))
            except Exception as error:  # It runs the user's code on other arguments.
                raise InputError(
                    "the model cannot be stored. A part's arguments must be JSON values or other "
                    f"parts, and a classifier may hold no lambda. Opening it fails: {error}"
                ) from error

    @property
    def identity(self) -> str:
        spec, sections = self._contents()
        arrays = b"".join(array.tobytes() for array in sections["classifier"].values())
        return hashlib.sha256(repr(spec).encode() + arrays).hexdigest()

    def _contents(self) -> tuple[Spec, Sections]:
        decision, state = self.decision, self.descriptor.state_dict()
        spec = {
            "release": __version__,
            "target": self.target,
            "classes": self.classes,
            "synthetic": self.synthetic,
            "preprocess": _describe(self.preprocessor),
            "features": _describe(self.descriptor),
            "classifier": {"kind": decision.kind, "settings": decision.settings},
        }
        return spec, {
            "features": {name: tensor.cpu().numpy() for name, tensor in state.items()},
            "classifier": decision.arrays,
            "seen": self.seen.arrays,
            "scaling": self.scaling,
            "familiar": self.familiarity.arrays,
        }


def load_model(path: str | PathLike[str], device: str | torch.device = "auto") -> Model:
    """Open a model file. Nothing is downloaded, and nothing that the file names is imported.

    A model with your own parts needs them imported first: `import mymethod; load_model(path)`.
    """
    where = resolve_device(device)
    spec, sections = read_model_file(Path(path).expanduser())
    try:
        release = spec["release"]
        return _assemble(spec, sections, where, path)
    except InputError as error:
        raise InputError(f"{path}: {error} (written by release {release})") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: not a model that this release can read ({error!r})") from error


def _describe(step: Preprocessor | Descriptor) -> Spec:
    return {"spec": step.spec, "identity": step.identity}


def _assemble(spec: Spec, sections: Sections, device: torch.device, path: Any = None) -> Model:
    require_imported([spec["preprocess"]["spec"], spec["features"]["spec"]])
    preprocessor = Preprocessor(**spec["preprocess"]["spec"])
    descriptor = build_descriptor(spec["features"]["spec"], sections.get("features", {}))
    today = {"preprocess": preprocessor.identity, "features": descriptor.identity}
    stored = {group: spec[group]["identity"] for group in today}
    if found := incompatibilities(stored, today):
        raise InputError(
            f"it was trained on other features: {'; '.join(found)}. "
            "Train it again, or use the code that wrote it"
        )
    for edited in differences(stored, today).values():
        logger.warning("%s: since training, %s. On a test page it computes the same", path, edited)
    kind, settings = spec["classifier"]["kind"], spec["classifier"]["settings"]
    decision = (
        EstimatorDecision.restore(spec["classes"], sections["classifier"])
        if kind == EstimatorDecision.kind
        else Decision(kind, spec["classes"], settings, sections["classifier"], str(device))
    )
    known = Seen(sections.get("seen", {})), Familiarity(sections.get("familiar", {}))
    return Model(
        preprocessor,
        descriptor,
        decision,
        spec["target"],
        spec["synthetic"],
        *known,
        sections.get("scaling", {}),
        device,
    )
