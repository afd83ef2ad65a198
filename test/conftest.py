import functools

import pytest

from harness import BIN, ROOT, cluster, output, run


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests away from the user's own key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("XDG_CONFIG_HOME", raising=False)
        yield


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds a program of test/programs with mpicxx, once."""
    folder = tmp_path_factory.mktemp("programs")

    @functools.cache
    def build(name):
        includes = [f"-I{ROOT / path}" for path in ("lib", "lib/libsys/arch/x86_64")]
        output(run(BIN / "mpicxx", "-std=c++20", "-O1", "-Wall", "-Wextra", *includes,
                   ROOT / f"test/programs/{name}.cpp", "-o", folder / name))
        return folder / name

    return build


@pytest.fixture(scope="session")
def actor(program):
    return program("actor")


@pytest.fixture(params=["qemu", "native"])
def platform(request):
    """mpirun's flags for a private node of each kind."""
    return ["--native"] if request.param == "native" else ["--cores", "2"]


@pytest.fixture(scope="session")
def three_nodes(tmp_path_factory, private_home):
    with cluster(tmp_path_factory.mktemp("three"), "--nodes", 3, "--cores", 1,
                 "--memory", "256M") as nodes:
        yield nodes
