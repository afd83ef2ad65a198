"""Reads the tables in lib/libmpi/api: MPI's functions, their kinds of parameter, and constants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "lib/libmpi/api"
OPTIONS = {"body", "collective", "nonblocking", "persistent", "fast_path", "flatten", "errors",
           "constructor", "unguarded", "caller_abi", "fortran", "mpi1"}


@dataclass(frozen=True)
class Kind:
    name: str
    c: str
    fortran: str
    large: str = ""  # The kind that takes its place in a large-count function.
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
    form: str = "blocking"  # Of a collective. The others are "nonblocking" and "persistent".
    family: str = ""

    @property
    def is_large(self) -> bool:
        return self.name.endswith("_c")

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


def parse_kind(name: str, c: str, fortran: str, large: str = "", in_body: str = "") -> Kind:
    return Kind(name, c, fortran, large, tuple(in_body.split()))


KINDS = {cells[0]: parse_kind(*cells) for _, _, cells in rows("kinds.txt")}
HANDLES = [kind.c for kind in KINDS.values() if kind.fortran == "handle"]


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"(const |inout )?(\w+)(\**)(?: (\w+))?((?:\[\d*\])*)", text)
    if not match:
        raise ValueError(f"functions.txt: cannot read the parameter {text!r}")
    way, kind, stars, name, brackets = match.groups()
    is_callback = kind.endswith(("_function", "_function_c"))
    return Parameter(Kind("callback", kind, "external") if is_callback else KINDS[kind],
                     name or kind, way == "const ", len(stars), brackets, way == "inout ")


def large_form(function: Function) -> list[Function]:
    """Returns NAME_c, if there is one. It has the same body."""
    if "mpi1" in function.options or not any(each.kind.large for each in function.parameters):
        return []
    parameters = tuple(
        replace(each, kind=replace(KINDS[each.kind.large], in_body=each.kind.in_body))
        if each.kind.large else each for each in function.parameters)
    return [replace(function, name=f"{function.name}_c", parameters=parameters)]


def parse_row(head: str, listed: str, options: str = "") -> list[Function]:
    """Returns the row's function, and all its other forms."""
    result, _, name = head.rpartition(" ")
    words = listed.split(", ") if listed else []
    chosen = {key: value for key, _, value in (each.partition("=") for each in options.split())}
    if unknown := chosen.keys() - OPTIONS:
        raise ValueError(f"functions.txt: {name} has the unknown option {unknown.pop()!r}")
    function = Function(KINDS[result or "int"], name,
                        tuple(parse_parameter(word) for word in words if word != "..."),
                        "..." in words, {"body": name} | chosen)
    more = {"nonblocking": ["request* request"], "persistent": ["info", "request* request"]}
    forms = [function, *(
        replace(function, name=chosen[form], form=form,
                parameters=(*function.parameters, *map(parse_parameter, added)))
        for form, added in more.items() if form in chosen)]
    return [each for form in forms for each in (form, *large_form(form))]


def read_families() -> dict[str, Family]:
    families: dict[str, Family] = {}
    for file, title, cells in rows("functions.txt"):
        families.setdefault(file, Family(file, title, [])).functions.extend(
            replace(each, family=file) for each in parse_row(*cells))
    return families


FAMILIES = read_families()
CALLBACKS = FAMILIES.pop("callbacks").functions
FUNCTIONS = [function for family in FAMILIES.values() for function in family.functions]
CONSTANTS = [Constant(name, c_type, int(value), title)
             for _, title, (name, c_type, value) in rows("constants.txt")]
