"""What mpirun says of a rank that crashes."""

import re

import pytest

from harness import BIN, line_of, mpirun, output, report, run


@pytest.mark.parametrize("how, status, cause, frames", [
    ("address", 139, "bad address 0x10", ["store", "address"]),
    ("instruction", 132, "illegal instruction", ["instruction"]),
    ("abort", 134, "called abort", ["abort"]),
    ("call", 139, "bad address 0x0", ["call"]),
    ("frame", 139, "stack overflow; give it more with --stack", ["huge", "frame"]),
    ("argument", 4, "MPI_Send: the tag -5 is negative", ["argument"]),
])
def test_a_crash_has_its_cause_and_a_backtrace(stage, how, status, cause, frames):
    first, *calls = report(stage.fail("-n", 2, "crash", how), status)
    assert first.startswith("rank 1 on ") and cause in first
    lines = re.findall(r"\((\S+faults.cpp:\d+)\)", "\n".join(calls))
    assert lines[:-1] == [line_of(name) for name in (*frames, "crash")]
    assert calls[-1].startswith("  from main (")


def test_division_by_zero(program, platform):
    """On AArch64 it gives 0, and is no fault."""
    first, second, *_ = report(mpirun("-n", 1, *platform, program("faults"), "crash", "division"),
                               136)
    assert "division by zero" in first
    assert second == f"  in (anonymous namespace)::misbehave ({line_of('division')})"


def test_a_recursion_takes_one_line(stage):
    first, *calls = report(stage.fail("-n", 1, "crash", "stack"), 139)
    assert "stack overflow" in first and len(calls) <= 3
    assert re.search(rf"descend \({line_of('descend')}\), at least \d+ times", calls[-1])


def test_a_threads_stack_overflows_too(board):
    result = board.mpirun("-n", 1, board.program("faults"), "crash", "thread")
    assert "stack overflow" in report(result, 139)[0]


@pytest.mark.parametrize("count, address", [(10, "10000"), (100_000, "10000"),
                                            (100_000, "8000400000")])
def test_a_bad_send_buffer_is_blamed_on_the_sender(stage, count, address):
    lines = report(stage.fail("-n", 2, "bad_send", count, address), 139)
    assert lines[0].startswith("rank 0 on ") and "bad address" in lines[0]
    assert f"bad_send ({line_of('bad_send')})" in "\n".join(lines)


def test_the_first_failure_comes_first_and_then_the_others_by_rank(stage):
    first, *others = report(stage.fail("-n", 5, "all_fail"), 4)
    assert re.fullmatch("rank 2 on .* returned 4", first)
    assert others == ["after that, ranks 0, 3-4 returned 5", "after that, rank 1 returned 6"]


def test_a_program_without_symbols_still_has_its_cause(program, tmp_path):
    whole = program("faults").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-4000])
    (tmp_path / "cut").chmod(0o755)
    assert "bad address 0x10" in report(mpirun("-n", 1, tmp_path / "cut", "crash", "address"),
                                        139)[0]


def test_a_position_independent_program_has_its_backtrace_too(tmp_path):
    (tmp_path / "wild.c").write_text("int main(void) {\n    *(volatile int*)(1L << 60) = 1;\n}")
    output(run(BIN / "mpicc", "-g", "-static-pie", "wild.c", cwd=tmp_path))
    first, second = report(mpirun("-n", 1, "./a.out", cwd=tmp_path), 139)
    assert first.endswith(": bad address (SIGSEGV)") and second == "  in main (wild.c:2)"


def test_a_put_outside_a_window(stage):
    cause, *frames = report(stage.fail("-n", 2, "bad_put"), 48)
    assert cause.endswith("MPI_Put: 4 bytes at displacement 2 are outside the window of rank 1, "
                          "which has 8 bytes in units of 4")
    assert frames[:2] == ["  in MPI_Put", f"  from bad_put ({line_of('put')})"]
