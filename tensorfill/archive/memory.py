"""The part of a model file from which draws and updates go on: one state of each chain, and a few facts of the fit."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from tensorfill.archive.container import Arrays, Stored, as_json, from_json
from tensorfill.solver.holdout.persistence import LENGTHS
from tensorfill.solver.memory import Memory
from tensorfill.solver.sampler.policy import Assumptions
from tensorfill.solver.sampler.saved import SavedChains
from tensorfill.solver.sampler.state import ChainState

MEMORY_PART = {"memory": r"memory(_persistence|_gaussian|_slices_\d+|_chain_\d+_\d+)?"}
_STATE = (
    "factorisation",
    "limits",
    "seed",
    "hot",
    "stage",
    "sweeps",
    "noise",
    "overshoot",
    "first_rank",
    "threshold",
)


def encode_memory(memory: Memory | None) -> Arrays:
    if memory is None:
        return {}
    facts = {
        "gain": memory.gain,
        "effort": memory.effort,
        "specialists": memory.specialists,
        "tested": memory.tested,
    }
    arrays: Arrays = {
        f"memory_slices_{axis}": own for axis, own in enumerate(memory.slices) if own is not None
    }
    if (chains := memory.chains) is not None:
        states = [
            {name: getattr(state, name) for name in _STATE} | {"assumptions": asdict(state.assumptions)}
            for state in chains.states
        ]
        facts |= {
            "states": states,
            "weights": chains.weights,
            "order": chains.order,
            "error": chains.error,
            "worth": chains.worth,
        }
        for number, state in enumerate(chains.states):
            arrays |= {f"memory_chain_{number}_{place}": array for place, array in enumerate(state.arrays)}
    return arrays | {
        "memory": as_json(facts),
        "memory_persistence": memory.persistence,
        "memory_gaussian": memory.gaussian_shares,
    }


def decode_memory(arrays: Stored, shape: tuple[int, ...]) -> Memory | None:
    """`shape` is the folded one. Kernels do not check their indices, so the chains must fit it."""
    if "memory" not in arrays:
        return None
    facts, slices = (
        from_json(arrays["memory"]),
        [arrays.get(f"memory_slices_{axis}") for axis in range(len(shape))],
    )
    chains = None
    if "states" in facts:
        sizes = [shape[axis] if (own := slices[axis]) is None else len(own) for axis in facts["order"]]
        states = [_state(arrays, number, stored, sizes) for number, stored in enumerate(facts["states"])]
        chains = SavedChains(states, facts["weights"], tuple(facts["order"]), facts["error"], facts["worth"])
    persistence = np.reshape(arrays["memory_persistence"], (-1, len(LENGTHS)))
    cells, gaps = facts["tested"]
    return Memory(
        chains,
        slices,
        facts["gain"],
        facts["effort"],
        tuple(facts["specialists"]),
        (cells, gaps),
        persistence,
        arrays["memory_gaussian"],
    )


def _state(arrays: Stored, number: int, stored: dict[str, Any], sizes: list[int]) -> ChainState:
    kind, assumptions = stored["factorisation"], Assumptions(**stored["assumptions"])
    own = [arrays[f"memory_chain_{number}_{place}"] for place in range(len(sizes) + (kind == "tucker"))]
    ranks = [array.shape[2] for array in own[: len(sizes)]]
    lefts = [1, *ranks[:-1]] if kind == "block-tt" else [1] * len(sizes)
    is_joined = {
        "cp": len(set(ranks)) == 1,
        "block-tt": ranks[-1] == 1,
        "tucker": list(own[-1].shape) == ranks,
    }[kind]
    if not is_joined or [array.shape for array in own[: len(sizes)]] != list(
        zip(sizes, lefts, ranks, strict=True)
    ):
        raise ValueError("a chain does not fit the shape")
    assumptions = replace(assumptions, lags=tuple(assumptions.lags))
    return ChainState(arrays=own, assumptions=assumptions, **{name: stored[name] for name in _STATE})
