"""Writes the functions of another MPI's ABI. Each translates its arguments with lib/libabi, and
calls our own function of the same language. tools/abi_symbols.py then gives them their names."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from abi_values import AUTOMATIC, BY_LANGUAGE, OURS, Abi, definitions
from fortran_glue import counter_of
from fortran_module import ROUTINES, parameters_of
from table import FUNCTIONS, Function, Parameter

HEADERS = ("libabi/arguments.h", "libabi/results.h", "libabi/status.h",
           "libmpi/api/fast_path.h", "libmpi/api/fortran/lengths.h",
           "libmpi/api/fortran_markers.h", "libmpi/base/caller_abi.h")
# The special addresses, by the kind or else the name of the parameters that may have them.
ADDRESSES: dict[str, tuple[str, ...]] = {
    "choice": ("BOTTOM", "IN_PLACE"), "status": ("STATUS_IGNORE", "STATUSES_IGNORE"),
    "weight": ("UNWEIGHTED", "WEIGHTS_EMPTY"), "t_pvar_handle": ("T_PVAR_ALL_HANDLES",),
    "array_of_errcodes": ("ERRCODES_IGNORE",), "argv": ("ARGV_NULL",),
    "array_of_argv": ("ARGVS_NULL",),
}
# The first of these that a function has is the length of its arrays.
LENGTHS = ("count", "incount", "max_datatypes", "n", "ndims")
# These are inlined whole, like the functions with a fast path. The rest are compiled for size.
HOT = ("MPI_Start", "MPI_Wait", "MPI_Test", "MPI_Waitall", "MPI_Sendrecv", "MPI_Allreduce")


@dataclass
class Wrapper(ABC):
    """One function of an ABI, in the language of the subclass."""

    abi: Abi
    function: Function
    language = ""

    @abstractmethod
    def value(self, name: str) -> str:
        """The value of a parameter that C passes by value."""

    @abstractmethod
    def our_address(self, name: str) -> str:
        """What our function takes for the special address of this name."""

    @abstractmethod
    def attribute_translator(self) -> str:
        """The function of lib/libabi/results.h for a predefined attribute's value."""

    @abstractmethod
    def lines(self) -> list[str]:
        """The definition, with its aliases."""

    def codec(self, parameter: Parameter) -> str | None:
        kind = parameter.kind
        if kind.fortran == "handle" or kind.name in BY_LANGUAGE:
            return f"in_{self.language}::{kind.name}"
        if kind.name in (*self.abi.named_numbers, "displacement"):
            return f"Numbers::{kind.name}"
        return "Statuses" if kind.name == "status" else None

    def limit(self, parameter: Parameter) -> int | None:
        """The room for a string that the call gives, if theirs is less than ours."""
        name = f"MPI_MAX_{parameter.kind.name.upper()}"
        if name in OURS and self.abi.number(name) < OURS[name].value:
            return self.abi.number(name)
        return None

    def pointer(self, name: str, kind: str) -> str:
        """The parameter, with special addresses translated."""
        if name == "location" and self.language == "c":  # Its address is the result.
            return name
        expression = name
        specials = ADDRESSES.get(kind if kind in ADDRESSES else name, ())
        if self.function.family == "buffer" and name == "buffer" and self.abi.has_automatic_buffer:
            specials += ("BUFFER_AUTOMATIC",)
        for special in specials:
            theirs = self.abi.address(f"MPI_{special}", self.language)
            if theirs != (ours := self.our_address(special)):
                expression = f"replaced({expression}, {theirs}, {ours})"
        return expression

    def handle_as_int(self, kind: str) -> str:
        return f"int(intptr_t(in_{self.language}::{kind}::to_ours({self.value(kind)})))"

    def length(self, array: Parameter) -> str:
        if array.name in ("sendtypes", "recvtypes"):
            return (f"{self.pointer(array.name[:4] + 'buf', 'choice')} == MPI_IN_PLACE ? 0 "
                    f": {counter_of(self.function, array)}({self.handle_as_int('comm')})")
        names = {parameter.name for parameter in self.function.parameters}
        if "num_elements" in names:
            return "num_elements ? *num_elements : 0"
        count = self.value(next(name for name in LENGTHS if name in names))
        if "root" not in names:
            return count
        return f"only_at_root({count}, {self.value('root')}, {self.handle_as_int('comm')})"

    def by_address(self, parameter: Parameter) -> str:
        pointer, codec = self.pointer(parameter.name, parameter.kind.name), self.codec(parameter)
        if not codec:
            return pointer
        way = ("in" if parameter.is_const or parameter.is_value
               else "inout" if parameter.is_inout else "out")
        if parameter.is_array:
            return f"Array<{codec}, Way::{way}>({pointer}, {self.length(parameter)}).get()"
        return f"One<{codec}, Way::{way}>({pointer}).get()"

    def corrections(self) -> list[str]:
        """What is left to translate after a call that has succeeded."""
        names = {parameter.name: parameter for parameter in self.function.parameters}
        if "buffer_addr" in names and self.language == "c" and self.abi.has_automatic_buffer:
            return [f"translate_buffer(buffer_addr, {self.abi.address(AUTOMATIC, 'c')});"]
        if self.function.name.startswith("MPI_Type_get_contents"):
            return [f"translate_contents<Numbers>({self.handle_as_int('datatype')}, "
                    "array_of_integers);"]
        if "attribute_val" in names and "flag" in names:
            key = self.value(next(name for name in names if name.endswith("keyval")))
            return [f"if (*flag) {self.attribute_translator()}("
                    f"in_{self.language}::keyval::to_ours({key}), attribute_val);"]
        return [f"*resultlen = std::min(*resultlen, {limit - 1});"
                for limit in map(self.limit, names.values()) if limit and "resultlen" in names]

    def body(self, call: str) -> list[str]:
        """Statements that leave our error code in `code`. `call` is one that sets it."""
        function, lines = self.function, []
        if "caller_abi" in function.options or any(each.kind.name == "callback"
                                                   for each in function.parameters):
            lines.append(f"mpi::caller_abi = &in_{self.language}::caller;")
        if function.options["body"] == "copy_status":
            call = f"code = Statuses::copy({', '.join(each.name for each in function.parameters)})"
        if field := re.fullmatch("MPI_Status_([gs]et)_(source|tag|error)", function.name):
            way, name = field.groups()
            status = self.pointer("status", "status")
            call = (f"code = Statuses::{way}({status}, &Status::{name}, "
                    f"{name if way == 'get' else self.value(name)})")
        return [*lines, "int code = MPI_SUCCESS;", f"{call};",
                *(f"if (code == MPI_SUCCESS) {{ {line} }}" for line in self.corrections())]

    def define(self, result: str, names: list[str], declared: list[str],
               body: list[str]) -> list[str]:
        first, *aliases = (f"theirs_{name}" for name in names)
        has_fast_path = "fast_path" in self.function.options
        is_hot = has_fast_path or self.function.name in HOT
        hint = "gnu::hot" if is_hot else "gnu::cold"
        # An emulator links a function's blocks only within a page.
        more = ", gnu::flatten" * is_hot + ", gnu::aligned(2048)" * has_fast_path
        return [f'extern "C" [[{hint}{more}]] {result} {first}'
                f"({', '.join(declared)}) {{", *(f"    {line}" for line in body), "}",
                *(f'extern "C" [[gnu::weak, {hint}, gnu::alias("{first}")]] '
                  f'decltype({first}) {alias};'
                  for alias in aliases), ""]


