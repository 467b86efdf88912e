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


def hold(marker):
    """Add this process's id to a file, and run until the file is gone."""
    with marker.open("a") as file:
        print(os.getpid(), file=file)
    while marker.exists():
        time.sleep(0.02)
    return os.getpid()
