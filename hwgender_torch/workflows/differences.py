"""Each method's paired difference to the baseline or the best, and notes on how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.comparison import Paired, paired_sets
from hwgender_torch.evaluation.run import Run
from hwgender_torch.evaluation.scores.balance import IN_WORDS
from hwgender_torch.wording import counted, listed

DIFFERENCE = ["difference", "difference_low", "difference_high"]


@dataclass
class Differences:
    # Columns of results.csv, by method.
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    are_all_paired: bool = True


def differences(
    methods: Mapping[str, Sequence[Run]], score: str, baseline: str | None
) -> Differences:
    sets = paired_sets(methods)
    found = Differences(are_all_paired=len(sets) < 2)
    if len(sets) > 1:
        within = "; ".join(listed(tables) for tables in sets if len(tables) > 1)
        given = f"differences are given only within: {within}" if within else "none is compared"
        found.notes.append(f"Runs made on different pages or folds cannot be paired, so {given}.")
        if len({len(runs) for runs in methods.values()}) > 1:
            found.notes.append("The methods have different numbers of seeds: give all the same.")
    for tables in (tables for tables in sets if len(tables) > 1):
        best = max(tables, key=lambda name: fmean(run.metrics[score] for run in methods[name]))
        try:
            paired = Paired(tables, score)
        except InputError as error:
            notes = [f"No paired differences: {error}."]
        else:
            cells, note = _compared(paired, best, baseline if baseline in tables else None)
            found.cells |= cells
            notes = [note, paired.selection_estimate().note]
        found.notes += [f"{listed(tables)}: {note}" if len(sets) > 1 else note for note in notes]
    return found


def _compared(paired: Paired, best: str, baseline: str | None) -> tuple[dict[str, Any], str]:
    reference, to_best = baseline or best, paired.against(best, is_chosen=True)
    others = paired.against(baseline, is_chosen=False) if baseline else to_best
    cells = {}
    for name in paired.correct:
        estimate, p_value = others.get(name, ((0.0, 0.0, 0.0), None))
        cells[name] = {
            **dict(zip(DIFFERENCE, estimate, strict=False)),
            "p_value": p_value,
            "p_value_to_best": to_best[name][1] if name in to_best else None,
            "compared_with": reference,
            "compared_on": paired.score,
        }
    corrected = counted(len(others), "comparison") + " and for picking the best" * (not baseline)
    return cells, (
        f"Differences are in points of {IN_WORDS[paired.score]}, from the "
        f"{'baseline' if baseline else 'best'}, {reference}, on the same pages. Where p is above "
        f"0.05, the gap may be chance. p is corrected for {corrected}; the intervals are not."
    )
