"""The names and labels of axes, as every file stores them."""

from collections.abc import Sequence

from tensorfill.archive.container import Arrays, Stored, as_json, from_json
from tensorfill.core.axes import Axis

AXES_PART = {"axes": r"axis_labels|axis_label_instants_\d+"}


def encode_axes(axes: Sequence[Axis]) -> Arrays:
    described = [{"name": axis.name, "labels": axis.labels, "origin": axis.origin} for axis in axes]
    arrays: Arrays = {"axis_labels": as_json(described)}
    for number, axis in enumerate(axes):
        if axis.instants is not None:
            arrays[f"axis_label_instants_{number}"] = axis.instants
    return arrays


def decode_axes(arrays: Stored, shape: Sequence[int]) -> tuple[Axis, ...]:
    axes = []
    for number, (stored, size) in enumerate(zip(from_json(arrays["axis_labels"]), shape, strict=True)):
        labels = None if stored["labels"] is None else tuple(stored["labels"])
        instants = arrays.get(f"axis_label_instants_{number}")
        if any(each is not None and len(each) != size for each in (labels, instants)):
            raise ValueError("each slice needs one label")
        axes.append(Axis(name=stored["name"], labels=labels, origin=stored["origin"], instants=instants))
    return tuple(axes)
