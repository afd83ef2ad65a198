"""The check of the table of floors, on small trees of its own."""

import pytest

from floors import violations
from harness import ROOT

TABLE = """## Floors

| Floor | Folders | Job |
|---|---|---|
| 2 | `app/`, `lib/high/top/` | Names such as `other/` in this column mean nothing |
| 1 | `lib/high/` | |
| 1 | `lib/beside/` | |
| 0 | `lib/low/` | |

## Another table

| 9 | `elsewhere/` | |
"""
HEADERS = ("app/a.h", "lib/high/h.h", "lib/high/part/p.h", "lib/high/top/t.h", "lib/beside/b.h",
           "lib/high/arch/x86_64/high_arch.h", "lib/high/include/api.h", "lib/low/l.h")


@pytest.fixture
def check(tmp_path):
    def run(files, table=TABLE):
        for name, text in {**dict.fromkeys(HEADERS, ""), "docs/architecture.md": table,
                           **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return violations(tmp_path)
    return run


def test_includes_of_the_same_folder_and_of_lower_floors_are_clean(check):
    assert check({
        "app/main.cpp": '#include "a.h"\n#include "high/h.h"\n#include <api.h>\n#include <map>\n',
        "lib/high/h.cpp": '#include "high/part/p.h"\n#include "high_arch.h"\n#include "low/l.h"\n',
        "lib/high/part/p.cpp": '#include "high/h.h"\n// #include "app/a.h"\n',
        "app/lib/low/l_test.cpp": '#include "low/l.h"\n',
        "build/joined.cpp": '#include "app/a.h"\n',
    }) == []


@pytest.mark.parametrize("name", ['"high/h.h"', '"lib/high/h.h"', '"../high/h.h"', "<high/h.h>",
                                  '"high_arch.h"', "<api.h>", '"high/generated.h"'])
def test_an_upward_include_fails_however_it_is_spelled(check, name):
    assert check({"lib/low/l.cpp": f"\n#include {name}\n"}) == [
        f"lib/low/l.cpp:2: the include of {name[1:-1]} goes up, from lib/low/ on floor 0 to "
        "lib/high/ on floor 1"]


@pytest.mark.parametrize("source, name", [("lib/beside/b.S", "high/h.h"),
                                          ("app/main.c", "high/top/t.h")])
def test_a_sideways_include_fails(check, source, name):
    problem, = check({source: f'#include "{name}"\n'})
    assert problem.startswith(f"{source}:1: the include of {name} goes sideways")


def test_a_listed_subfolder_is_not_a_part_of_its_parent(check):
    problem, = check({"lib/high/h.cpp": '#include "high/top/t.h"\n'})
    assert "goes up, from lib/high/ on floor 1 to lib/high/top/ on floor 2" in problem


@pytest.mark.parametrize("folder", ["lib/new", "other"])
def test_a_folder_that_is_not_in_the_table_fails_once(check, folder):
    assert check({f"{folder}/a.cpp": "", f"{folder}/b.h": ""}) == [
        f'{folder}/ is on no floor; add it to "Floors" in docs/architecture.md']


@pytest.mark.parametrize("old, new, complaint", [
    ("`lib/low/`", "`lib/low/`, `lib/gone/`", "lib/gone/ is listed, but there is no such folder"),
    ("`lib/low/`", "`lib/low/`, `app/`", "app/ is listed twice"),
    ("| 0 |", "| 3 |", "floor 3 is listed below a lower one"),
    ("## Floors", "## Tree", 'there is no table under "## Floors"'),
])
def test_a_wrong_table_fails(check, old, new, complaint):
    problem, = check({}, TABLE.replace(old, new))
    assert complaint in problem


def test_this_tree_keeps_to_its_floors():
    assert violations(ROOT) == []
