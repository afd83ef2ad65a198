"""The files of --app and -configfile."""

import os

import pytest

from harness import OPEN_MPI, mpirun, output, refusal, run_peer


def lines_of(result):
    return sorted(output(result).splitlines())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_line_is_a_program(board, standing_node, tmp_path, encoding):
    actor = board.program("actor")
    text = (f"# The model.\r\n-n 1 {actor} echo 'a b' \\\r\n  größe#1 \"\" :\r\n\r\n"
            f"// Its helpers.\r\n\t-np 2 -env A 1 {actor} variable A  # two")
    (tmp_path / "apps").write_bytes(text.encode(encoding))
    assert lines_of(standing_node.mpirun("-l", "--app", tmp_path / "apps")) \
        == ["[0] <>", "[0] <a b>", "[0] <größe#1>", "[1] 1", "[2] 1"]


def test_mpich_runs_the_same(tmp_path):
    """From 4.2 on, it needs the colon."""
    (tmp_path / "apps").write_text("# comment\n-np 2 echo a b :\n\n-n 1 -wdir /usr pwd\n")
    theirs = sorted(run_peer("mpiexec.mpich", "-configfile", tmp_path / "apps").stdout.splitlines())
    assert lines_of(mpirun("--native", "-configfile", tmp_path / "apps")) == theirs \
        == ["/usr", "a b", "a b"]


def test_open_mpi_runs_the_same(tmp_path):
    """Its 5.0.7 crashes on any job of two programs, and so runs them one by one."""
    first, second = "-np 2 echo a b", "-n 1 -wdir /usr pwd"
    (tmp_path / "apps").write_text(f"# comment\n{first}\n\n{second}\n")
    crashes = " 5.0.7" in run_peer(*OPEN_MPI, "--version").stdout
    jobs = [first.split(), second.split()] if crashes else [["--app", tmp_path / "apps"]]
    theirs = sorted("".join(run_peer(*OPEN_MPI, *job).stdout for job in jobs).splitlines())
    assert lines_of(mpirun("--native", "--app", tmp_path / "apps")) == theirs \
        == ["/usr", "a b", "a b"]


def test_the_command_line_holds_where_a_line_says_nothing(actor, three_nodes, tmp_path):
    first, second, third = (f"localhost:{port}" for port in three_nodes.ports)
    (tmp_path / "apps").write_text(f"{actor} variable A\n-n 2 -x A=2 {actor} variable A\n")
    words = ("-prepend-pattern", "%h ", "-n", 1, "-x", "A=1", "--app", tmp_path / "apps")
    assert lines_of(mpirun("-H", f"{third},{second}", *words)) == ["node1 2", "node2 1", "node2 2"]
    (tmp_path / "apps").write_text(f"hostname\n-H {first} hostname\n")
    assert lines_of(mpirun("-H", third, *words)) == ["node0 node0", "node2 node2"]


@pytest.mark.parametrize("text, expected", [
    ("# nothing", "apps names no program"),
    ("hostname\n-n 2", "apps:2: no program is named"),
    ("hostname\n\n-n two hostname", 'apps:3: -n: "two" is not a number'),
    ("hostname it's", "apps:1: a ' is never closed"),
    ("--app apps", "apps:1: --app: give one such file, and no other program"),
    ("\x7fELF\2\1\1", "apps:1: this has control characters"),
    ("hostname\n" * 5000, "apps:4097: there are more than 4,096 programs"),
    ("-n 30000 hostname\n" * 2, "apps:2: there are more than 4,096 programs or 32,768 ranks"),
    ("#" * (2 << 20), "apps is larger than 1 MiB, the limit for an app file"),
], ids=lambda value: repr(value[:20]))
def test_a_wrong_file_is_refused(tmp_path, text, expected):
    (tmp_path / "apps").write_text(text)
    assert expected in refusal(mpirun("--app", "apps", cwd=tmp_path), 2)


def test_a_program_beside_the_file_is_not_passed_over():
    assert "names the programs, so leave out hostname" \
        in refusal(mpirun("--app", os.devnull, "hostname"), 2)
