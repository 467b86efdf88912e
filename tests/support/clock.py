"""Waiting that takes no time."""

import threading
import time


class Clock:
    """For the calling thread, `time.sleep` only moves `time.monotonic`, which otherwise stands still."""

    def __init__(self, monkeypatch):
        self.elapsed = 0.0
        start, owner = time.monotonic(), threading.current_thread()

        def replace(name, fake):
            real = getattr(time, name)
            monkeypatch.setattr(
                time, name, lambda *given: (fake if threading.current_thread() is owner else real)(*given)
            )

        replace("sleep", self.advance)
        replace("monotonic", lambda: start + self.elapsed)

    def advance(self, seconds):
        self.elapsed += seconds
