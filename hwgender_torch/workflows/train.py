"""The train command: measure by the protocol, then fit on every page that is not test."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from hwgender_torch.classifiers.build import build_classifier, fit_classifier
from hwgender_torch.config import Config
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.importance import Importance
from hwgender_torch.evaluation.leaks.seen import Seen
from hwgender_torch.evaluation.splits.plan import plan_training
from hwgender_torch.evaluation.splits.protocol import Protocol
from hwgender_torch.status import OK
from hwgender_torch.wording import progress_bar
from hwgender_torch.workflows.adaptation import adapt, scaling_of
from hwgender_torch.workflows.feature_table import load_features
from hwgender_torch.workflows.model import Model
from hwgender_torch.workflows.results import Result, check_broken, conclude

CHECKPOINTS = "hwgender_checkpoints"


def train(config: Config) -> Result:
    protocol, device = Protocol.of(config.protocol), resolve_device(config.device)
    table = load_features(config, check=lambda corpus: protocol.check(corpus.table))
    check_broken(table, config)
    plan = plan_training(table.pages, protocol, config.seed)
    pages, features, descriptor, seed = plan.pages, table.features, table.descriptor, config.seed
    labels, units = pages["label"].to_numpy(object), plan.tuning_units
    checkpoints = Path(config.output_dir, CHECKPOINTS) if config.output_dir else None
    classifier = build_classifier(
        config.classifier,
        seed=seed,
        descriptor=descriptor,
        device=device,
        checkpoint_dir=checkpoints,
    )

    tested = (pages["test"] & (pages["status"] == OK) | pages["predict"]).to_numpy()
    if config.adapt and (tested & pages["train"]).any():
        raise InputError(
            "adapt=true is for scoring other pages than are trained on: give a test split, or "
            "protocol.train_script and protocol.test_script. Or use it with evaluate"
        )

    def fit(rows: np.ndarray) -> tuple[Any, dict[str, Any]]:
        X, y, hands = features[rows], labels[rows], pages["hand"].to_numpy()[rows]
        return fit_classifier(
            classifier, X, y, units[rows], seed, validation=plan.validation, writers=hands
        )

    importance = Importance(descriptor, plan, seed)

    def score(decision: Any, training: np.ndarray, rows: np.ndarray) -> np.ndarray:
        X = features[rows]
        if config.adapt:
            X = adapt(X, features[tested], decision, scaling_of(decision, features[training]))
        answers = decision.probabilities(X)
        importance.add(decision, rows, X, answers, donors=features[training])
        return answers

    # First, so that a model that cannot be stored is refused before the folds are fitted.
    trained, corpus = pages["train"].to_numpy(), table.corpus
    decision, chosen = fit(trained)
    model = Model(
        table.preprocessor,
        descriptor,
        decision,
        corpus.target,
        corpus.synthetic,
        Seen.of(pages[trained]),
        table.familiarity(trained, units),
        scaling_of(decision, features[trained]),
        device,
    )
    if config.output_dir:
        model.check_storable()

    probabilities = np.full((*plan.folds.shape, len(plan.classes)), np.nan)
    if (rows := plan.for_final_model).any():
        probabilities[0, rows] = score(decision, trained, rows)
    splits = list(plan.splits()) if plan.method == "cv" else []
    for repeat, _, training, scored in progress_bar(splits, "Cross-validating", unit="fold"):
        probabilities[repeat, scored] = score(fit(training)[0], training, scored)
    facts = {"importance": importance.ranking(), "training_writers": plan.training_writers}
    result = conclude(config, table, plan, probabilities, model, chosen, **facts)
    if checkpoints:
        shutil.rmtree(checkpoints, ignore_errors=True)
    return result
