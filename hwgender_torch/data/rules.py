"""The settings that preprocessing accepts."""

from hwgender_torch.rules import FLAG, Spec, check_spec

RULES = {name: {"binarise": FLAG} for name in ("auto", "paper", "none")}


def check_preprocess(spec: Spec) -> None:
    check_spec("preprocess", spec, RULES)
