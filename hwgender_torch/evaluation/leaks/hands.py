"""Finding the pages that share a hand, from their writing alone. Labels play no part.

This is for splitting a corpus. It merges rather than misses, and cannot identify a person.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from hwgender_torch.evaluation.leaks.hand_space import HandSpace, evidence
from hwgender_torch.sharing import IN_SWEEP

# Hands whose mean cosine is at least this form a circle, of at most this share of the pages.
_CIRCLE_COSINE, _CIRCLE_SHARE = 0.15, 1 / 8
# So do hands that the evidence does not clearly tell apart.
_NOT_RULED_OUT = -10
_NEIGHBOURS = 12
# So that time grows linearly, a large corpus is compared in blocks, cut in several ways.
_BLOCK_ROWS, _PASSES = 3000, 4


@dataclass(frozen=True)
class Hands:
    """Numbers for each page. A *circle* joins hands that look alike, in case they are one."""

    hand: np.ndarray
    circle: np.ndarray
    # A row for each page and each of its nearest: `page`, `other`, `cosine`, and `margin`, the
    # evidence beyond what makes a hand.
    neighbours: pd.DataFrame


def enough_evidence(pages: int) -> float:
    """For two pages to be by one hand. The more pages, the likelier a chance resemblance."""
    return math.log(pages) - 1


@IN_SWEEP.by_content
def find_hands(signatures: np.ndarray) -> Hands:
    space, count = HandSpace.of(signatures), len(signatures)
    # Lower than for one pair, since a hand is judged by the mean over all its pairs.
    least = max(0.0, enough_evidence(count) - 3)
    hand = _merged(np.arange(count), space.rows, space.directions, evidence, least, count)
    most = count * _CIRCLE_SHARE
    # On lines and tiles the evidence is weak either way, so this merges much. On pages it does not.
    circle = _merged(hand, space.rows, space.directions, evidence, _NOT_RULED_OUT, most)
    circle = _merged(circle, space.directions, space.directions, np.inner, _CIRCLE_COSINE, most)
    neighbours = _nearest(space.directions)
    first, second = (space.rows[neighbours[end]] for end in ("page", "other"))
    margins = (
        first[:, 0] + second[:, 0] + np.einsum("ij,ij->i", first[:, 1:], second[:, 1:]) - least
    )
    return Hands(hand, circle, neighbours.assign(margin=margins))


def best_evidence(signatures: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each page, the most evidence that it shares its hand with one of the `known` pages."""
    new, old = np.split(HandSpace.of(np.concatenate([signatures, known])).rows, [len(signatures)])
    chunks = np.array_split(new, -(-len(new) // 256))
    return np.concatenate([evidence(chunk, old).max(axis=1) for chunk in chunks])


def _blocks(directions: np.ndarray, seed: int) -> list[np.ndarray]:
    """Row numbers, halved again and again along the direction in which a sample spreads most."""
    rng, blocks = np.random.default_rng(seed), [np.arange(len(directions))]
    while len(blocks[0]) > _BLOCK_ROWS:
        rows = blocks.pop(0)
        sample = directions[rng.choice(rows, 32)]
        axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
        blocks += np.array_split(rows[np.argsort(directions[rows] @ axis)], 2)
    return blocks


def _merged(
    sets: np.ndarray,
    rows: np.ndarray,
    directions: np.ndarray,
    likeness: Callable[[np.ndarray, np.ndarray], np.ndarray],
    least: float,
    most_pages: float,
) -> np.ndarray:
    """Sets of pages, joined by average linkage while they are alike enough and small enough."""
    for seed in range(_PASSES):
        means, places = (
            pd.DataFrame(v).groupby(sets).mean().to_numpy() for v in (rows, directions)
        )
        sizes, joined = np.bincount(sets), np.arange(len(means))
        for block in (blocks := _blocks(places, seed)):
            if len(block) > 1:
                cut = _cut(likeness(means[block], means[block]), least, sizes[block], most_pages)
                joined[block] = block[np.unique(cut, return_index=True)[1]][cut]
        sets = pd.factorize(joined[sets])[0]
        if len(blocks) == 1:
            break
    return sets


def _cut(likeness: np.ndarray, least: float, sizes: np.ndarray, most_pages: float) -> np.ndarray:
    top = likeness.max()
    tree = linkage(squareform(top - likeness, checks=False), "average")
    pages = sizes.tolist()
    for left, right in tree[:, :2].astype(int).tolist():
        pages.append(pages[left] + pages[right])
    is_refused = (top - tree[:, 2] < least) | (np.array(pages[len(sizes) :]) > most_pages)
    return fcluster(tree, 0.5, "monocrit", monocrit=is_refused.astype(float)) - 1


def _nearest(directions: np.ndarray) -> pd.DataFrame:
    found = []
    for seed in range(_PASSES if len(directions) > _BLOCK_ROWS else 1):
        for block in _blocks(directions, seed):
            cosines, count = (
                directions[block] @ directions[block].T,
                min(_NEIGHBOURS, len(block) - 1),
            )
            np.fill_diagonal(cosines, -2)
            best = np.argpartition(-cosines, count, axis=1)[:, :count]
            columns = {"page": block.repeat(count), "other": block[best].ravel()}
            found.append(
                pd.DataFrame(columns | {"cosine": np.take_along_axis(cosines, best, 1).ravel()})
            )
    pairs = pd.concat(found).drop_duplicates(["page", "other"])
    return pairs.sort_values("cosine", kind="stable").groupby("page").tail(_NEIGHBOURS)
