"""The settings that each descriptor accepts."""

from hwgender_torch.errors import InputError
from hwgender_torch.rules import (
    FLAG,
    POSITIVE,
    Rule,
    Spec,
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
}


def check_features(spec: Spec) -> None:
    check_spec("features", spec, RULES)
    points = spec.get("points", 8)
    mapping = spec.get("mapping", "none" if spec["name"] == "ltp" else "u2")
    if mapping in ("none", "ri") and points > MAX_POINTS_FOR_ANY_MAPPING:
        raise InputError(
            f"features.mapping={mapping} has too many bins for points={points}: "
            f"use u2 or riu2, or at most {MAX_POINTS_FOR_ANY_MAPPING} points"
        )
    if spec["name"] == "ltp" and spec.get("radius") is None and points != 8:
        raise InputError(f"features.points={points} needs a radius: the 3x3 square has 8 points")
    radii = spec.get("radii", [])
    if spec.get("layout") == "paper" and len({r for r in radii if r == int(r)}) < len(radii):
        raise InputError(f"features.layout=paper needs distinct whole radii, not {radii}")
