"""Checks the memory orderings with spin. QEMU has the host's stronger ones, and hides faults."""

import functools
import re
from pathlib import Path

import pytest

from harness import ROOT, output, run

CHANNEL, KERNEL = "test/models/orderings.cpp", "kernel/core.cpp"

# Each ordering that a model relies on, and the accesses that must be in a function for AArch64.
# There, unlike on x86-64, each ordering has instructions of its own.
ORDERINGS = [
    ("ring", "PUBLISH_RELEASE", CHANNEL, "commit", r"\bstr\b.* stlr\b"),
    ("ring", "PEEK_ACQUIRE", CHANNEL, "peek", r"\bldar\b"),
    ("ring", "POP_RELEASE", CHANNEL, "pop", r"\bstlr\b"),
    ("doorbell", "RING_FENCE", CHANNEL, "ring", r"^dmb.ish ldr\b"),
    ("doorbell", "SLEEP_FENCE", CHANNEL, "announce_sleep", r"\bstr dmb.ish$"),
    ("doorbell", "PENDING_THEN_WORD", CHANNEL, "ring", r"\bstlxr ldar\b"),
    ("doorbell", "TAKE_ACQUIRE", CHANNEL, "take_pending", r"\bldaxr\b"),
    ("doorbell", "UNWATCH_FENCE", CHANNEL, "unwatch", r"\bstr dmb.ish$"),
    ("wait", "LOCK_ACQUIRE", KERNEL, "barempi::kernel::lock_kernel()", r"\bldaxrb\b"),
    ("wait", "UNLOCK_RELEASE", KERNEL, "barempi::kernel::unlock_kernel()", r"^stlrb$"),
]


@functools.cache
def accesses_in(source):
    """For each function, its loads, stores and barriers in the order of the source."""
    assembly = output(run(
        "aarch64-linux-gnu-g++", "-std=c++20", "-O2", "-mno-outline-atomics", "-fno-reorder-blocks",
        "-I.", "-Ilib", "-Ilib/libsys/arch/aarch64", "-Ikernel/arch/aarch64", "-S", "-o-", source,
        cwd=ROOT))
    functions = re.findall(r"^(\w\S*):$(.*?)\.size", output(run("c++filt", input=assembly)),
                           re.M | re.S)
    return {name: " ".join(re.findall(r"^\t(ld\w+|st\w+|dmb\t\w+)", code, re.M)).replace("\t", ".")
            for name, code in functions}


def verify(folder, model, weakened="0"):
    output(run("spin", f"-DWEAKEN={weakened}", "-a", Path(__file__).parent / f"{model}.pml",
               cwd=folder))
    output(run("gcc", "-w", "-DSAFETY", "pan.c", "-o", "pan", cwd=folder))
    return output(run(folder / "pan", "-n", cwd=folder))


@pytest.mark.parametrize("model", ["ring", "doorbell", "wait"])
def test_the_protocol_holds_on_a_weakly_ordered_processor(tmp_path, model):
    report = verify(tmp_path, model)
    assert "errors: 0" in report and "Search not completed" not in report, report
    assert "depth too small" not in report


@pytest.mark.slow
@pytest.mark.parametrize("model, ordering, source, function, accesses", ORDERINGS,
                         ids=[row[1] for row in ORDERINGS])
def test_the_machine_code_has_each_ordering_and_the_model_fails_without_it(
        tmp_path, model, ordering, source, function, accesses):
    assert re.search(accesses, accesses_in(source)[function])
    assert "errors: 1" in verify(tmp_path, model, ordering)
