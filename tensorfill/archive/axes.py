"""Axes with their labels and facts, as every file stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tensorfill.archive.container import Arrays, Stored, as_json, from_json
from tensorfill.core.axes import Axis

AXES_PART = {"axes": r"axis_labels|axis_label_instants_\d+", "features": r"axis_features_\d+"}


def encode_axes(axes: Sequence[Axis]) -> Arrays:
    described = [
        {
            "name": axis.name,
            "labels": axis.labels,
            "origin": axis.origin,
            "cycles": axis.cycles,
            "quantities": axis.quantities,
            "ordered": axis.ordered,
            "levels": {str(index): own for index, own in axis.levels.items()},
            "feature_names": axis.feature_names,
        }
        for axis in axes
    ]
    arrays: Arrays = {"axis_labels": as_json(described)}
    for number, axis in enumerate(axes):
        if axis.instants is not None:
            arrays[f"axis_label_instants_{number}"] = axis.instants
        if axis.features is not None:
            arrays[f"axis_features_{number}"] = axis.features
    return arrays


def decode_axes(arrays: Stored, shape: Sequence[int]) -> tuple[Axis, ...]:
    axes = []
    for number, (stored, size) in enumerate(zip(from_json(arrays["axis_labels"]), shape, strict=True)):
        labels = None if stored["labels"] is None else tuple(stored["labels"])
        instants = arrays.get(f"axis_label_instants_{number}")
        features = arrays.get(f"axis_features_{number}")
        if any(each is not None and len(each) != size for each in (labels, instants, features)):
            raise ValueError("each slice needs one label")
        facts = tuple(stored.get("cycles", ())), stored.get("quantities", False), stored.get("ordered")
        levels = {int(index): tuple(own) for index, own in stored.get("levels", {}).items()}
        axes.append(
            Axis(
                stored["name"],
                labels,
                stored["origin"],
                instants,
                *facts,
                levels,
                features,
                tuple(stored.get("feature_names", ())),
            )
        )
    return tuple(axes)


def axes_of_version_1(old: Stored, shape: Sequence[int], facts: Mapping[str, Any]) -> tuple[Axis, ...]:
    """The axes of a version 1 file, which kept their facts apart from their labels, and none for bare indices."""
    axes = decode_axes(old, shape) if "axis_labels" in old else (Axis(),) * len(shape)
    return tuple(
        replace(
            axis,
            cycles=tuple(facts["periods"].get(str(number), ())),
            quantities=number == facts["quantity_axis"],
        )
        for number, axis in enumerate(axes)
    )
