"""Child processes, and wrappers around an MPI program. --native shows what holds on Linux."""

import pytest

from harness import cases_in, eventually, line_of, mpirun, output, report


@pytest.mark.parametrize("case", cases_in("children"))
def test_children_work_as_on_linux(stage, program, tmp_path, case):
    output(mpirun(*stage.flags, "-n", 2, program("children", stage.board), case, cwd=tmp_path))


def test_a_script_can_be_the_program(stage, program, tmp_path):
    interpreter, script = program("children", stage.board), tmp_path / "job"
    script.write_text(f"#!{interpreter} echo\n")
    script.chmod(0o755)
    words_and_variables = output(mpirun(*stage.flags, "-n", 1, script, "a b")).split("|")
    assert words_and_variables[:4] == [str(interpreter), "echo", str(script), "a b"]
    assert "=" in words_and_variables[4]


@pytest.fixture(params=["exec", "fork"])
def wrapped(request, stage, program):
    """Runs a program of test/programs under a wrapper that does the one or the other."""
    def run(name, *words):
        return mpirun(*stage.flags, "-n", 3, program("children", stage.board), request.param,
                      program(name, stage.board), *words)

    run.last_words = "the program has given 0\n" * 3 * (request.param == "fork")
    return run


@pytest.mark.parametrize("name", ["collectives", "windows"])
def test_a_wrapped_program_keeps_the_ranks_place(wrapped, name):
    assert output(wrapped(name, cases_in(name)[0])) == wrapped.last_words


def test_a_wrapped_programs_crash_has_its_backtrace(wrapped):
    result = wrapped("faults", "crash", "address")
    assert result.returncode != 0 and line_of("crash") in result.stderr


@pytest.mark.slow
def test_a_wrapped_programs_deadlock_is_found(wrapped):
    lines = report(wrapped("signals", "deadlocks_while_profiled"), 1)
    assert lines[0].startswith("deadlock") and "MPI_Recv" in lines[1]


def test_only_one_process_of_a_rank_can_use_mpi(standing_node, board):
    result = standing_node.mpirun("-n", 1, board.program("children"), "starts_mpi_again")
    assert result.returncode != 0 and "has initialized MPI already" in result.stderr


def free_memory(node):
    status, = node.status()
    return status["free_memory"] + status["cache_memory"]


@pytest.mark.parametrize("case, status", [("forks_without_end", 0), ("leaves_a_child", 7)])
@pytest.mark.parametrize("jobs", [pytest.param(3, marks=pytest.mark.slow),
                                  pytest.param(200, marks=pytest.mark.soak)])
def test_children_die_with_their_job(board, tmp_path, case, status, jobs):
    with board.cluster(tmp_path, "--cores", 2, "--memory", "128M") as node:
        def run_job():
            result = node.mpirun("-n", 2, "--stack", "256K", board.program("children"), case)
            assert result.returncode == status, result.stderr

        run_job()
        run_job()
        output(node.mpirun("-n", 2, "mpiprime", 10))
        before = free_memory(node)
        for _ in range(jobs):
            run_job()
        output(node.mpirun("-n", 2, "mpiprime", 10))
        eventually(lambda: free_memory(node) >= before)
