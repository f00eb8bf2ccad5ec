"""The plan for scoring a trained model, on the pages and writers that it has not seen."""

import pandas as pd

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.leaks import checks as leaks
from hwgender_torch.evaluation.leaks.seen import Seen
from hwgender_torch.evaluation.splits.plan import Plan, link_pages, tally, valid_notes
from hwgender_torch.evaluation.splits.protocol import Protocol
from hwgender_torch.evaluation.splits.units import find_units
from hwgender_torch.status import OK, SEEN_PAGE, SEEN_WRITER, UNLABELLED
from hwgender_torch.wording import counted, listed

_OTHER_PEOPLE = (
    "If this corpus gives the same ids to other people, set protocol.exclude_seen=copies"
)


def pages_in_scope(pages: pd.DataFrame, protocol: Protocol, classes: list[str]) -> pd.Series:
    """The pages that the protocol asks about. Needs only the label table, and refuses a bad one."""
    pages = protocol.with_split(pages)
    scope = protocol.may_test(pages)
    if protocol.name not in ("auto", "cv") and protocol.method(pages) == "holdout":
        scope &= pages["split"] == "test"
    labels = pages["label"][scope].dropna()
    if labels.empty:
        raise InputError("no page has a label to score: give data.labels, or use hwgender predict")
    if unknown := sorted(set(labels) - set(classes)):
        example = pages["path"][scope & (pages["label"] == unknown[0])].iloc[0]
        raise InputError(
            f"the model does not know class {listed(unknown)} (see {example}); "
            f"its classes are {listed(classes)}"
        )
    return scope


def plan_evaluation(
    pages: pd.DataFrame, protocol: Protocol, classes: list[str], seen: Seen
) -> Plan:
    scope = pages_in_scope(pages, protocol, classes)
    notes = valid_notes(pages, protocol)
    pages, copies, _ = link_pages(protocol.with_split(pages))
    labelled = scope & pages["label"].notna() & ~pages["broken"]
    verdicts = leaks.recognise(pages, seen, trust_ids=protocol.exclude_seen != "copies")
    known = verdicts[labelled & (verdicts != OK)]
    notes += leaks.copy_notes(pages, copies)
    seen_note = _seen_note(known, protocol, bool(seen.has_writer(pages[labelled]).any()))
    if len(known):
        notes.append(seen_note)
    if seen.outdated:
        notes.append("Another release made the model: only exact copies of its pages are noticed.")
    if not len(seen.signatures) and pages["writer"][labelled].isna().any():
        notes.append("The model holds no record of its writers' hands, so only copies are noticed.")
    if protocol.exclude_seen != "none":
        pages["status"] = pages["status"].mask(labelled & (verdicts != OK), verdicts)
        labelled &= verdicts == OK

    scored = pages[labelled & (pages["status"] == OK)]
    if scored.empty:
        way_out = "Use other pages, or protocol.exclude_seen=none to score these regardless"
        raise InputError(
            f"no page is left to score. {seen_note} {way_out}"
            if len(known)
            else f"no page is left to score; the pages are: {tally(pages[scope])}"
        )
    if groups := list(scored["group"][seen.has(scored["group"])].unique()):
        notes.append(
            f"The model was trained on {counted(len(groups), 'group')} of the same name "
            f"({listed(groups)}). If they are the same groups, the score is optimistic."
        )

    units, kept_together = find_units(pages[labelled], protocol.folds)
    pages = pages.assign(
        unit=units.reindex(pages.index, fill_value=0),
        train=False,
        test=labelled,
        predict=scope & (pages["status"] == UNLABELLED) & (pages["digest"] != ""),
    )
    folds = pages[["test"]].to_numpy(int).T
    return Plan(protocol, "evaluate", classes, pages, folds, kept_together, len(copies), notes)


def _seen_note(known: pd.Series, protocol: Protocol, shares_ids: bool) -> str:
    copies, by_writer = (int((known == kind).sum()) for kind in (SEEN_PAGE, SEEN_WRITER))
    found = [f"{counted(copies, 'page')} that the model was trained on"] * bool(copies)
    found += [f"{counted(by_writer, 'page')} by writers that it has seen"] * bool(by_writer)
    if protocol.exclude_seen == "none":
        return f"The score is optimistic: it includes {' and '.join(found)}."
    by_id = by_writer and shares_ids and protocol.exclude_seen == "all"
    way_out = f" {_OTHER_PEOPLE}." if by_id else ""
    return f"Left out of the model's score: {' and '.join(found)}.{way_out}"
