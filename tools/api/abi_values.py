"""Reads lib/libabi/values.txt, and writes another ABI's values as C++: its tables and codecs, and
the objects that its library exports."""

from dataclasses import dataclass, field

from table import CONSTANTS, FOLDER, KINDS, Constant, rows

OURS = {constant.name: constant for constant in CONSTANTS}
# Our mpi.h lacks this extension of MPICH's. lib/libmpi/datatype/elements.cpp has the same handle.
OURS["MPIX_C_FLOAT16"] = Constant("MPIX_C_FLOAT16", "MPI_Datatype", 767)
HANDLE_KINDS = {kind.c: kind.name for kind in KINDS.values() if kind.fortran == "handle"}
# Any other section of numbers is an enumeration.
CODECS = {"rank": "RankOrTag", "tag": "RankOrTag", "error_code": "ErrorCode", "amode": "Flags",
          "assertion": "Flags"}
AUTOMATIC = "MPI_BUFFER_AUTOMATIC"
LANGUAGES = ("c", "fortran")
# These numbers may differ between the languages, as handles do.
BY_LANGUAGE = ("keyval",)


@dataclass(frozen=True)
class Value:
    c: str
    fortran: str

    def of(self, language: str) -> str:
        return self.c if language == "c" else self.fortran


@dataclass(frozen=True)
class Abi:
    name: str
    sections: dict[str, dict[str, Value]] = field(default_factory=dict)

    @property
    def named_numbers(self) -> list[str]:
        return [name for name in self.sections if name not in ("handles", "numbers", "addresses")]

    @property
    def has_automatic_buffer(self) -> bool:
        return AUTOMATIC in self.sections["addresses"]

    def number(self, name: str) -> int:
        return int(self.sections["numbers"][name].c)

    def address(self, name: str, language: str) -> str:
        """A variable of theirs holds our own value."""
        value = self.sections["addresses"][name]
        if language == "fortran":
            block, _, offset = value.fortran.partition("+")
            return f"uintptr_t(theirs_{block}_ + {offset or 0})"
        return f"uintptr_t({OURS[name].value if value.c == 'variable' else value.c})"


def read_abis() -> list[Abi]:
    abis = [Abi("open_mpi"), Abi("mpich")]
    for section, _, (name, *cells) in rows(FOLDER.parents[1] / "libabi/values.txt"):
        for abi, cell in zip(abis, cells, strict=True):
            if cell != "-":
                words = cell.split()
                abi.sections.setdefault(section, {})[name] = Value(words[0], words[-1])
    return abis


ABIS = read_abis()


def exported_objects(abi: Abi) -> list[str]:
    """A program may have its own copy of each, which the dynamic linker fills from ours. That warns
    only if ours is the larger, so these are as small as they can be."""
    lines = [f"uintptr_t theirs_{value.c};" for value in abi.sections["handles"].values()
             if value.c.isidentifier()]
    blocks: dict[str, int] = {}
    for name, value in abi.sections["addresses"].items():
        if value.c == "variable":
            lines.append(f"uintptr_t theirs_{name} = {OURS[name].value};")
        if value.fortran != value.c:
            block, _, offset = value.fortran.partition("+")
            blocks[block] = max(blocks.get(block, 0), int(offset or 0) + 1)
    lines += [f"alignas(64) char theirs_{block}_[{size}];" for block, size in blocks.items()]
    lines += [f"uintptr_t theirs_MPI_{form}_{name} = {abi.address(f'MPI_{name}', 'fortran')};"
              for form in ("F", "F08") for name in ("STATUS_IGNORE", "STATUSES_IGNORE")]
    return ['extern "C" {', *lines, "}"]


def number_codec(abi: Abi, kind: str, language: str) -> str:
    pairs = ", ".join(f"{{{name}, {value.of(language)}}}"
                      for name, value in abi.sections[kind].items())
    return (f"constexpr auto {kind}_pairs = std::to_array<Pair>({{{pairs}}});\n"
            f"using {kind} = {CODECS.get(kind, 'Enumeration')}<{kind}_pairs>;")


def number_codecs(abi: Abi) -> list[str]:
    current = abi.number("MPI_DISPLACEMENT_CURRENT")
    return ["struct Numbers {",
            *(f"static {number_codec(abi, kind, 'c')}" for kind in abi.named_numbers
              if kind not in BY_LANGUAGE),
            f"using displacement = Displacement<{current}>;", "};",
            "using Statuses = StatusCodec<Status, Numbers>;"]


def handle_kind(kind: str) -> str:
    return f"HandleKind::{'window' if kind == 'win' else kind}"


def language_codecs(abi: Abi, language: str) -> list[str]:
    """A namespace with the codecs for one language's handles and keys, and with its CallerAbi."""
    lines = [f"namespace in_{language} {{", "const PredefinedHandles predefined{"]
    for name, value in abi.sections["handles"].items():
        theirs = value.of(language)
        theirs = f"uintptr_t(&theirs_{theirs})" if theirs.isidentifier() else theirs
        lines.append(f"    {{{handle_kind(HANDLE_KINDS[OURS[name].type])}, {OURS[name].value}, "
                     f"{theirs}}},")
    lines += ["};", f"using All = Handles<predefined, {language.title()}Encoding>;"]
    for c_type, kind in HANDLE_KINDS.items():
        types = f"{c_type}, CHandle<{handle_kind(kind)}>" if language == "c" else "int, uint32_t"
        lines.append(f"using {kind} = Handle<All, {handle_kind(kind)}, {types}>;")
    lines += [number_codec(abi, kind, language) for kind in BY_LANGUAGE]
    return [*lines, "constexpr mpi::CallerAbi caller{All::to_theirs,",
            "    Numbers::error_code::to_theirs, Numbers::error_code::to_ours,",
            "    Statuses::to_theirs_in_place, Statuses::to_ours_in_place,",
            f"    {abi.number('MPI_DISTRIBUTE_DFLT_DARG')}, {abi.number('MPI_BSEND_OVERHEAD')}}};",
            "}"]


def definitions(abi: Abi) -> list[str]:
    return [*exported_objects(abi), "namespace {", *number_codecs(abi),
            *(line for language in LANGUAGES for line in language_codecs(abi, language)), "}"]
