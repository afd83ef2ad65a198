"""The Debian package, unpacked where no root is needed."""

import os
import re
import sys

import pytest

from harness import BIN, ROOT, cluster, output, refusal, run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    package = run(sys.executable, "tools/package.py", folder, cwd=ROOT, check=True).stdout.strip()
    output(run("dpkg-deb", "--raw-extract", package, folder / "root"))
    return folder / "root"


@pytest.mark.slow
def test_its_commands_run_a_job_and_have_names_of_their_own(root, tmp_path):
    commands = root / "usr/bin"
    assert all("barempi" in path.name for path in commands.iterdir())
    examples = root / "usr/share/doc/barempi/manual/examples"
    output(run(commands / "mpifort.barempi", examples / "pi.f90", cwd=tmp_path))
    assert "3.14159" in output(run(commands / "mpirun.barempi", "-n", 2, "a.out", cwd=tmp_path))
    for command in commands.iterdir():
        assert (root / f"usr/share/man/man1/{command.name}.1.gz").is_file()
    assert {"libc6-dev", "libsodium-dev", "liblz4-dev", "LGPL-2.1"} <= set(
        os.listdir(root / "usr/share/doc/barempi/licences"))


@pytest.mark.slow
def test_it_gives_way_to_another_mpi_and_takes_its_links_back(root):
    for folder in ("etc/alternatives", "var/lib/dpkg/alternatives", "var/log"):
        (root / folder).mkdir(parents=True)
    env = os.environ | {"DPKG_ROOT": str(root)}

    def chosen(command):
        return os.readlink(root / "etc/alternatives" / command)

    run(root / "DEBIAN/postinst", "configure", env=env, check=True)
    assert (chosen("mpirun"), chosen("mpif90")) == (
        "/usr/bin/mpirun.barempi", "/usr/bin/mpif90.barempi")
    (root / "usr/lib/mpirun.mpich").touch()
    run("update-alternatives", "--install", "/usr/bin/mpirun", "mpirun", "/usr/lib/mpirun.mpich",
        40, env=env, check=True)
    assert chosen("mpirun") == "/usr/lib/mpirun.mpich"
    run(root / "DEBIAN/prerm", "remove", env=env, check=True)
    assert os.listdir(root / "etc/alternatives") == ["mpirun"]


@pytest.mark.arm
def test_the_commands_for_an_arm_host_run_a_job_on_a_standing_node(tmp_path):
    package = output(run(sys.executable, "tools/package.py", tmp_path, "arm64", cwd=ROOT,
                         stderr=None)).strip()
    assert output(run("dpkg-deb", "--field", package, "Architecture")) == "arm64\n"
    output(run("dpkg-deb", "--extract", package, tmp_path / "root"))
    prefix = tmp_path / "root/usr/lib/barempi"

    def emulated(command, *words):
        return output(run("qemu-aarch64", prefix / "bin" / command, *words, cwd=tmp_path))

    assert emulated("mpicc", "-show").startswith("gcc ")
    assert emulated("mpicc", "--board", "pc", "-show").startswith("x86_64-linux-gnu-gcc ")
    output(run(BIN / "mpicc", "--board", "rpi4", "-static", ROOT / "examples/mandelbrot.c",
               cwd=tmp_path))
    with cluster(tmp_path, "--board", "arm64", "--cores", 2) as node:
        assert "now runs" in emulated("barempi", "update", "-f", node.hostfile)
        picture = emulated("mpirun", "-f", node.hostfile, "./a.out")
        assert picture.splitlines()[:10] == output(node.mpirun("./a.out", cwd=tmp_path)
                                                   ).splitlines()[:10] != []


@pytest.mark.parametrize("line, choices", [
    ("barempi s", "scan status slurm-node"), ("barempi image --fi", "--firmware"),
    ("barempi up --board r", "rpi3 rpi4"), ("mpirun -n 2 --tr", "--trace"),
    ("mpirun ./a", "")])
def test_completion_offers_what_the_help_has(line, choices):
    script = (f"source {ROOT}/config/completion.bash; COMP_WORDS=($0); "
              "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
              '_barempi ${COMP_WORDS[0]} ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; '
              'echo "${COMPREPLY[@]}"')
    assert output(run("bash", "-c", script, f"{BIN}/{line}")).strip() == choices


def test_a_man_page_has_every_flag():
    page = (ROOT / "build/share/man/man1/mpirun.1").read_text().replace("\\-", "-")
    assert all(flag in page for flag in re.findall(r"--[a-z-]+", output(run(BIN / "mpirun", "-h"))))


def test_install_without_a_folder_is_refused():
    assert "name the folder" in refusal(run(ROOT / "run", "install"), 2)
