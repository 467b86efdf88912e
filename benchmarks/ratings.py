"""Generated ratings of one to five stars, with a few busy users and popular items."""

import numpy as np

from benchmarks.sparse import Problem

TASTES = 30
_AT_ONCE = 1_000_000


def ratings(cells: int, shape: tuple[int, int], hidden: int) -> Problem:
    """A level for each user and item, tastes of falling strength, and noise that is larger than any of them."""
    rng, keys = np.random.default_rng(0), np.zeros(0, np.int64)
    shares = [rng.lognormal(0, spread, size) for spread, size in zip((1, 1.4), shape, strict=True)]
    while (lacking := cells + hidden - len(keys)) > 0:
        users, items = (
            np.repeat(np.arange(len(own)), rng.multinomial(lacking + cells // 5, own / own.sum()))
            for own in shares
        )
        keys = np.sort(np.append(keys, users * shape[1] + rng.permutation(items)))
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    indices = np.column_stack(np.divmod(rng.permutation(keys)[: cells + hidden], shape[1])).astype(np.int32)
    traits = [rng.standard_normal((size, TASTES + 1), np.float32) for size in shape]
    strengths, stars = 0.42 * np.arange(1, TASTES + 1, dtype=np.float32) ** -0.7, []
    for part in np.array_split(indices, -(-len(indices) // _AT_ONCE)):
        users, items = (own[at] for own, at in zip(traits, part.T, strict=True))
        liking = 3.6 + 0.4 * users[:, 0] + 0.45 * items[:, 0] + (users[:, 1:] * items[:, 1:]) @ strengths
        stars.append((liking + 0.7 * rng.standard_normal(len(part))).round().clip(1, 5))
    values = np.concatenate(stars)
    return Problem(shape, indices[:cells], values[:cells], indices[cells:], values[cells:])
