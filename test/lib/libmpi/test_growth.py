"""A call costs no more among many objects than among few. Instructions are counted, not seconds."""

import pytest

from harness import cases_in, mpirun, output, run

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("case", cases_in("growth"))]
FEW, MANY = 200, 10_000


def test_a_step_takes_no_more_instructions_among_many(program, case):
    few, many = (dict(line.split("\t") for line in
                      output(run(program("growth"), case, count, "measure")).splitlines())
                 for count in (FEW, MANY))
    assert few and few.keys() == many.keys()
    for step in few:  # A tree of MANY is not twice as deep as one of FEW.
        assert int(many[step]) < 2 * int(few[step]), step


def test_many_give_the_right_results_on_a_node(program, case):
    output(mpirun("-n", 1, program("growth"), case, MANY))
