"""Writes the list of functions into docs/mpi.md. ./run lint --fix runs this."""

import re

from table import FAMILIES, FOLDER

PAGE = FOLDER.parents[2] / "docs/mpi.md"
HEAD = "| Area | Functions |\n|---|---|\n"


def updated_page() -> str:
    rows = "".join(
        f"| {family.title} | "
        + " ".join(f"`{each.name.removeprefix('MPI_')}`" for each in family.functions) + " |\n"
        for family in FAMILIES.values())
    return re.sub(re.escape(HEAD) + r"(\|.*\n)*", HEAD + rows, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(updated_page())
