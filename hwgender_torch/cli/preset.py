"""What an experiment's file may hold beside a job's settings."""

from dataclasses import dataclass, field, fields
from typing import Any

from hwgender_torch.errors import InputError
from hwgender_torch.rules import TEXT, Rule, check_settings, number

_PER_CENT = number(0, 100)


def _by_label(value: Any, rule: Rule) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(rule.accepts, value.values()))


_RULES = {
    "title": TEXT,
    "jobs": Rule("one or more lines of `label: overrides`", lambda jobs: _by_label(jobs, TEXT)),
    "paper_accuracy": Rule(
        "a percentage, or one for each label",
        lambda value: _PER_CENT.accepts(value) or _by_label(value, _PER_CENT),
    ),
}


@dataclass(frozen=True)
class Preset:
    title: str = "Sweep"
    jobs: dict[str, str] = field(default_factory=dict)
    paper_accuracy: float | dict[str, float] | None = None

    def figure(self, label: str) -> float | None:
        """The paper's accuracy for a job, as a fraction."""
        printed = self.paper_accuracy
        per_cent = printed.get(label) if isinstance(printed, dict) else printed
        return None if per_cent is None else round(per_cent / 100, 6)


PRESET_KEYS = tuple(item.name for item in fields(Preset))


def take_preset(settings: dict[str, Any]) -> Preset:
    """Remove the preset's keys from the settings."""
    taken = {key: settings.pop(key) for key in PRESET_KEYS if key in settings}
    check_settings("experiment", taken, _RULES)
    preset = Preset(**taken)
    if not all(isinstance(label, str) for label in preset.jobs):
        raise InputError("the labels of an experiment's jobs must be text: quote numbers")
    return preset
