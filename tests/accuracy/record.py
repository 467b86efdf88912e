"""Writes the errors that the gate holds the solver to: python -m tests.accuracy.record

Run it after a change that lowers them, so that the gain is kept. They are means over several seeds.
"""

import json
from pathlib import Path

import numpy as np

from tests.accuracy.cases import CASES

RECORDED = Path(__file__).with_name("recorded.json")

if __name__ == "__main__":
    errors = {}
    for name, make in CASES.items():
        case = make()
        found, covered = np.transpose([case.score(seed) for seed in range(3)])
        errors[name] = float(f"{found.mean():.4g}")
        print(f"{name:25} errors {found.round(4)}  coverage {covered.round(2)}", flush=True)
    RECORDED.write_text(json.dumps(errors, indent=2) + "\n")
