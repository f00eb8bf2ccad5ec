"""The optional parts, and how to install one that is missing."""

from hwgender_torch.errors import InputError

_PACKAGES = {"deep": "timm", "launchers": "hydra-joblib-launcher hydra-submitit-launcher"}


def missing_extra(extra: str, wanted_by: str) -> InputError:
    return InputError(
        f"{wanted_by} needs the {extra} extra: pip install {_PACKAGES[extra]} "
        f'(or, in a clone, pip install ".[{extra}]")'
    )
