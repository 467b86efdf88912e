"""Rows of labels in a form that is quick to pass between processes: each axis's distinct labels, and their codes."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Indices
from tensorfill.core.axes import UNKNOWN, Axis, label_columns

_CHUNK = 20_000  # labels that are unpickled at once, which holds the GIL


@dataclass(frozen=True)
class LabelTable:
    distinct: list[list[bytes]]  # for each axis, pickled lists
    codes: Indices  # rows x axes

    @staticmethod
    def of(blocks: Iterable[Sequence[Sequence[object]]], axes: Sequence[Axis], argument: str) -> LabelTable:
        """`blocks` are runs of rows."""
        known: list[dict[object, int]] = [{} for _ in axes]
        codes, start = [np.zeros((0, len(axes)), np.int32)], 0
        for rows in blocks:
            columns = zip(label_columns(rows, axes, argument, start), known, strict=True)
            # 1, 1.0 and true are one key, but three labels.
            own = [
                [seen.setdefault(x if type(x) is str else (type(x), x), len(seen)) for x in column]
                for column, seen in columns
            ]
            codes.append(np.array(own, np.int32).T)
            start += len(rows)
        labels = [[key[1] if isinstance(key, tuple) else key for key in seen] for seen in known]
        chunks = [
            [pickle.dumps(own[at : at + _CHUNK]) for at in range(0, len(own), _CHUNK)] for own in labels
        ]
        return LabelTable(chunks, np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def locate(self, axes: Sequence[Axis], shape: Sequence[int], argument: str = "labels") -> Indices:
        indices = np.empty(self.codes.shape, np.int32)
        for number, (axis, size) in enumerate(zip(axes, shape, strict=True)):
            found, codes = [np.zeros(0, np.int32)], self.codes[:, number]
            for chunk, labels in enumerate(map(pickle.loads, self.distinct[number])):
                found.append(axis.find_all(labels, size))
                if len(unknown := np.flatnonzero(found[-1] == UNKNOWN)):
                    rows = np.flatnonzero(np.isin(codes, chunk * _CHUNK + unknown))
                    raise axis.unknown(labels[unknown[0]], rows, size, argument)
            indices[:, number] = np.concatenate(found)[codes]
        return indices
