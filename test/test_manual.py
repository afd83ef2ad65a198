"""Runs the commands that the README and the tutorial pages show, in blocks marked `sh`."""

import os
import re

import pytest

from harness import BIN, ROOT, mpirun, output, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Where the page tells its reader to wait, and to stop the nodes.
AWAIT_NODES = "until [ -e nodes ]; do kill -0 $!; sleep 0.05; done; trap 'kill $!' EXIT"
EXPECTED = {
    "README.md": ["The area is about 1.51."],
    "first-job.md": ["The token has passed 4 ranks.", "Pi is about 3.1415926536", "heat.ppm"],
    "clusters.md": ["664579 primes up to 10000000"],
    "profiling.md": ["MPI_Sendrecv", "imbalance: rank"],
    "pc.md": [],
    "arm.md": ["The area is about 1.51."],
    "debugging.md": ["bad address 0x0", "rows.c:35", "$1 = 9", "$2 = {first = 6, count = 3",
                     "the core of rank 2 is in cores/core.2"],
}


def commands_in(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=os.path.basename)
def test_a_pages_commands_work(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = re.sub(r"^barempi up .*&.*", rf"\g<0>\n{AWAIT_NODES}", commands_in(page), flags=re.M)
    result = run("bash", "-ec", script, cwd=tmp_path,
                 env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"})
    assert result.returncode == 0, result.stderr
    for words in EXPECTED[page.name]:
        assert words in result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=os.path.basename)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))
                          for title in headings]


def test_the_picture_is_the_same_for_any_number_of_ranks(tmp_path):
    output(run(BIN / "mpicxx", "-O2", ROOT / "examples/heat.cpp", cwd=tmp_path))
    pictures = set()
    for ranks in (1, 3):
        output(mpirun("--native", "-n", ranks, "./a.out", cwd=tmp_path))
        pictures.add((tmp_path / "heat.ppm").read_bytes())
    (picture,) = pictures
    pixels = picture.removeprefix(b"P6 128 128 255\n")
    assert len(pixels) == 3 * 128 * 128
    assert pixels[:3] == b"\0\0\0" and pixels[3 * (48 * 128 + 44):][:3] == b"\xff\xff\xff"
