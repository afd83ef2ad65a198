import functools
import os
import shutil
import signal

import pytest

from harness import BIN, ROOT, cluster, mpirun, output, run, running_job

FLAGS = {"threads": ["-fopenmp", "-Wl,--no-warnings"], "faults": ["-g"]}
DYNAMIC = ("software", "classic", "files", "collectives", "spawning", "children")

# A shell has a command in the background ignore these, and mpirun would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests away from the user's own key and allocation."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("XDG_CONFIG_HOME", raising=False)
        patch.delenv("SLURM_JOB_ID", raising=False)
        yield


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds a program of test/programs with mpicxx, once for each board. Most are static.
    `also` is an object file to link with it."""
    folder = tmp_path_factory.mktemp("programs")

    @functools.cache
    def build(name, board, also):
        arch = {"pc": "x86_64", "rpi3": "aarch64"}[board]
        includes = [f"-I{ROOT / path}"
                    for path in ("lib", f"lib/libsys/arch/{arch}", f"test/programs/arch/{arch}")]
        (folder / board).mkdir(exist_ok=True)
        binary = (also.parent if also else folder / board) / name
        output(run(BIN / "mpicxx", "--board", board, "-std=c++20", "-O1", "-Wall", "-Wextra",
                   *([] if name in DYNAMIC else ["-static"]), "-Wno-psabi",
                   *FLAGS.get(name, []), *includes,
                   ROOT / f"test/programs/{name}.cpp", *filter(None, [also]), "-o", binary))
        return binary

    return lambda name, board="pc", also=None: build(name, board, also)


@pytest.fixture(scope="session")
def actor(program):
    return program("actor")


@pytest.fixture(params=["qemu", "native"])
def platform(request):
    """mpirun's flags for a private node of each kind."""
    return ["--native"] if request.param == "native" else ["--cores", "2"]


class Board:
    """Builds for one kind of node, and starts nodes of that kind."""

    def __init__(self, kind, build, folder):
        self.name = kind.split("-")[0]
        self.program = functools.partial(build, board=self.name)
        self.env = dict(os.environ)
        if kind == "rpi3-hub":  # QEMU puts a hub before an adapter that names no port.
            shim = folder / "qemu-system-aarch64"
            shim.write_text('#!/bin/bash\n[[ "$*" = *,port=1* ]] && '
                            f'exec {shutil.which(shim.name)} "${{@/,port=1/}}"\n')
            shim.chmod(0o755)
            self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def mpirun(self, *words, **options):
        return mpirun(*words, env=self.env, **options)

    def cluster(self, folder, *flags):
        return cluster(folder, "--board", self.name, *flags, env=self.env)


PIS = [pytest.param("rpi3", marks=pytest.mark.slow),
       pytest.param("rpi3-hub", marks=pytest.mark.slow)]


@pytest.fixture(scope="session", params=["pc", *PIS])
def board(request, program, tmp_path_factory, private_home):
    return Board(request.param, program, tmp_path_factory.mktemp("board"))


@pytest.fixture(scope="session", params=PIS)
def two_pis(request, program, tmp_path_factory, private_home):
    folder = tmp_path_factory.mktemp("pis")
    pi = Board(request.param, program, folder)
    with pi.cluster(folder, "--nodes", 2, "--cores", 2) as nodes:
        yield nodes


@pytest.fixture(scope="session")
def three_nodes(tmp_path_factory, private_home):
    with cluster(tmp_path_factory.mktemp("three"), "--nodes", 3, "--cores", 1,
                 "--memory", "256M") as nodes:
        yield nodes


@pytest.fixture(scope="session")
def standing_node(board, tmp_path_factory):
    with board.cluster(tmp_path_factory.mktemp("standing"), "--cores", 2) as node:
        yield node


class Stage:
    """Runs the cases of faults.cpp, which follow mpirun's flags as the first word of letters."""

    def __init__(self, flags, faults):
        self.board = faults.parent.name
        self.flags, self.faults, self.is_native = flags, faults, flags == ["--native"]

    def words(self, words):
        case = next(at for at, word in enumerate(words) if str(word)[0].isalpha())
        return (*self.flags, *words[:case], self.faults, *words[case:])

    def run(self, *words):
        return mpirun(*self.words(words))

    def start(self, *words):
        return running_job(*self.words(words))

    def fail(self, *words):
        """The node must then serve a healthy job."""
        result = self.run(*words)
        assert output(mpirun(*self.flags, "-n", 2, "mpiprime", 100)) == "25 primes up to 100\n"
        return result


@pytest.fixture(scope="session", params=["pc", "native", PIS[0]])
def stage(request, program, tmp_path_factory, private_home):
    if request.param == "native":
        yield Stage(["--native"], program("faults"))
        return
    with cluster(tmp_path_factory.mktemp("stage"), "--board", request.param, "--cores", 2) as node:
        yield Stage(["-f", node.hostfile], program("faults", request.param))
