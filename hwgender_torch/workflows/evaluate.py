"""The evaluate command: score a saved model on labelled pages that it has not seen."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hwgender_torch.config import DEFAULT_TARGET, Config, DataConfig
from hwgender_torch.data.corpus import table_path
from hwgender_torch.data.files import root_of
from hwgender_torch.data.files.tables import read_table
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.importance import Importance
from hwgender_torch.evaluation.splits.protocol import Protocol
from hwgender_torch.evaluation.splits.saved_model import pages_in_scope, plan_evaluation
from hwgender_torch.workflows.feature_table import load_features
from hwgender_torch.workflows.model import Model, load_model
from hwgender_torch.workflows.results import Result, check_broken, conclude

_NOTABLY_UNFAMILIAR = 0.1


def evaluate(config: Config) -> Result:
    root = root_of(config.data)
    if config.model is None or not (root or config.data.features):
        raise InputError("evaluate needs model=FILE and data.root=DIR")
    protocol = Protocol.of(config.protocol)
    given = config.model
    model = given if isinstance(given, Model) else load_model(given, config.device)
    classes = list(model.classes)
    model.check_reads(table=bool(config.data.features))
    target = config.data.target or _usual_target(config.data, root, model.target)
    config = replace(config, data=replace(config.data, target=target))
    table = load_features(
        config,
        model.preprocessor,
        model.descriptor,
        check=lambda corpus: pages_in_scope(corpus.table, protocol, classes),
    )
    check_broken(table, config)
    plan = plan_evaluation(table.pages, protocol, classes, model.seen)

    probabilities = np.full((*plan.folds.shape, len(classes)), np.nan)
    rows = plan.for_final_model
    X = model.adapted(table.features[rows]) if config.adapt else table.features[rows]
    probabilities[0, rows] = answers = model.decision.probabilities(X)
    importance = Importance(model.descriptor, plan, config.seed)
    importance.add(model.decision, rows, X, answers, donors=X)
    share = table.unfamiliar_share(rows & plan.pages["test"].to_numpy(), model.familiarity)
    if share and share > _NOTABLY_UNFAMILIAR:
        plan.notes.append(
            f"{share:.0%} of the scored pages are unlike the training pages, and predict would "
            "give them no class. The score measures transfer to other writing."
        )
    return conclude(
        config,
        table,
        plan,
        probabilities,
        model,
        chosen={},
        unfamiliar=share,
        importance=importance.ranking(),
    )


def _usual_target(data: DataConfig, root: Path | None, of_model: str) -> str:
    """The model's own column, unless the table has only the default one."""
    if of_model != DEFAULT_TARGET and root and (path := table_path(data, root)):
        table = read_table(path, replace(data, target=of_model))
        if not table.has(of_model) and (table.has(DEFAULT_TARGET) or table.has("male")):
            return DEFAULT_TARGET
    return of_model
