"""Grouping texts by meaning, from their vectors. Pure."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Linking costs the square of this. Further texts join the groups that these have formed.
_MOST_LINKED = 4000
# The mean cosine within a group, once what all the texts share is taken out. Chosen on the dev
# splits of CLINC150 and MASSIVE.
_LIKENESS = 0.35
# Among many texts, some two are that alike by chance.
_PAIR_LIKENESS = 0.5
# A few texts say little about what all such texts share, so some of that likeness is left in.
_FEW, _SHARED_LIKENESS = 50, 0.15


def group(vectors: Vectors) -> list[list[int]]:
    """Every row in one group. The largest group is first, and each begins with its most typical."""
    vectors = vectors - vectors.sum(0) / (len(vectors) + _FEW)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    least = _LIKENESS + _SHARED_LIKENESS * _FEW / (len(vectors) + _FEW)
    order = np.random.default_rng(0).permutation(len(vectors))
    groups, means = _link(vectors, [[int(row)] for row in order[:_MOST_LINKED]], least)
    for start in range(_MOST_LINKED, len(order), _MOST_LINKED):
        rows = order[start : start + _MOST_LINKED]
        for row, alike in zip(rows, vectors[rows] @ means.T, strict=True):
            if alike.max() >= least:
                groups[alike.argmax()].append(int(row))
    for pair in [each for each in groups if len(each) == 2]:
        if vectors[pair[0]] @ vectors[pair[1]] < _PAIR_LIKENESS:
            groups.append([pair.pop()])
    return sorted((_typical_first(rows, vectors) for rows in groups), key=len, reverse=True)


def _link(
    vectors: Vectors, groups: list[list[int]], least: float
) -> tuple[list[list[int]], Vectors]:
    """Average linkage. Groups that are each other's nearest can all be merged in one round."""
    means = vectors[[rows[0] for rows in groups]]
    while len(groups) > 1:
        alike = means @ means.T
        np.fill_diagonal(alike, -1)
        nearest, kept = alike.argmax(1), np.ones(len(groups), bool)
        for one, other in enumerate(nearest):
            if one < other and nearest[other] == one and alike[one, other] >= least:
                groups[one] += groups[other]
                means[one], kept[other] = vectors[groups[one]].mean(0), False
        if kept.all():
            break
        groups, means = [rows for rows, keep in zip(groups, kept, strict=True) if keep], means[kept]
    return groups, means


def _typical_first(rows: list[int], vectors: Vectors) -> list[int]:
    typical = vectors[rows] @ vectors[rows].mean(0)
    return [rows[place] for place in np.argsort(-typical, kind="stable")]
