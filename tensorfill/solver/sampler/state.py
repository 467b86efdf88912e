"""A chain's state: plain numbers, text and arrays, which can be copied, saved and resumed on any cells."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tensorfill.solver.sampler.noise import NoiseLevels
from tensorfill.solver.sampler.policy import Assumptions
from tensorfill.solver.sampler.priors import AxisPrior

# search: a lean chain learns its ranks, with equal noise and unrelated slices.
# burn-in: it learns noise levels and links between slices too. A rich chain begins here.
# sampling: the ranks are fixed.
# mode: as in the search, but at fixed ranks, and each step goes to the mode where it would have drawn.
Stage = Literal["search", "burn-in", "sampling", "mode"]


@dataclass
class ChainState:
    factorisation: str  # its name
    arrays: list[NDArray[np.floating]]
    assumptions: Assumptions
    limits: list[int]  # on the ranks
    seed: int  # with `sweeps`, it decides a sweep's random numbers
    hot: bool  # whether the noise may only fall slowly
    stage: Stage
    sweeps: int = 0
    noise: float = 1.0  # the variance of a typical cell
    overshoot: float = 0.0
    first_rank: int = 1
    noise_when_resized: float = 1.0
    has_clean_edge: bool = False  # whether each component was either strong or noise, at the last resizing
    priors: list[AxisPrior] = field(default_factory=list)  # none until the first sweep at these ranks
    noise_levels: NoiseLevels | None = None
    threshold: float | None = None  # of the probit likelihood, if the cells are 0/1

    @property
    def name(self) -> str:
        return f"{self.factorisation}, {self.assumptions.name}"
