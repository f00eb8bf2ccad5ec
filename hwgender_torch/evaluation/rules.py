"""The settings that each protocol accepts."""

from hwgender_torch.rules import TEXT, Rule, Spec, check_spec, one_of, optional, whole

_SHARED = {
    "train_script": optional(TEXT),
    "test_script": optional(TEXT),
    "text": optional(TEXT),
    "exclude_seen": one_of("all", "copies", "none"),
}
_WITH_FOLDS = {**_SHARED, "folds": whole(2), "repeats": whole(1)}

RULES: dict[str, dict[str, Rule]] = {
    "auto": _WITH_FOLDS,
    "cv": _WITH_FOLDS,
    "holdout": _SHARED,
    "icdar2013": _WITH_FOLDS,
    "icdar2015": _WITH_FOLDS,
}


def check_protocol(spec: Spec) -> None:
    check_spec("protocol", spec, RULES)
