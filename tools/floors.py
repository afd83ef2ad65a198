"""Checks that no #include goes up or sideways in the table of floors.

The table is the one under "## Floors" in docs/architecture.md, so the page cannot drift from the
code. Each path in it is a folder, with those of its subfolders that are not listed themselves. A
folder may include only itself and folders on lower floors.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

PAGE = Path("docs/architecture.md")
SUFFIXES = (".c", ".cpp", ".h", ".S")
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
# The compiler looks for headers in these folders, for one architecture or board at a time.
INCLUDE_PATH = re.compile(r"\.|lib|.*/(arch|board)/\w+|.*/include")


def read_table(root: Path) -> tuple[dict[Path, int], list[str]]:
    """Returns the floor of each folder, and what is wrong with the table itself."""
    section = re.search(r"^## Floors\n(.*?)(?=^## |\Z)", (root / PAGE).read_text(), re.M | re.S)
    rows = re.findall(r"^\| *(\d+) *\|([^|]*)\|", section[1] if section else "", re.M)
    floors: dict[Path, int] = {}
    problems = [] if rows else ['there is no table under "## Floors"']
    for number, cell in rows:
        if floors and int(number) > min(floors.values()):
            problems.append(f"floor {number} is listed below a lower one; list them from the top")
        for folder in map(Path, re.findall(r"`([^`]+)`", cell)):
            if folder in floors:
                problems.append(f"{folder}/ is listed twice")
            elif not (root / folder).is_dir():
                problems.append(f"{folder}/ is listed, but there is no such folder")
            floors[folder] = int(number)
    return floors, [f"{PAGE}: {problem}" for problem in problems]


def sources(root: Path) -> list[Path]:
    tops = [top for top in root.iterdir() if top.name != "build" and not top.name.startswith(".")]
    return sorted(path.relative_to(root) for top in tops if top.is_dir()
                  for path in top.rglob("*") if path.suffix in SUFFIXES)


def includes(root: Path, source: Path, search: list[Path]) -> Iterator[tuple[int, str, Path]]:
    """Yields the line, the name as written and the file, for each file that an include may mean."""
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if not (include := INCLUDE.match(line)):
            continue
        bracket, name = include.groups()
        if bracket == '"' and (root / source.parent / name).is_file():
            yield number, name, Path(os.path.normpath(source.parent / name))
            continue
        for folder in search:
            file = Path(os.path.normpath(folder / name))
            # A header that the build generates is not in the tree, but its folder may be.
            is_generated = bracket == '"' and "/" in name and (root / file.parent).is_dir()
            if is_generated or (root / file).is_file():
                yield number, name, file


def violations(root: Path) -> list[str]:
    floors, problems = read_table(root)
    if not floors:
        return problems

    def folder_of(file: Path) -> Path | None:
        return next((folder for folder in file.parents if folder in floors), None)

    files = sources(root)
    folders = sorted({folder for file in files for folder in file.parents})
    search = [folder for folder in folders if INCLUDE_PATH.fullmatch(str(folder))]
    for source in files:
        if not (own := folder_of(source)):
            problems.append(f'{source.parent}/ is on no floor; add it to "Floors" in {PAGE}')
            continue
        for number, name, file in includes(root, source, search):
            other = folder_of(file)
            if other and other != own and floors[other] >= floors[own]:
                way = "sideways" if floors[other] == floors[own] else "up"
                problems.append(f"{source}:{number}: the include of {name} goes {way}, from {own}/ "
                                f"on floor {floors[own]} to {other}/ on floor {floors[other]}")
    return list(dict.fromkeys(problems))


def check_floors(root: Path = Path()) -> bool:
    problems = violations(root)
    for problem in problems:
        print(problem, flush=True)
    return not problems


if __name__ == "__main__":
    raise SystemExit(0 if check_floors() else 1)
