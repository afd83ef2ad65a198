"""Runs the commands in build/bin as a user would."""

import contextlib
import json
import os
import re
import select
import shlex
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build/bin"
PATIENCE_S = 120  # Only a hang takes this long.
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]


def run(*command, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    options.setdefault("text", True)
    options.setdefault("timeout", PATIENCE_S)
    return subprocess.run([str(word) for word in command], **options)


def mpirun(*words, **options):
    return run(BIN / "mpirun", *words, **options)


def with_qemu_changed(folder, architecture, old, new, *more):
    """An environment in which our commands start QEMU with one text replaced, and more words."""
    shim = folder / f"qemu-system-{architecture}"
    shim.write_text(f'#!/bin/bash\nold={shlex.quote(old)} new={shlex.quote(new)}\n'
                    f'[[ "$*" = *"$old"* ]] && exec {shutil.which(shim.name)} '
                    f'"${{@/"$old"/"$new"}}" {shlex.join(map(str, more))}\n')
    shim.chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}


def run_peer(*command, **options):
    """Runs another MPI's launcher with an input that never ends. MPICH's forwards the end to its
    proxy, and dies of SIGPIPE if a short job is over by then."""
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w"):
        return run(*command, stdin=stdin, **options)


def output(result):
    """The standard output of a command that went well and complained of nothing."""
    assert result.returncode == 0 and not result.stderr, result.stderr
    return result.stdout


def refusal(result, status):
    """The one line with which a command gave up."""
    assert (result.returncode, result.stderr.count("\n")) == (status, 1), result.stderr
    return result.stderr.strip()


def report(result, status):
    """What mpirun itself said of a job that ended so."""
    assert result.returncode == status, result.stderr
    return re.findall(r"^mpirun: (.*)", result.stderr, re.M)


def line_of(word):
    """The place in faults.cpp that is marked with a word, as a report names it."""
    source = ROOT / "test/programs/faults.cpp"
    number, = [number for number, line in enumerate(source.read_text().splitlines(), 1)
               if line.endswith(f"// {word}")]
    return f"{source.relative_to(Path.cwd()) if Path.cwd() in source.parents else source}:{number}"


def cases_in(program):
    return re.findall(r"^CASE\((\w+)\)", (ROOT / f"test/programs/{program}.cpp").read_text(), re.M)


@contextlib.contextmanager
def background(*command, **options):
    for stream in ("stdin", "stdout", "stderr"):
        options.setdefault(stream, subprocess.PIPE)
    with subprocess.Popen([str(word) for word in command], bufsize=0, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, ending):
    text = b""
    while not text.endswith(ending.encode()):
        assert select.select([stream], [], [], PATIENCE_S)[0], f"only {text} came"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"only {text} came before the end"
        text += byte
    return text.decode()


@contextlib.contextmanager
def running_job(*words, **options):
    """mpirun in the background, once its program has printed "running"."""
    with background(BIN / "mpirun", *words, **options) as job:
        read_until(job.stdout, "running\n")
        yield job


def finish(job):
    """The status and the complaints of a command in the background."""
    _, errors = job.communicate(timeout=PATIENCE_S)
    return job.returncode, errors.decode()


def eventually(condition, patience_s=30):
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in map(int, children) for each in (child, *descendants(child))]


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


class Cluster:
    def __init__(self, process, hostfile):
        self.process = process
        self.hostfile = hostfile
        self.ports = [int(port) for port in re.findall(r"port=(\d+)", hostfile.read_text())]

    def mpirun(self, *words, **options):
        return mpirun("--hostfile", self.hostfile, *words, **options)

    def status(self):
        return json.loads(output(run(BIN / "barempi", "status", "-f", self.hostfile, "--json")))


@contextlib.contextmanager
def cluster(folder, *flags, **options):
    """Standing nodes. Their consoles go to a file beside the hostfile."""
    hostfile = folder / "hosts"
    command = (BIN / "barempi", "up", "--hostfile", hostfile, *flags)
    with open(folder / "console", "w") as console, \
            background(*command, stderr=console, **options) as up:
        assert read_until(up.stdout, "\n") == "ready\n"
        yield Cluster(up, hostfile)
        up.terminate()
        assert up.wait(PATIENCE_S) == 0
