"""The evaluate command: score a saved model on labelled pages that it has not seen."""

from dataclasses import replace

import numpy as np

from hwgender_torch.config import Config, DataConfig
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.protocol import Protocol
from hwgender_torch.evaluation.unseen import pages_in_scope, plan_evaluation
from hwgender_torch.workflows.feature_table import load_features
from hwgender_torch.workflows.model import load_model
from hwgender_torch.workflows.results import check_broken, write_results


def evaluate(config: Config) -> int:
    if config.model is None or config.data.root is None:
        raise InputError("evaluate needs model=FILE and data.root=DIR")
    protocol = Protocol.from_spec(config.protocol)
    model = load_model(config.model, config.device)
    classes = list(model.classes)
    if config.data.target == DataConfig.target:
        config = replace(config, data=replace(config.data, target=model.target))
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
    probabilities[0, rows] = model.decision.probabilities(table.features[rows])
    write_results(config, table, plan, probabilities, model, chosen={})
    return 0
