"""mpirun --check."""

import re

import pytest

from harness import ROOT, cases_in, mpirun, output, report


@pytest.fixture(scope="module")
def run_case(three_nodes, program):
    return lambda *words: three_nodes.mpirun("-n", 3, *words[:-1], program("mistakes"), words[-1])


@pytest.mark.parametrize("case, words", [
    ("operation", "MPI_Iallreduce: ranks 0 and 2 disagree on the operation: MPI_SUM and MPI_MAX"),
    ("short_block", "MPI_Gather: ranks 0 and 2 disagree on the size: 8 and 4 bytes"),
    ("block_type", "MPI_Allgather: ranks 0 and 2 disagree on the type: MPI_INT and MPI_FLOAT"),
    ("message_type", "rank 0 has sent MPI_INT with tag 4, and its receive has MPI_FLOAT"),
    ("order_of_types", "the types do not match: rank 0 has sent a mixture of types"),
    ("buffer_in_use", "that of a receive whose request has not been completed"),
    ("request_left", "1 of this rank's requests have been neither completed nor freed"),
    ("message_left", "a message from rank 0 with tag 9 has never been received")])
def test_a_mistake_goes_unpunished_unless_it_is_checked(run_case, case, words):
    assert words in report(run_case("--check", case), 1)[0]
    output(run_case(case))


def test_both_ranks_that_disagree_are_named_with_their_lines(run_case):
    source = (ROOT / "test/programs/mistakes.cpp").read_text().splitlines()
    lines = "\n".join(report(run_case("--check", "root"), 1))
    assert lines.count("ranks 0 and 2 disagree on the root: 0 and 1") == 2
    assert sorted(source[int(number) - 1].split("// ")[1]
                  for number in re.findall(r"root \(.*mistakes.cpp:(\d+)", lines)) \
        == ["odd root", "usual root"]


def test_a_block_that_is_too_long_names_both_ranks_without_the_flag(run_case):
    line = report(run_case("long_block"), 15)[0]
    assert line.startswith("rank 0 ") and "rank 2 has sent 12 bytes where this one has room" in line


def test_what_only_looks_like_a_mistake_passes(run_case):
    output(run_case("--check", "correct"))


@pytest.mark.slow
def test_no_correct_collective_is_flagged(program):
    for case in cases_in("collectives"):
        output(mpirun("--native", "--check", "-n", 3, program("collectives"), case))
