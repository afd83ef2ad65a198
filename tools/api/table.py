"""Reads the tables in lib/libmpi/api: MPI's functions, their kinds of parameter, and constants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "lib/libmpi/api"
OPTIONS = {"body", "collective", "nonblocking", "fast_path", "flatten", "errors", "unguarded",
           "caller_abi", "fortran", "mpi1"}


@dataclass(frozen=True)
class Kind:
    name: str
    c: str
    fortran: str
    in_body: tuple[str, ...] = ()  # As a value, behind a pointer, as an array.


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    name: str
    is_const: bool = False
    stars: int = 0
    brackets: str = ""
    is_inout: bool = False

    @property
    def is_array(self) -> bool:
        return (bool(self.brackets) or self.name.startswith("array_of_")
                or self.kind.name == "weight")

    @property
    def is_value(self) -> bool:
        return self.stars == 0 and not self.brackets

    def in_c(self) -> str:
        return (f"{'const ' * self.is_const}{self.kind.c}{'*' * self.stars} "
                f"{self.name}{self.brackets}")


@dataclass(frozen=True)
class Function:
    result: Kind
    name: str
    parameters: tuple[Parameter, ...]
    is_variadic: bool = False
    options: dict[str, str] = field(default_factory=dict)
    is_nonblocking: bool = False  # It is the second form of a collective's row.

    def c_parameters(self) -> list[str]:
        return [each.in_c() for each in self.parameters] + ["..."] * self.is_variadic or ["void"]


@dataclass(frozen=True)
class Family:
    file: str
    title: str
    functions: list[Function]


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    value: int
    group: str = ""


def rows(file: str | Path) -> Iterator[tuple[str, str, list[str]]]:
    """Gives the cells of each row, after the name and the title of its section."""
    section = title = ""
    for line in (FOLDER / file).read_text().splitlines():
        if heading := re.fullmatch(r"\[(\w+)\] (.+)", line):
            section, title = heading.groups()
        elif line and not line.startswith("#"):
            yield section, title, [cell.strip() for cell in line.split("|")]


KINDS = {name: Kind(name, c, fortran, tuple(" ".join(in_body).split()))
         for _, _, (name, c, fortran, *in_body) in rows("kinds.txt")}
HANDLES = [kind.c for kind in KINDS.values() if kind.fortran == "handle"]


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"(const |inout )?(\w+)(\**)(?: (\w+))?((?:\[\d*\])*)", text)
    if not match:
        raise ValueError(f"functions.txt: cannot read the parameter {text!r}")
    way, kind, stars, name, brackets = match.groups()
    is_callback = kind.endswith("_function")
    return Parameter(Kind("callback", kind, "external") if is_callback else KINDS[kind],
                     name or kind, way == "const ", len(stars), brackets, way == "inout ")


def parse_row(head: str, listed: str, options: str = "") -> list[Function]:
    """Returns the row's function, and its non-blocking form if it has one."""
    result, _, name = head.rpartition(" ")
    words = listed.split(", ") if listed else []
    chosen = {key: value for key, _, value in (each.partition("=") for each in options.split())}
    if unknown := chosen.keys() - OPTIONS:
        raise ValueError(f"functions.txt: {name} has the unknown option {unknown.pop()!r}")
    function = Function(KINDS[result or "int"], name,
                        tuple(parse_parameter(word) for word in words if word != "..."),
                        "..." in words, {"body": name} | chosen)
    if "nonblocking" not in chosen:
        return [function]
    return [function, replace(function, name=chosen["nonblocking"], is_nonblocking=True,
                              parameters=(*function.parameters,
                                          parse_parameter("request* request")))]


def read_families() -> dict[str, Family]:
    families: dict[str, Family] = {}
    for file, title, cells in rows("functions.txt"):
        families.setdefault(file, Family(file, title, [])).functions.extend(parse_row(*cells))
    return families


FAMILIES = read_families()
CALLBACKS = FAMILIES.pop("callbacks").functions
FUNCTIONS = [function for family in FAMILIES.values() for function in family.functions]
CONSTANTS = [Constant(name, c_type, int(value), title)
             for _, title, (name, c_type, value) in rows("constants.txt")]
