"""Writes the list of functions into docs/mpi.md. ./run lint --fix runs this."""

import re

from table import FAMILIES, FOLDER, FUNCTIONS, Function

PAGE = FOLDER.parents[2] / "docs/mpi.md"
HEAD = "| Area | Functions |\n|---|---|\n"
NAMES = {each.name for each in FUNCTIONS}


def entry(function: Function) -> str:
    return f"`{function.name.removeprefix('MPI_')}`" + "†" * (f"{function.name}_c" in NAMES)


def updated_page() -> str:
    rows = "".join(
        f"| {family.title} | "
        + " ".join(entry(each) for each in family.functions if not each.is_large) + " |\n"
        for family in FAMILIES.values())
    return re.sub(re.escape(HEAD) + r"(\|.*\n)*", HEAD + rows, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(updated_page())
