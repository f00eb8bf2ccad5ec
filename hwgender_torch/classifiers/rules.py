"""The settings that each classifier accepts, and the features that it can read."""

from hwgender_torch.errors import InputError
from hwgender_torch.features.rules import MODEL
from hwgender_torch.rules import (
    FLAG,
    POSITIVE,
    TEXT,
    Rule,
    Spec,
    check_spec,
    list_of,
    number,
    optional,
    whole,
)

_TRAINING = {"epochs": whole(1), "learning_rate": POSITIVE, "weight_decay": number(0)}
_END_TO_END = {**_TRAINING, "patience": whole(1), "batch_size": whole(2)}

RULES: dict[str, dict[str, Rule]] = {
    "svm": {"C": POSITIVE, "sigma": optional(POSITIVE), "blend": FLAG},
    "ann": {"widths": list_of(whole(1, 4096)), **_TRAINING},
    "cnn": {"channels": list_of(whole(1, 2048)), **_END_TO_END},
    "finetune": {"model": MODEL, "weights": optional(TEXT), **_END_TO_END},
}
READ_PATCHES = ("cnn", "finetune")


def check_classifier(spec: Spec) -> None:
    check_spec("classifier", spec, RULES)


def check_pairing(classifier: Spec, features: Spec) -> None:
    """Refuse a classifier with features that it cannot read."""
    name, patches = classifier["name"], features["name"] == "patches"
    if name in READ_PATCHES and not patches:
        raise InputError(
            f"classifier={name} learns from pixels: use features=patches, not {features['name']}"
        )
    if patches and name not in READ_PATCHES:
        raise InputError(
            f"features=patches holds raw pixels: use classifier=cnn or finetune, not {name}"
        )
