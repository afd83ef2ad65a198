"""What MPI 4 and 5 add, beyond the cases that test_mpi.py runs everywhere."""

import json
import re

import pytest

from bad_network import BadNetwork
from harness import ROOT, mpirun, output, report, run
from table import FUNCTIONS

NEWER_PROGRAMS = ("large_counts", "partitioned", "sessions", "inquiries", "tools")
HUGE = 2**31 + 4099


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_large_or_persistent_form_and_each_newer_family_has_a_test():
    called = set()
    for name in NEWER_PROGRAMS:
        text = output(run("g++", "-std=c++20", "-E", f"-I{ROOT}/build/include/barempi",
                          ROOT / f"test/programs/{name}.cpp"))
        called |= set(re.findall(r"MPI_\w+", text[text.rindex("/mpi.h"):]))
    families = ("session", "abi", "buffer", "partitioned", "hardware", "tool_events")
    wanted = {each.name for each in FUNCTIONS if each.is_large or each.form == "persistent"
              or each.family in families or each.name.endswith("int")}
    assert wanted - called <= {"MPI_Buffer_detach"}  # point_to_point.cpp has that.


@pytest.mark.parametrize("name, case, status, words", [
    ("partitioned", "name_a_wrong_partition", 13,
     "MPI_Pready: partition 4 is not among the request's 4"),
    ("sessions", "use_a_finalized_session", 60,
     "MPI_Session_finalize: the session is not one, or has been finalized"),
])
def test_a_fatal_error_names_the_call_and_the_argument(program, name, case, status, words):
    assert words in report(mpirun("-n", 1, program(name), case), status)[0]


@pytest.mark.parametrize("name, case, lines", [
    ("partitioned", "forget_a_partition",
     ["rank 0: waiting in MPI_Wait, for MPI_Pready of partition 2, to rank 1",
      "rank 1: waiting in MPI_Wait, from rank 0, tag 7"]),
    ("sessions", "leave_one_out_of_a_group", ["waiting in MPI_Comm_create_from_group"]),
])
def test_a_deadlock_report_names_the_newer_calls(program, name, case, lines):
    result = mpirun("-n", 2, program(name), case)
    assert result.returncode != 0 and "deadlock" in result.stderr
    assert all(line in result.stderr for line in lines), result.stderr


def test_check_refuses_buffers_that_overlap(program):
    output(mpirun("-n", 3, "--check", program("inquiries"),
                  "overlapping_buffers_are_errors_only_with_check"))


def test_a_profile_and_a_trace_cover_all_sessions(program, tmp_path):
    result = mpirun("-n", 2, "--profile", "--trace", "trace.json", program("sessions"),
                    "sessions_work_before_beside_and_after_the_world")
    assert result.returncode == 0 and re.search(r"MPI_Comm_create_from_group +12 ", result.stderr)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(each["name"] == "MPI_Comm_create_from_group" for each in events) == 12


def test_a_trace_has_a_message_for_each_partition(program, tmp_path):
    output(mpirun("-n", 2, "--trace", "trace.json", program("partitioned"),
                  "a_partition_leaves_when_it_is_ready"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"MPI_Pready", "MPI_Parrived"} <= {each["name"] for each in events}
    assert sum("flow_in" in each for each in events) >= 16


@pytest.mark.slow
def test_the_tool_interface_counts_resent_packets(program, three_nodes):
    with BadNetwork(three_nodes.ports[:2], loss=0.1, mischief=0) as network:
        counts = output(mpirun("--host", network.hosts, "-n", 2, "--map-by", "node",
                               program("tools"), "print_resent_packets"))
    assert [int(each) > 0 for each in counts.split()] == [True, True]


@pytest.mark.soak
@pytest.mark.parametrize("flags", [["--memory", "7G"], ["--nodes", 2, "--memory", "4G"]])
@pytest.mark.parametrize("case", ["a_huge_message_arrives_whole", "a_huge_reduction_arrives_whole",
                                  "a_huge_put_arrives_whole", "a_huge_write_goes_to_a_file"])
def test_more_than_2_to_the_31_elements(program, tmp_path, flags, case):
    output(mpirun("-n", 2, *flags, program("large_counts"), case, timeout=1200))
    if "file" in case:
        piece = bytes(range(61)) * 2**18
        with open("huge", "rb") as file:
            while data := file.read(len(piece)):
                assert data == piece[:len(data)]
            assert file.tell() == HUGE
        (tmp_path / "huge").unlink()


@pytest.mark.soak
def test_a_programs_operation_gets_more_than_2_to_the_31_elements(program):
    output(mpirun("-n", 1, "--memory", "5G", program("large_counts"),
                  "operations_of_both_widths_get_all_of_a_huge_buffer", timeout=1200))
