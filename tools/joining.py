"""Joins neighbouring C++ files into units that the compiler takes at once.

Most of the time for a file goes into reading the same headers and instantiating the same templates
as for its neighbours, which a unit does only once. Precompiled headers would save only the reading.

The files of a unit see each other's private names. So two files go into different units if they
define the same private name, or if one calls a function by a name that is private to the other.
"""

import re
from pathlib import Path

MOST_FILES = 16  # Larger units would leave cores idle, and make a rebuild after an edit slow.

# These rely on clang-format, which starts each declaration in a namespace at the margin.
PRIVATE_PART = re.compile(r"^namespace \{$.*?^\} // namespace$|^static .*?$", re.M | re.S)
ALIAS = re.compile(r"^(?:using|namespace) (\w+) = (.*)", re.M)
USING = re.compile(r"^using ([\w:]+)::(\w+);", re.M)
PLAIN_ENUM = re.compile(r"^enum (?!class )[^{;]*\{([^}]*)\}", re.M)
TYPE = re.compile(r"^(?:template <.*> )?(?:class|struct|union|concept|enum class|enum) (\w+)", re.M)
FUNCTION_OR_VARIABLE = re.compile(
    r"^(?!using |namespace |class |struct |enum |static_assert)\w[^=(]*?(\w+)(\(| =|\{|\[|;)", re.M)
DECORATION = re.compile(r"//.*|\[\[.*?\]\] ?|alignas\(.*?\) ?")
CALL = re.compile(r"(?<![\w.>:])(\w+)\(")


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text()
        private = DECORATION.sub("", "\n".join(PRIVATE_PART.findall(text)))
        declared = FUNCTION_OR_VARIABLE.findall(private)
        enumerators = re.findall(r",\s*(\w+)", ",".join(["", *PLAIN_ENUM.findall(private)]))
        self.macros = sorted(set(re.findall(r"^#define (\w+)", text, re.M)))
        self.calls = set(CALL.findall(DECORATION.sub("", text)))
        self.functions = {name for name, after in declared if after == "("}
        # Each private name with its meaning. Only equal aliases may be declared twice.
        self.names = dict.fromkeys(TYPE.findall(private) + enumerators, str(path))
        self.names.update((name, str(path)) for name, _ in declared)
        self.names.update((name, f"{scope}::{name}") for scope, name in USING.findall(private))
        self.names.update(ALIAS.findall(private))

    def clashes_with(self, other: "Source") -> bool:
        return bool(self.functions & other.calls or self.calls & other.functions) or any(
            other.names.get(name, meaning) != meaning for name, meaning in self.names.items())


def units(paths: list[Path]) -> list[list[Source]]:
    """Puts each file into the first unit that has room for it, and nothing that clashes with it."""
    found: list[list[Source]] = []
    for source in map(Source, paths):
        for unit in found:
            if len(unit) < MOST_FILES and not any(map(source.clashes_with, unit)):
                unit.append(source)
                break
        else:
            found.append([source])
    return found


def text_of(unit: list[Source]) -> str:
    return "".join(f'#include "{source.path}"\n' + "".join(f"#undef {m}\n" for m in source.macros)
                   for source in unit)
