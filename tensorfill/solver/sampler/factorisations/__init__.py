"""The kinds of model that a chain can sample: a tensor train, CP and Tucker."""

from tensorfill.solver.sampler.factorisations.base import Factorisation
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.factorisations.train import Train
from tensorfill.solver.sampler.factorisations.tucker import Tucker

BY_NAME: dict[str, type[Factorisation]] = {kind.name: kind for kind in (Train, CP, Tucker)}
