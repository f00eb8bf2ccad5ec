"""Training on only some of the writers, for a learning curve. The scored pages stay the same."""

import numpy as np
import pandas as pd

from hwgender_torch.errors import InputError

# A classifier's own search needs a writer of each class on both sides.
_LEAST_A_CLASS = 2


def writer_order(pages: pd.DataFrame, seed: int) -> pd.Series:
    """A random rank for each page's hand, whatever the order of the files."""
    hands, found = pd.factorize(pages.groupby("hand")["digest"].transform("min"), sort=True)
    return pd.Series(np.random.default_rng(seed).permutation(len(found))[hands], pages.index)


def fewer_writers(
    pages: pd.DataFrame, train: np.ndarray, order: pd.Series, amount: float
) -> np.ndarray:
    """The training pages of a number of writers or, up to 1, a share of them.

    The classes keep their proportions, and a larger amount keeps the writers of a smaller one.
    """
    labels = pages["label"][train].groupby(order[train]).first()
    count = round(amount * len(labels)) if amount <= 1 else int(amount)
    if count > len(labels):
        raise InputError(
            f"protocol.train_writers={count}, but there are only {len(labels)} to train on"
        )
    # A writer's turn is how far through their class they come, so the classes fill up in step.
    places = labels.groupby(labels).cumcount()
    turns = ((places + 0.5) / labels.map(labels.value_counts())).mask(places < _LEAST_A_CLASS, 0)
    chosen = turns.sort_values(kind="stable").index[: max(count, (turns == 0).sum())]
    return train & order.isin(chosen).to_numpy()
