"""Work for a `Pool`, in a module that its processes can import."""

import os
import time


class DiesWhenSent:
    def __reduce__(self):
        os._exit(1)


class Result:
    pass


def die():
    os._exit(1)


def grow():
    """Takes a gigabyte, bit by bit."""
    kept = []
    for _ in range(100):
        kept.append(b"x" * 10**7)
        time.sleep(0.01)


def hold(marker):
    """Add this process's id to a file, and run until the file is gone."""
    with marker.open("a") as file:
        print(os.getpid(), file=file)
    while marker.exists():
        time.sleep(0.02)
    return os.getpid()
