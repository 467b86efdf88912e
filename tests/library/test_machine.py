"""What the machine allows, and what it keeps between runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tensorfill
from tensorfill.core import machine

VERSION_2 = (
    "0::/box/own",
    {"box/memory.max": 10**8, "box/own/memory.max": "max", "box/cpu.max": "50000 100000"},
)
VERSION_1 = (
    "4:memory:/box\n3:cpu:/box",
    {
        "memory/box/memory.limit_in_bytes": 10**8,
        "cpu/box/cpu.cfs_quota_us": 100_000,
        "cpu/box/cpu.cfs_period_us": 100_000,
    },
)
ASK_A_KERNEL = """
from tensorfill.solver.kernels.jit import _cache_folder
print(_cache_folder())
"""


@pytest.mark.parametrize(("membership", "files"), [VERSION_2, VERSION_1])
def test_a_containers_limits_count_as_the_machines(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert (machine.memory.__wrapped__(), machine.cpus.__wrapped__()) == (10**8, 1)


def test_a_change_to_any_kernel_file_gives_another_cache(tmp_path):
    def folder():
        options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
        return subprocess.check_output([sys.executable, "-c", ASK_A_KERNEL], text=True, **options)

    copy = tmp_path / "tensorfill"
    shutil.copytree(Path(tensorfill.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    before = folder()
    assert folder() == before
    with (copy / "solver" / "kernels" / "simd.py").open("a") as inlined:
        inlined.write("CHANGED = True\n")
    assert folder() != before
