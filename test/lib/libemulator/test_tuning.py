"""The switch that turns off what a rank does for QEMU's emulator."""

import pytest

from harness import mpirun, output


@pytest.mark.parametrize("flags, line", [
    ([], "skewed, checks\n"),
    (["-x", "BAREMPI_EMULATOR_TUNING=on"], "skewed, checks\n"),
    (["-x", "BAREMPI_EMULATOR_TUNING=off"], "not skewed, no checks\n"),
])
def test_the_switch_turns_the_tuning_off_and_messages_still_arrive(program, flags, line):
    result = mpirun("-n", 2, "--cores", 2, "--accel", "tcg", *flags, program("emulator"),
                    "show_tuning")
    assert output(result) == line * 2
