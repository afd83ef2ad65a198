"""./run on systems that are mocks, in a checkout whose build only says that it was reached."""

import json
import os
import shutil
import sys

import pytest

from harness import ROOT, output, refusal, run

REAL_COMMANDS = ("awk", "date", "dirname", "env", "grep", "ls", "mktemp", "realpath", "rm")
OTHERS = {"Ubuntu": 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\n',
          "Fedora": "ID=fedora\nVERSION_ID=41\n", "Debian testing": "ID=debian\n", "nameless": None}
ROWS = [line.split() for line in (ROOT / "config/packages").read_text().splitlines()
        if line and not line.startswith("#")]


class System:
    """Its PATH has only a few basic commands, and the mocks that a test adds."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        for file in ("run", "tools/needs.sh", "tools/debian13.sh", "config/packages"):
            (folder / file).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / file, folder / file)
        (folder / "SCons").mkdir()
        (folder / "SCons/__init__.py").touch()
        (folder / "SCons/__main__.py").write_text("print('building')\nraise SystemExit(7)\n")
        (folder / "log").touch()
        self.bin.mkdir()
        for name in REAL_COMMANDS:
            (self.bin / name).symlink_to(shutil.which(name))
        self.mock("id", "echo 0")

    def mock(self, name, script=""):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def name_itself(self, os_release):
        if os_release:
            (self.folder / "os-release").write_text(os_release)

    def have_dpkg(self, installed):
        self.mock("dpkg", f'[ $1 = --print-architecture ] && echo amd64 || echo "$@" >>{self.log}')
        self.mock("dpkg-query", "echo installed" if installed else "exit 1")
        self.mock("apt-get", f'echo "$@" >>{self.log}')

    def be_debian(self, release, installed):
        self.name_itself(f'ID=debian\nVERSION_ID="{release}"\n')
        self.have_dpkg(installed)

    def have_build_tools(self, without="nothing"):
        """The compiler finds every header and library but one."""
        self.mock("g++", f"""case $1 in
            -print-file-name={without}) echo {without} ;;
            -print-file-name=*) echo $0 ;;
            *) ! grep -qF '<{without}>' ;;
        esac""")
        (self.bin / "python3").symlink_to(sys.executable)
        for name in {"lz4", "qemu-system-x86_64", "help2man"} - {without}:
            self.mock(name)

    @property
    def log(self):
        return self.folder / "log"

    def run(self, *words, **env):
        return run(self.folder / "run", *words, cwd=self.folder,
                   env={"PATH": self.bin, "OS_RELEASE": self.folder / "os-release", **env})


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def has_built(result):
    return (result.returncode, result.stdout) == (7, "building\n")


@pytest.mark.parametrize("release, clang", [(12, 16), (13, 19)])
@pytest.mark.parametrize("command, packages", [
    ("tests", ["clang-{}", "libclang-rt-{}-dev"]), ("lint", ["clang-format-{}", "clang-tidy-{}"])])
def test_each_debian_gets_the_packages_that_it_has(system, release, clang, command, packages):
    system.be_debian(release, installed=False)
    assert has_built(system.run(command))
    architecture, update, install = system.log.read_text().splitlines()
    assert (architecture, update) == ("--add-architecture arm64", "-qq update")
    assert {"g++", "liblz4-dev:arm64", "python3-pytest"} <= set(install.split())
    assert [word for word in install.split() if "clang" in word] == [
        package.format(clang) for package in packages]


def test_a_debian_that_has_its_packages_builds_without_a_word(system):
    system.be_debian(13, installed=True)
    result = system.run("demo")
    assert has_built(result) and not result.stderr and not system.log.read_text()


@pytest.mark.parametrize("name", OTHERS)
def test_another_system_is_told_what_is_needed_and_goes_on(system, name):
    system.name_itself(OTHERS[name])
    if name in ("Ubuntu", "Debian testing"):
        system.have_dpkg(installed=False)
    system.have_build_tools()
    result = system.run("demo")
    assert has_built(result), result.stderr
    assert "needs: g++ libc6-dev scons lz4 " in result.stderr and "missing" not in result.stderr
    assert not system.log.read_text()


@pytest.mark.parametrize("kind, name, package", [
    ("command", "qemu-system-x86_64", "qemu-system-x86"), ("library", "libc.a", "libc6-dev"),
    ("header", "fmt/format.h", "libfmt-dev")])
def test_another_system_is_told_what_it_lacks(system, kind, name, package):
    system.name_itself(OTHERS["Fedora"])
    system.have_build_tools(without=name)
    result = system.run("demo")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines()[2:] == [
        f"run:   the {kind} {name}, which Debian has in {package}"]


def test_a_system_with_nothing_is_told_of_everything_at_once(system):
    result = system.run("demo")
    assert result.returncode == 1
    assert [line.split()[-1] for line in result.stderr.splitlines()[2:]] == [
        package for group, _, package, *_ in ROWS if group == "build"]


def test_the_signs_find_the_real_packages_of_these_tests(system):
    result = system.run("tests", "--quick",
                        PATH=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    assert has_built(result), result.stderr


@pytest.mark.parametrize("env, is_error", [({}, False), ({"WERROR": "1"}, True)])
def test_warnings_are_errors_only_on_request(env, is_error, tmp_path):
    for entry in ROOT.iterdir():
        if entry.name != "build":
            (tmp_path / entry.name).symlink_to(entry)
    output(run(sys.executable, "-B", "-m", "SCons", "-Q", "compile_commands", cwd=tmp_path,
               env={"PATH": os.environ["PATH"], **env}))
    entries = json.loads((tmp_path / "build/compile_commands.json").read_text())
    assert {"-Werror" in entry["command"].split()
            for entry in entries if entry["file"].endswith(".cpp")} == {is_error}


def test_ci_asks_for_warnings_as_errors(tmp_path):
    (tmp_path / ".ci").mkdir()
    shutil.copy(ROOT / ".ci/run", tmp_path / ".ci")
    (tmp_path / "run").write_text('#!/bin/sh\necho "$1 $WERROR"\n')
    (tmp_path / "run").chmod(0o755)
    assert output(run(tmp_path / ".ci/run", env={"PATH": os.environ["PATH"]})) == (
        "lint 1\ntests 1\n")


def test_debian13_leaves_a_folder_of_other_files_alone(system):
    system.be_debian(12, installed=True)
    assert f"{system.bin} is neither empty nor" in refusal(
        system.run("debian13", "--keep", "bin"), 2)
    assert "name the folder" in refusal(system.run("debian13", "--keep"), 2)


def test_debian13_asks_for_root_before_it_installs(system):
    system.be_debian(12, installed=False)
    system.mock("id", "echo 1000")
    assert "use sudo" in refusal(system.run("debian13"), 1)


def test_debian13_removes_a_root_that_failed(system):
    system.be_debian(12, installed=True)
    system.mock("unshare", f'echo "$@" >{system.log}; : >"$5"; exit 1')
    scratch = system.folder / "scratch"
    scratch.mkdir()
    result = system.run("debian13", TMPDIR=scratch, DEBIAN_MIRROR="file:///mirror")
    assert result.returncode == 2 and "install Debian 13 from file:///mirror" in result.stderr
    assert f" trixie {scratch}/" in system.log.read_text() and not os.listdir(scratch)
