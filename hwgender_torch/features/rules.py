"""The settings that each descriptor accepts."""

import re
from collections.abc import Mapping

from hwgender_torch.errors import InputError
from hwgender_torch.rules import (
    FLAG,
    POSITIVE,
    TEXT,
    Rule,
    Spec,
    check_settings,
    check_spec,
    list_of,
    number,
    one_of,
    optional,
    whole,
)

# With more points, `none` and `ri` would have over 65,536 and 4,116 bins a histogram.
MAX_POINTS_FOR_ANY_MAPPING = 16

BACKEND = one_of("auto", "conv", "fused")
_RADIUS = number(0.5, 256)
_MAPPING = one_of("u2", "riu2", "ri", "none")
_CIRCLE = {
    "points": whole(4, 32),
    "grid": optional(list_of(whole(1, 64), length=2)),
    "whole": FLAG,
    "backend": BACKEND,
}
_LBP = {**_CIRCLE, "radius": _RADIUS, "mapping": _MAPPING}
_TILES = {"scale": number(0.05, 4), "size": whole(16, 1024)}
# Names only: timm would follow a prefix such as hf-hub: in a model file's spec.
MODEL = Rule(
    "a timm model's name, or torchvision/NAME",
    lambda name: isinstance(name, str) and bool(re.fullmatch(r"(torchvision/)?[\w.-]+", name)),
)
_PARTS = Rule(
    "one or more named descriptors, such as {mlbp: {name: mlbp}, hinge: {name: hinge}}",
    lambda parts: (
        isinstance(parts, Mapping)
        and len(parts) > 0
        and all(TEXT.accepts(name) and isinstance(parts[name], Mapping) for name in parts)
    ),
)
_FUSION_STEPS = ("binarise", "drop_blank", "renormalise", "sqrt")
_WHICH_PARTS = Rule(
    "true, false or a list of the parts' names",
    lambda which: FLAG.accepts(which) or list_of(TEXT).accepts(which),
)

RULES: dict[str, dict[str, Rule]] = {
    "lbp": _LBP,
    "clbp": {**_LBP, "centre": optional(one_of("joint", "apart"))},
    "ltp": {**_LBP, "radius": optional(_RADIUS), "threshold": number(0, 255)},
    "lcp": {**_CIRCLE, "radius": _RADIUS},
    "rlbp": _LBP,
    "lbpv": _LBP,
    "mlbp": {
        **_CIRCLE,
        "radii": list_of(_RADIUS),
        "mapping": _MAPPING,
        "sigma": number(0, 16),
        "layout": one_of("compact", "paper"),
    },
    "gabor": {
        "scales": whole(1, 12),
        "orientations": whole(1, 36),
        "kernel_size": optional(
            Rule("an odd whole number", lambda size: whole(1).accepts(size) and size % 2 == 1)
        ),
        "fourier": FLAG,
        "spread": one_of("variance", "std"),
        "frequency": number(0.001, 0.5),
        "scale_step": number(1),
        "aspect_ratio": POSITIVE,
        "envelope": POSITIVE,
        "backend": BACKEND,
    },
    "obif": {
        "sigmas": list_of(number(0.5, 32)),
        "epsilon": number(0, 1),
        "columns": FLAG,
        "row_step": whole(1, 16),
    },
    "hinge": {"legs": list_of(whole(1, 256)), "directions": whole(4, 64)},
    "cold": {
        "steps": list_of(whole(1, 64)),
        "tolerance": number(0, 64),
        "directions": whole(2, 64),
        "rings": whole(3, 32),
        "span": Rule(
            "two lengths above 0, the shorter first",
            lambda span: list_of(POSITIVE, length=2).accepts(span) and span[0] < span[1],
        ),
    },
    "backbone": {
        **_TILES,
        "model": MODEL,
        "weights": optional(TEXT),
        "layers": optional(list_of(TEXT)),
        "pooling": one_of("mean", "mean_std", "correlation"),
    },
    "patches": {**_TILES, "count": whole(1, 256)},
    "fusion": {"parts": _PARTS, **dict.fromkeys(_FUSION_STEPS, _WHICH_PARTS)},
}


def check_features(spec: Spec, group: str = "features") -> None:
    check_spec(group, spec, RULES)
    if spec["name"] == "fusion":
        _check_fusion(spec, group)
    points = spec.get("points", 8)
    mapping = spec.get("mapping", "none" if spec["name"] == "ltp" else "u2")
    if mapping in ("none", "ri") and points > MAX_POINTS_FOR_ANY_MAPPING:
        raise InputError(
            f"{group}.mapping={mapping} has too many bins for points={points}: "
            f"use u2 or riu2, or at most {MAX_POINTS_FOR_ANY_MAPPING} points"
        )
    if spec["name"] == "ltp" and spec.get("radius") is None and points != 8:
        raise InputError(f"{group}.points={points} needs a radius: the 3x3 square has 8 points")
    if spec.get("columns", True) and len(spec.get("sigmas", ())) == 1:
        raise InputError(f"{group}.sigmas needs two or more scales, or columns=false")
    radii = spec.get("radii", [])
    if spec.get("layout") == "paper" and len({r for r in radii if r == int(r)}) < len(radii):
        raise InputError(f"{group}.layout=paper needs distinct whole radii, not {radii}")


def _check_fusion(spec: Spec, group: str) -> None:
    parts = spec.get("parts", {})
    check_settings(group, {"parts": parts}, RULES["fusion"])
    for name, part in parts.items():
        check_features(part, f"{group}.parts.{name}")
        if part["name"] == "patches":
            raise InputError(f"{group}.parts.{name} cannot be patches: they are pixels")
    for step in _FUSION_STEPS:
        if not isinstance(spec.get(step, False), bool):
            check_settings(group, {step: spec[step]}, {step: list_of(one_of(*parts))})