class InC(Wrapper):
    language = "c"

    def value(self, name: str) -> str:
        return name

    def our_address(self, name: str) -> str:
        return f"uintptr_t({OURS[f'MPI_{name}'].value})"

    def attribute_translator(self) -> str:
        return "translate_c_attribute<Numbers>"

    def declaration(self, parameter: Parameter) -> str:
        codec = self.codec(parameter)
        if not codec:
            return parameter.in_c()
        return f"{codec}::Theirs{'' if parameter.is_value else '*'} {parameter.name}"

    def argument(self, parameter: Parameter) -> str:
        if limit := self.limit(parameter):
            return f"ShorterText({parameter.name}, {limit}).get()"
        if parameter.is_value and (codec := self.codec(parameter)):
            return f"{codec}::to_ours({parameter.name})"
        return self.by_address(parameter)

    def lines(self) -> list[str]:
        function, result = self.function, self.function.result.c
        declared = [*map(self.declaration, function.parameters), *["..."] * function.is_variadic]
        arguments = ", ".join(map(self.argument, function.parameters))
        call, before = f"P{function.name}({arguments})", []
        if function.name.endswith(("_c2f", "_toint")) and function.result.name != "int":
            kind = function.parameters[0].kind.name
            body = [f"return in_fortran::{kind}::to_theirs({call});"]
        elif function.result.fortran == "handle":
            kind = function.result.name
            result = f"in_c::{kind}::Theirs"
            body = [f"return in_c::{kind}::to_theirs("
                    f"P{function.name}(in_fortran::{kind}::to_ours(object)));"]
        elif function.result.name != "int":
            body = [f"return {call};"]
        else:
            body = [*self.body(f"code = {call}"), "return Numbers::error_code::to_theirs(code);"]
        # With a fast path of its own, the commonest message costs no call more than in our ABI.
        if fast_path := function.options.get("fast_path"):
            slow_path = f"slow_path_of_{function.name.lower()}"
            before = [f"[[gnu::noinline, gnu::flatten]] static int {slow_path}"
                      f"({', '.join(declared)}) {{", *(f"    {line}" for line in body), "}"]
            body = [f"if (mpi::api::fast_path::{fast_path}({arguments})) return MPI_SUCCESS;",
                    f"return {slow_path}({', '.join(each.name for each in function.parameters)});"]
        return [*before, *self.define(result, [f"P{function.name}", function.name], declared, body)]


