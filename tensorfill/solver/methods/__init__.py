"""The table of methods. Each is imported when it is first used."""

from dataclasses import dataclass
from importlib import import_module

from tensorfill.core.parameters import Method
from tensorfill.solver.solution import Solver


@dataclass(frozen=True)
class Entry:
    module: str
    function: str = "solve"
    has_priors: bool = False  # with which it can estimate an empty slice from its neighbours

    def solver(self) -> Solver:
        solver: Solver = getattr(import_module(f"tensorfill.solver.methods.{self.module}"), self.function)
        return solver


METHODS: dict[Method, Entry] = {
    "auto": Entry("auto", "solve_auto", has_priors=True),
    "block-tt": Entry("auto", "solve_block_tt", has_priors=True),
    "cp": Entry("auto", "solve_cp", has_priors=True),
    "tucker": Entry("tucker", has_priors=True),
    "soft-impute": Entry("soft_impute"),
    "convex-tucker": Entry("convex_tucker"),
}
