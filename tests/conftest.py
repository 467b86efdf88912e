import os

# Tests run side by side, and idle BLAS threads would spin on the cores that the others need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["tests.support.fixtures"]
