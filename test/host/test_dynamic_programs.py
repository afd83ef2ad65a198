"""Programs with shared libraries on a node, and the host's software that they see."""

import os
import re
import shutil
import sys

import pytest

from harness import BIN, ROOT, cases_in, cluster, mpirun, output, refusal, report, run

MAIN = """#include <mpi.h>
#include <stdio.h>
int answer(void);
int main(void) {
    MPI_Init(NULL, NULL);
    printf("%d\\n", answer());
    return MPI_Finalize();
}"""


def build_library(path, source, *flags, board="pc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".c").write_text(source)
    output(run(BIN / "mpicc", "--board", board, "-g", "-shared", "-fPIC", path.with_suffix(".c"),
               *flags, "-o", path))


def build_program(folder, *flags, board="pc"):
    """A program in `folder` that prints what `answer` of libanswer.so returns."""
    folder.mkdir(exist_ok=True)
    (folder / "main.c").write_text(MAIN)
    output(run(BIN / "mpicc", "--board", board, "-g", "main.c", "-lanswer", *flags, cwd=folder))
    return folder / "a.out"


def fetched(result):
    """How many files and bytes the one node of a job with -v has fetched."""
    found = re.search(r"has fetched (\d+) files, as LZ4 frames of (\d+) bytes", result.stderr)
    assert result.returncode == 0, result.stderr
    return tuple(map(int, found.groups())) if found else (0, 0)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("node"), "--cores", 2, "--memory", "256M") as standing:
        yield standing


@pytest.mark.parametrize("case", cases_in("software"))
def test_the_software_looks_as_on_linux(program, platform, case):
    output(mpirun("-n", 2, *platform, program("software"), case))


@pytest.mark.parametrize("case", cases_in("software"))
def test_it_does_on_two_raspberry_pis_too(program, two_pis, case):
    output(two_pis.mpirun("-n", 3, program("software", "rpi3"), case))


def test_the_systems_commands_run(node):
    listing = output(node.mpirun("-n", 1, "ls", "-R", "/usr/share/zoneinfo/Asia"))
    assert listing == output(run("ls", "-R", "/usr/share/zoneinfo/Asia"))


def test_libraries_are_found_by_runpath_through_other_libraries_and_by_the_variable(node, tmp_path):
    build_library(tmp_path / "deep/libdeep.so", "int deep(void) { return 41; }")
    build_library(tmp_path / "lib/libanswer.so",
                  "int deep(void); int answer(void) { return deep(); }",
                  f"-L{tmp_path}/deep", "-ldeep", "-Wl,-rpath,$ORIGIN/../deep")
    build_library(tmp_path / "other/libanswer.so", "int answer(void) { return 7; }")
    binary = build_program(tmp_path / "bin", "-L../lib", "-Wl,-rpath,$ORIGIN/../lib")
    assert output(node.mpirun("-n", 2, binary)) == "41\n" * 2
    variables = os.environ | {"LD_LIBRARY_PATH": str(tmp_path / "other")}
    assert output(node.mpirun("-n", 2, binary, env=variables)) == "7\n" * 2


@pytest.mark.parametrize("place", ["software", "a shared folder"])
def test_a_node_keeps_a_library_until_it_changes(node, tmp_path, place):
    library = tmp_path / "libanswer.so"
    source = f"const char *unique = \"{tmp_path}\"; int answer(void) {{ return %d; }}"
    build_library(library, source % 1)
    binary = build_program(tmp_path, "-L.", "-Wl,-rpath,$ORIGIN")
    words = ("-v", "-n", 3, *(["-wdir", tmp_path] if place != "software" else []), binary)
    assert fetched(node.mpirun(*words))[0] > 0
    assert fetched(node.mpirun(*words)) == (0, 0)

    before = library.stat()
    build_library(tmp_path / "next/libanswer.so", source % 2)
    library.write_bytes((tmp_path / "next/libanswer.so").read_bytes())
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = node.mpirun(*words)
    assert result.stdout == "2\n" * 3 and fetched(result)[0] == 1


def test_a_private_node_boots_with_the_basic_libraries_unless_it_is_small(tmp_path):
    binary = tmp_path / "hello"
    output(run(BIN / "mpicc", ROOT / "bench/hello.c", "-o", binary))
    large, small = (fetched(mpirun("-v", "--memory", size, "-n", 1, binary))[0]
                    for size in ("512M", "256M"))
    assert small - large == 3


def test_many_ranks_fetch_and_hold_one_copy_of_a_library(tmp_path):
    build_library(tmp_path / "libanswer.so",
                  "const char table[40 << 20] = {[39 << 20] = 5};"
                  "int answer(void) { return *(volatile const char*)&table[39 << 20]; }")
    binary = build_program(tmp_path, "-L.", "-Wl,-rpath,$ORIGIN")
    one, many = (mpirun("-v", "--memory", "128M", "--stack", "256K", "-n", ranks, binary)
                 for ranks in (1, 16))
    assert fetched(one) == fetched(many) and many.stdout == "5\n" * 16


