"""One module for each method, named after it. Each is imported when it is first used."""

from importlib import import_module

from tensorfill.solver.task import Method


def method_named(name: str) -> Method:
    method: Method = import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
    return method
