"""What a build prints."""

import sys

from progress import ProgressLine


def build(command=":"):
    steps = [f"{number}.o" for number in range(40)]
    progress = ProgressLine()
    progress.expect(steps)
    for step in steps:
        progress.reach(step)
        progress.start(f"compile {step}")
        status = progress.spawn("/bin/sh", None, "", [command if step == "20.o" else ":"], {})
        if status != 0:
            break
    progress.erase()
    return status


def test_a_pipe_gets_a_few_lines_and_whole_warnings(capsys):
    assert build("echo one >&2; echo two >&2") == 0
    out, errors = capsys.readouterr()
    assert out.splitlines() == [f"building: {done} of 40" for done in (1, 10, 20, 30)]
    assert errors == "one\ntwo\n"


def test_a_terminal_gets_one_line_which_makes_way_for_an_error(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert build("echo wrong; exit 3") == 3
    out = capsys.readouterr().out
    assert out.endswith("\r\033[K[21/40] compile 20.o\r\033[Kwrong\n") and out.count("\n") == 1