@pytest.mark.slow
def test_the_cache_is_bounded_and_gives_way_to_a_job(tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(12):
        (tmp_path / f"data/{number}").write_bytes(bytes([number]) * (5 << 20))
    (tmp_path / "data/huge").write_bytes(b"x" * (70 << 20))
    flags = ("-n", 1, "-x", f"LD_LIBRARY_PATH={tmp_path}/data")
    files = sorted((tmp_path / "data").iterdir())
    with cluster(tmp_path, "--cores", 1, "--memory", "64M") as small:
        sums = output(run("cksum", *files[:-1]))
        assert output(small.mpirun(*flags, "cksum", *files[:-1])) == sums
        assert 20 << 20 < small.status()[0]["cache_memory"] <= 32 << 20
        assert output(small.mpirun(*flags, "tail", "-c", 3, files[-1])) == "xxx"
        assert output(small.mpirun(*flags, "cksum", *files[:2])) == output(run("cksum", *files[:2]))
        output(small.mpirun("-n", 1, "--stack", "44M", "true"))


def test_no_rank_writes_the_software_or_leaves_it_through_a_link(program, node, tmp_path):
    for folder in ("work", "lib", "secret"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text("text")
    (tmp_path / "lib/link").symlink_to("../secret/file")

    def attempt(words):
        return node.mpirun("-n", 1, "-x", "LD_LIBRARY_PATH=../lib", program("files"), "attempt",
                           *words.split(), cwd=tmp_path / "work").stdout.split()

    assert attempt("read ../lib/file stat /usr/bin read ../lib/absent") == ["ok", "ok", "ENOENT"]
    assert attempt(" ".join(f"{action} ../lib/file" for action in (
        "write", "chmod", "remove", "link", "rename")) + " write ../lib/new") == ["EROFS"] * 6
    assert attempt("read ../lib/link read ../lib/../secret/file read /etc/shadow") == ["EACCES"] * 3
    assert sorted(os.listdir(tmp_path / "lib")) == ["file", "link"]
    assert os.listdir(tmp_path / "work") == ["file"]


def test_a_missing_or_foreign_library_is_one_line_with_the_cure(tmp_path):
    library = tmp_path / "libanswer.so"
    build_library(library, "int answer(void) { return 1; }")
    binary = build_program(tmp_path, "-L.", "-Wl,-rpath,$ORIGIN")
    build_library(library, "int answer(void) { return 1; }", board="rpi3")
    assert f"needs libanswer.so for x86-64, but {library} is built for AArch64; put" in refusal(
        mpirun("-n", 2, binary), 126)
    library.unlink()
    assert "needs libanswer.so, which this host lacks; install it" in refusal(mpirun(binary), 127)
    assert f"which the root {tmp_path} lacks; --root" in refusal(
        mpirun("--root", tmp_path, binary), 126)


def test_root_gives_the_system_of_another_folder(node, tmp_path):
    linked = re.findall(r"(/\S+) \(", output(run("ldd", shutil.which("cat"))))
    for file in linked:
        (tmp_path / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / file[1:])
    (tmp_path / "usr/bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(shutil.which("cat"), tmp_path / "usr/bin/real")
    (tmp_path / "usr/bin/show").symlink_to("/usr/bin/real")
    (tmp_path / "usr/note").write_text("inside\n")
    (tmp_path / "usr/link").symlink_to("/usr/../../usr/note")
    flags = ("-n", 2, "--root", tmp_path)
    assert output(node.mpirun(*flags, "show", "/usr/link")) == "inside\n" * 2
    assert "No such file" in node.mpirun(*flags, "/usr/bin/show", sys.executable).stderr


@pytest.mark.parametrize("body, status, expected", [
    ("return *(volatile int*)0;", 139,
     r"  in answer \(\S*libanswer.c:2\)\n  from main \(\S*main.c:6\)"),
    ("return MPI_Recv(0, 0, MPI_INT, 0, 7, MPI_COMM_SELF, MPI_STATUS_IGNORE);", 1,
     r"waiting in MPI_Recv, .*, at answer \(\S*libanswer.c:2\)"),
], ids=["crash", "deadlock"])
def test_reports_see_through_libraries(stage, tmp_path, body, status, expected):
    board = "rpi3" if "rpi3" in stage.faults.parts else "pc"
    build_library(tmp_path / "libanswer.so", f"#include <mpi.h>\nint answer(void) {{ {body} }}",
                  board=board)
    binary = build_program(tmp_path, "-L.", "-Wl,-rpath,$ORIGIN", board=board)
    assert re.search(expected, "\n".join(report(mpirun(*stage.flags, "-n", 2, binary), status)))


def test_a_static_program_needs_no_software(tmp_path):
    output(run(BIN / "mpicc", "-static", ROOT / "bench/hello.c", "-o", tmp_path / "hello"))
    assert fetched(mpirun("-v", "--root", tmp_path, "-n", 2, tmp_path / "hello")) == (0, 0)
