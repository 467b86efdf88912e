"""Fill the gaps in large, sparsely observed matrices and tensors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tensorfill.client import Client
    from tensorfill.core.errors import FillWarning, InputError, ServiceError, TensorfillError
    from tensorfill.core.parameters import Parameters
    from tensorfill.core.report import Progress, Report
    from tensorfill.fitting import fit
    from tensorfill.imputing import impute, impute_file
    from tensorfill.model import Model, load

__all__ = [
    "Client",
    "FillWarning",
    "InputError",
    "Model",
    "Parameters",
    "Progress",
    "Report",
    "ServiceError",
    "TensorfillError",
    "fit",
    "impute",
    "impute_file",
    "load",
]

# Loaded on first use, so that the command line and the client start without NumPy or Numba.
_HOMES = {
    "Client": "client",
    "FillWarning": "core.errors",
    "InputError": "core.errors",
    "Model": "model",
    "Parameters": "core.parameters",
    "Progress": "core.report",
    "Report": "core.report",
    "ServiceError": "core.errors",
    "TensorfillError": "core.errors",
    "fit": "fitting",
    "impute": "imputing",
    "impute_file": "imputing",
    "load": "model",
}


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module(f"{__name__}.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