class InFortran(Wrapper):
    """Their COMMON blocks have one underscore, so only the routines with one can work."""

    language = "fortran"

    def value(self, name: str) -> str:
        return f"*{name}"

    def our_address(self, name: str) -> str:
        """Our bindings pass C's addresses on, except where they have strings to convert."""
        if name.startswith("ARGV"):
            return f"uintptr_t(barempi_{name.lower()}_)"
        return f"uintptr_t(MPI_{name})"

    def attribute_translator(self) -> str:
        integer = "int" if "mpi1" in self.function.options else "MPI_Aint"
        return f"translate_fortran_attribute<Numbers, {integer}>"

    def declaration(self, parameter: Parameter) -> str:
        if codec := self.codec(parameter):
            return f"{codec}::Theirs* {parameter.name}"
        return f"{'int' if parameter.kind.c == 'int' else 'void'}* {parameter.name}"

    def lines(self) -> list[str]:
        function, name = self.function, self.function.name.lower()
        parameters = parameters_of(function)
        has_ierror = function.result.name == "int" and not function.is_variadic
        result = "void" if function.result.name == "int" else function.result.c
        sizes = [f"{each.name}_size" for each in parameters if each.kind.c == "char"]
        ours = ["void*"] * (len(parameters) + has_ierror) + ["size_t"] * len(sizes)
        declared = [*map(self.declaration, parameters), *["int* ierror"] * has_ierror,
                    *(f"size_t {size}" for size in sizes)]
        arguments = [*map(self.by_address, parameters), *["&code"] * has_ierror, *sizes]
        call = f"p{name}_({', '.join(arguments)})"
        body = [f"return {call};"]
        if has_ierror:
            body = [*self.body(call), "if (ierror) *ierror = Numbers::error_code::to_theirs(code);"]
        # The module mpi has a second form of each routine that gives an address.
        forms = ("_", "_cptr_") if any(each.name == "baseptr" for each in parameters) else ("_",)
        names = [f"{prefix}{name}{form}" for form in forms for prefix in ("p", "")]
        return [f'extern "C" {result} p{name}_({", ".join(ours)});',
                *self.define(result, names, declared, body)]


def source(abi: Abi) -> str:
    wrappers = [*(InC(abi, each) for each in FUNCTIONS),
                *(InFortran(abi, each) for each in ROUTINES if each in FUNCTIONS)]
    return "\n".join([
        "// Made from lib/libmpi/api/functions.txt and lib/libabi/values.txt.",
        *(f'#include "{header}"' for header in (f"libabi/{abi.name}/layout.h", *HEADERS)), "",
        f"namespace barempi::abi::{abi.name} {{", "using namespace mpi::api::fortran;",
        *definitions(abi), "", *(line for each in wrappers for line in each.lines()), "}", ""])
