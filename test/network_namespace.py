"""A network that a test has to itself."""

import contextlib
import os
import sys

from harness import background, output, read_until, run


class Namespace:
    def __init__(self, holder):
        user = ["--user", "--preserve-credentials"] if os.getuid() else []
        self.enter = ["nsenter", "--target", holder.pid, "--net", *user]

    def run(self, *command):
        return run(*self.enter, *command)

    def ip(self, *lines):
        for line in lines:
            output(self.run("ip", *line.split()))


@contextlib.contextmanager
def namespace():
    user = ["--map-root-user"] if os.getuid() else []
    hold = "print('ready', flush=True); input()"
    with background("unshare", "--net", *user, sys.executable, "-c", hold) as holder:
        read_until(holder.stdout, "ready\n")
        yield Namespace(holder)
