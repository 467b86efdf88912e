"""Many random trees as one estimate: averaged, or boosted towards the chances of a category's levels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.kernels.simd import padded
from tensorfill.solver.kernels.trees import Growth, Tree, descend, grow
from tensorfill.solver.measures import FEW

_TREES, _ANY_DEPTH = 40, 60
_STEPS, _RATE, _BOOSTED_DEPTH = 100, 0.1, 4
_CUTS = 4  # of each feature that boosting tries at a split. A copy of a feature gets a cut of its own.
_RANDOM_NUMBERS = 4093  # for each tree


@dataclass(frozen=True)
class Forest:
    """Trees whose estimate is `start` plus the value of each tree's leaf."""

    start: Floats
    trees: list[Tree]

    @staticmethod
    def averaged(
        features: Floats,
        targets: Floats,
        tried: int,
        least_rows: int,
        most_rows: int,
        rng: np.random.Generator,
    ) -> Forest:
        """A forest of equal votes. With more than `most_rows` rows, each tree sees a sample of them."""
        table, start = _as_table(features), targets.mean(0)
        shares, growth = (
            ((targets - start) / _TREES).astype(np.float32, order="C"),
            Growth(tried, least_rows, _ANY_DEPTH),
        )
        return Forest(start, [_tree(table, shares, most_rows, growth, rng) for _ in range(_TREES)])

    @staticmethod
    def boosted(features: Floats, levels: Floats, rng: np.random.Generator) -> Forest:
        """Estimates the logs of the chances, by Newton steps. `levels` has a 1 in each row."""
        table, start = _as_table(np.tile(features, _CUTS)), np.log((levels.sum(0) + 0.5) / len(levels))
        growth, logs, trees = (
            Growth(table.shape[1], FEW, _BOOSTED_DEPTH),
            np.tile(start, (len(table), 1)),
            [],
        )
        for _ in range(_STEPS):
            chances = softmax(logs, 1)
            tree = _tree(table, (levels - chances).astype(np.float32, order="C"), len(table), growth, rng)
            leaves, nodes = descend(tree, table), len(tree.means)
            curvatures = [np.bincount(leaves, own, nodes) for own in (chances * (1 - chances)).T]
            tree.means[:] *= (
                _RATE * np.bincount(leaves, minlength=nodes)[:, None] / (np.transpose(curvatures) + 1)
            )
            logs += tree.means[leaves]
            trees.append(tree._replace(features=tree.features % np.int32(features.shape[1])))
        return Forest(start, trees)

    def predict(self, features: Floats) -> Floats:
        table, total = _as_table(features), np.tile(self.start, (len(features), 1))
        for tree in self.trees:
            total += tree.means[descend(tree, table)]
        return total


def _as_table(features: Floats) -> Singles:
    table = np.zeros((len(features), padded(features.shape[1])), np.float32)
    table[:, : features.shape[1]] = features
    return table


def _tree(table: Singles, targets: Singles, most_rows: int, growth: Growth, rng: np.random.Generator) -> Tree:
    count = len(table)
    rows = np.sort(rng.choice(count, most_rows, replace=False)) if count > most_rows else np.arange(count)
    random = rng.random(_RANDOM_NUMBERS + 2 * table.shape[1], np.float32)
    tree: Tree = grow(table, targets, rows.astype(np.int32), growth, random)
    return tree
