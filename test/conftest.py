import functools
import os
import signal

import pytest

from harness import BIN, ROOT, cluster, mpirun, output, run, running_job, with_qemu_changed

FLAGS = {"threads": ["-fopenmp", "-Wl,--no-warnings"], "faults": ["-g"], "mistakes": ["-g"]}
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
    """Builds a program of test/programs with mpicxx, once for each processor. Most are static.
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

    def for_board(name, board="pc", also=None):
        return build(name, "pc" if board == "pc" else "rpi3", also)

    return for_board


@pytest.fixture(scope="session")
def actor(program):
    return program("actor")


@pytest.fixture(params=["qemu", "native"])
def platform(request):
    """mpirun's flags for a private node of each kind."""
    return ["--native"] if request.param == "native" else ["--cores", "2"]


# QEMU puts a hub before an adapter that names no port.
QEMU_CHANGES = {"rpi3-hub": (",port=1", ""), "arm64-gic2": ("gic-version=max", "gic-version=2"),
                "arm64-gic3": ("gic-version=max", "gic-version=3")}


class Board:
    """Builds for one kind of node, and starts nodes of that kind."""

    def __init__(self, kind, build, folder):
        self.name = kind.split("-")[0]
        self.program = functools.partial(build, board=self.name)
        self.env = dict(os.environ)
        self.cores = 8 if self.name == "arm64" else 2  # For the nodes that many tests share.
        if kind in QEMU_CHANGES:
            self.env = with_qemu_changed(folder, "aarch64", *QEMU_CHANGES[kind])

    def mpirun(self, *words, **options):
        return mpirun("--board", self.name, *words, env=self.env, **options)

    def cluster(self, folder, *flags):
        return cluster(folder, "--board", self.name, *flags, env=self.env)


PIS = [pytest.param("rpi3", marks=pytest.mark.slow),
       pytest.param("rpi3-hub", marks=pytest.mark.slow)]
VIRTS = [pytest.param(f"arm64-gic{version}", marks=pytest.mark.arm) for version in (2, 3)]


@pytest.fixture(scope="session", params=["pc", *PIS, *VIRTS])
def board(request, program, tmp_path_factory, private_home):
    return Board(request.param, program, tmp_path_factory.mktemp("board"))


@pytest.fixture(scope="session", params=PIS + VIRTS)
def two_pis(request, program, tmp_path_factory, private_home):
    """Two Arm nodes."""
    folder = tmp_path_factory.mktemp("pis")
    pi = Board(request.param, program, folder)
    with pi.cluster(folder, "--nodes", 2, "--cores", pi.cores) as nodes:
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


@pytest.fixture(scope="session", params=["pc", "native", PIS[0], *VIRTS])
def stage(request, program, tmp_path_factory, private_home):
    if request.param == "native":
        yield Stage(["--native"], program("faults"))
        return
    folder = tmp_path_factory.mktemp("stage")
    kind = Board(request.param, program, folder)
    with kind.cluster(folder, "--cores", kind.cores) as node:
        yield Stage(["-f", node.hostfile], kind.program("faults"))
