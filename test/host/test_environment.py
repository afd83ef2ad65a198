"""The variables that ranks get."""

import os

import pytest

from harness import BIN, OPEN_MPI, mpirun, output, refusal, run, run_peer

PLACE = ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
         "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_NODE_RANK", "PMI_RANK", "PMI_SIZE",
         "MPI_LOCALRANKID", "MPI_LOCALNRANKS"]


def variables_in(result):
    entries = [line.split("=", 1) for line in output(result).splitlines()]
    assert len(dict(entries)) == len(entries)
    return dict(entries)


def test_the_whole_environment_arrives_whatever_its_size(board, standing_node):
    ours = {f"BIG{number}": str(number) * 60_000 for number in range(15)}
    ours |= {f"SMALL{number}": "größe = 日本" for number in range(3_000)} | {"EMPTY": ""}
    result = standing_node.mpirun("-n", 2, "--stack", "256K", board.program("actor"),
                                  "environment", env=ours | {"HOME": os.environ["HOME"]})
    assert variables_in(result).items() >= ours.items()


def test_with_genvnone_a_rank_gets_only_the_variables_that_are_meant_for_it(actor):
    ours = {"PATH": "/usr/bin", "SECRET": "1", "KEPT": "a b", "OMP_NUM_THREADS": "3", "TZ": "UTC"}
    got = variables_in(mpirun("-n", 2, "-genvnone", "-x", "KEPT", "-x", "UNSET", "-x", "A=old",
                              "-x", "A=b=c", "-genv", "E", "", actor, "environment", env=ours))
    assert {name: got[name] for name in got.keys() - PLACE} == {
        "A": "b=c", "BAREMPI_RANK": "1", "BAREMPI_SIZE": "2", "BAREMPI_PROGRAM": str(actor),
        "E": "", "KEPT": "a b", "OMP_NUM_THREADS": "3", "TZ": "UTC"}


def values_of_a(actor, platform, flags, **options):
    """One for each program, and the last for a child of the last program."""
    native = platform if platform == ["--native"] else []
    words = [word for own in flags
             for word in (":", "-n", 1, *native, *own.split(), actor, "variable", "A", actor)]
    lines = sorted(output(mpirun("-l", "--stack", "1M", *words[1:], **options)).splitlines())
    return " ".join(line.split()[1] for line in lines)


@pytest.mark.parametrize("flags, expected", [
    (["-x A=1", "-x A=2", ""], "1 2 unset unset"),
    (["", "-x A=1", "-x A=1"], "1 1 1 1"),
    (["-x A=1", "", ""], "1 1 1 1"),
    (["-x A", "", "-x A=2"], "unset unset 2 2"),
    (["-genv A 0", "-x A=1", ""], "0 1 0 0"),
    (["--mca mca_base_env_list B=0;A=1;", "", ""], "1 1 1 1"),
    (["-env A 1", "", ""], "1 unset unset unset"),
    (["-genv A 0", "", "-env A 2"], "0 0 2 2"),
], ids=str)
def test_programs_share_a_variable_unless_they_give_different_values(actor, platform, flags,
                                                                     expected):
    assert values_of_a(actor, platform, flags) == expected


@pytest.mark.parametrize("flags, expected", [
    (["-envnone", "-env A own", ""], "unset own ours ours"),
    (["-genvnone -envall", "-envlist B,A", ""], "ours ours unset unset"),
    (["-genvlist A", "-envlist B", ""], "ours unset ours ours"),
    (["-genvnone -genvall", "", "-envnone"], "ours ours unset unset"),
], ids=str)
def test_flags_choose_what_is_inherited(actor, platform, flags, expected):
    assert values_of_a(actor, platform, flags, env=os.environ | {"A": "ours"}) == expected


def test_a_rank_finds_its_place_where_other_mpis_put_it(actor, platform):
    """What an outer launcher has left is replaced."""
    outer = dict.fromkeys([*PLACE, "BAREMPI_RANK", "BAREMPI_SLAVE"], "77")
    got = variables_in(mpirun("--nodes", 2, "-n", 5, *platform, actor, "environment",
                              env=os.environ | outer))
    assert [got[name] for name in [*PLACE, "BAREMPI_RANK"]] == list("4512145124")


@pytest.mark.parametrize("peer, prefix", [
    (OPEN_MPI, "OMPI_"),
    (["mpiexec.mpich"], ("PMI_", "MPI_"))], ids=["Open MPI", "MPICH"])
def test_the_place_is_what_the_peer_says(peer, prefix):
    # Open MPI 5 deals out NODE_RANK in no fixed order.
    names = [name for name in PLACE if name.startswith(prefix) and "NODE_RANK" not in name]
    words = ("-n", 3, "sh", "-c", "echo " + " ".join(f"${name}" for name in names))
    assert sorted(output(mpirun("--native", *words)).splitlines()) \
        == sorted(run_peer(*peer, *words).stdout.splitlines())


def test_a_child_of_a_native_rank_is_still_a_world_of_one(actor):
    script = f"env -u BAREMPI_SLAVE {actor} echo alone"
    assert output(mpirun("-n", 2, "--native", "sh", "-c", script)) == "<alone>\n" * 2


def test_what_is_true_only_on_the_host_stays_there(actor, three_nodes, tmp_path):
    (tmp_path / "work/scratch").mkdir(parents=True)
    ours = {"TMPDIR": str(tmp_path), "TMP": str(tmp_path / "work/scratch"), "PMI_FD": "6",
            "PWD": os.getcwd(), "OLDPWD": os.getcwd(), "HOME": os.environ["HOME"]}
    got = variables_in(three_nodes.mpirun("-n", 1, "-wdir", tmp_path / "work", actor,
                                          "environment", env=ours))
    assert [got.get(name) for name in ("TMPDIR", "TMP", "PMI_FD", "OLDPWD", "PWD")] \
        == [None, ours["TMP"], None, None, str(tmp_path / "work")]


def test_a_library_is_preloaded_on_a_node_only_on_request(three_nodes, tmp_path):
    (tmp_path / "seed.c").write_text("long a64l(const char* text) { return 7; }")
    (tmp_path / "main.c").write_text('long a64l(const char*); int main() { return a64l("."); }')
    output(run("gcc", "-shared", "-fPIC", "seed.c", "-o", "seed.so", cwd=tmp_path))
    output(run(BIN / "mpicc", "main.c", cwd=tmp_path))
    ours = os.environ | {"LD_PRELOAD": str(tmp_path / "seed.so")}
    assert refusal(three_nodes.mpirun("-n", 1, tmp_path / "a.out", env=ours), 0) \
        == "mpirun: ranks on nodes get LD_PRELOAD only with -x LD_PRELOAD"
    assert refusal(three_nodes.mpirun("-n", 1, "-x", "LD_PRELOAD", tmp_path / "a.out", env=ours),
                   7).endswith("returned 7")
