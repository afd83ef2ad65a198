"""Writes mpi.h, with plain declarations that a person and an editor can read."""

from itertools import groupby
from string import Template

from table import CALLBACKS, CONSTANTS, FAMILIES, FOLDER, FUNCTIONS, Constant, Function

WIDTH = 100


def prototype(function: Function, before: str = "", prefix: str = "") -> str:
    """A long one is wrapped between its parameters, which line up."""
    head = f"{before}{function.result.c} {prefix}{function.name}("
    first, *rest = function.c_parameters()
    lines = [head + first]
    for parameter in rest:
        if len(f"{lines[-1]}, {parameter});") <= WIDTH:
            lines[-1] += f", {parameter}"
        else:
            lines[-1] += ","
            lines.append(" " * len(head) + parameter)
    return "\n".join(lines) + ");"


def definition(constant: Constant) -> str:
    if constant.type != "int":
        return f"#define {constant.name} (({constant.type}){constant.value})"
    return f"#define {constant.name} " + ("({})" if constant.value < 0 else "{}").format(
        constant.value)


def section(title: str, lines: list[str]) -> str:
    return "\n".join([f"/* {title} */", *lines])


def text() -> str:
    return Template((FOLDER / "mpi.h.in").read_text()).substitute(
        callbacks="\n".join(prototype(each, before="typedef ") for each in CALLBACKS),
        constants="\n\n".join(section(title, [definition(each) for each in group])
                              for title, group in groupby(CONSTANTS, lambda each: each.group)),
        functions="\n\n".join(section(family.title, [prototype(each) for each in family.functions])
                              for family in FAMILIES.values()),
        twins="\n".join(prototype(each, prefix="P") for each in FUNCTIONS))
