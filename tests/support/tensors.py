"""Small dense tensors of known rank, and samples of their cells."""

import numpy as np

from tensorfill.core.checks import check_observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.holdout.split import single_cells
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.task import Task


def dense_train(cores):
    tensor = cores[0]
    for core in cores[1:]:
        tensor = np.tensordot(tensor, core, 1)
    return tensor[0, ..., 0]


def random_train(shape, ranks, seed=0):
    rng = np.random.default_rng(seed)
    sides = zip([1, *ranks], shape, [*ranks, 1], strict=True)
    tensor = dense_train([rng.standard_normal(side) for side in sides])
    return tensor / tensor.std()


def random_tucker(shape, ranks, seed=0):
    rng = np.random.default_rng(seed)
    tensor = rng.standard_normal(ranks)
    for size, rank in zip(shape, ranks, strict=True):
        tensor = np.tensordot(tensor, np.linalg.qr(rng.standard_normal((size, rank)))[0], (0, 1))
    return tensor / tensor.std()


def sample(tensor, share, noise=0.0, seed=1):
    """The arguments of `fit`."""
    rng = np.random.default_rng(seed)
    seen = rng.random(tensor.shape) < share
    return np.argwhere(seen), tensor[seen] + noise * rng.standard_normal(seen.sum()), tensor.shape


def denoised(model):
    return model.predict(np.argwhere(np.ones(model.shape)), denoise=True).reshape(model.shape)


def relative_error(model, tensor):
    return np.linalg.norm(denoised(model) - tensor) / np.linalg.norm(tensor)


def dense_tucker(components):
    tensor = components["tucker_core"]
    for axis in range(tensor.ndim):
        tensor = np.tensordot(tensor, components[f"factor_{axis}"], (0, 1))
    return tensor


def unfoldings(tensor):
    return [np.moveaxis(tensor, axis, 0).reshape(size, -1) for axis, size in enumerate(tensor.shape)]


def task_of(cells, share=0.1, **parameters):
    """What a method is given, for the arguments of `fit`."""
    observations, parameters = check_observations(*cells), Parameters(**parameters)
    split = single_cells(observations, share, np.random.default_rng(0))
    return Task.of(observations, split, parameters, Monitor(parameters, None))
