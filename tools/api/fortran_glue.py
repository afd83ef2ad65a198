"""Writes the C++ functions that Fortran calls. They convert with api/fortran/arguments.h."""

from fortran_f08 import PROCEDURES, is_buffer, specific_name
from fortran_module import ROUTINES
from table import Function, Parameter

# The bodies of these families can take data with gaps where it lies.
TAKE_GAPS = ("send_recv", "partitioned", "probe", "coll_move", "coll_reduce", "rma")


def counter_of(function: Function, types: Parameter) -> str:
    """Names the function of api/fortran/lengths.h that counts an all-to-all's datatypes."""
    if "eighbor" not in function.name:
        return "partner_count"
    return "destination_count" if types.name == "sendtypes" else "source_count"


def length_of(function: Function, array: Parameter, to_address: str) -> str:
    if array.name in ("sendtypes", "recvtypes"):
        return (f"choice({array.name[:4]}buf{to_address}) == MPI_IN_PLACE ? 0 "
                f": {counter_of(function, array)}(*comm)")
    names = {parameter.name for parameter in function.parameters}
    return "*" + next(name for name in ("count", "incount", "max_datatypes") if name in names)


def convert(function: Function, parameter: Parameter, to_address: str = "") -> tuple[str, str]:
    """Returns the type that Fortran passes, and the argument for C. `to_address` leads from a
    buffer's parameter to its address."""
    base, name = parameter.kind.c, parameter.name
    if parameter.kind.fortran == "handle" or parameter.kind.name == "mpi1_aint":
        if parameter.is_value:
            return "int*", f"widen<{base}>(*{name})"
        kind = "In" if parameter.is_const else "InOut"
        count = length_of(function, parameter, to_address) if parameter.is_array else "1"
        return "int*", f"Widened<{base}, Way::{kind}>({name}, {count})"
    if base == "MPI_Status":
        return "int*", f"status_of({name})"
    if base == "char":
        return "char*", (f"trimmed({name}, {name}_size).c_str()" if parameter.is_const
                         else f"TextOut({name}, {name}_size)")
    if name == "buffer_addr":  # Only mpi_f08 has room for an address.
        return "void*", "AddressOut(nullptr)"
    if base == "void":
        return "void*", f"choice({name})"
    if parameter.kind.name == "weight":
        return "int*", f"weights_of({name})"
    if parameter.brackets == "[][3]":
        return "int*", f"reinterpret_cast<int(*)[3]>({name})"
    return f"{base}*", f"*{name}" if parameter.is_value else name


def convert_for_f08(function: Function, parameter: Parameter) -> tuple[str, str]:
    """api/fortran/descriptor.h has the three ways to take a buffer."""
    name = parameter.name
    if name == "buffer_addr":
        return "void**", f"AddressOut({name})"
    if not is_buffer(parameter):
        return convert(function, parameter, "->base")
    if function.family in ("pack", "file_access") or function.options["body"] == "MPI_Reduce_local":
        return "const Descriptor*", f"Packed(*{name}, Way::In{'Out' * (not parameter.is_const)})"
    if function.family in TAKE_GAPS:
        return "const Descriptor*", f"InPlace(*{name})"
    return "const Descriptor*", f"choice({name}->base)"


def wrapper(function: Function, symbol: str, macro: str) -> str:
    converted = [convert_for_f08(function, each) if "_f08" in symbol else convert(function, each)
                 for each in function.parameters]
    names = [parameter.name for parameter in function.parameters]
    declared = [f"[[maybe_unused]] {kind} {name}" for (kind, _), name in zip(converted, names)]
    call = f"P{function.name}({', '.join(argument for _, argument in converted)})"
    if function.result.name != "int":
        result, body = function.result.c, f"return {call};"
    elif function.is_variadic:
        result, body = "void", f"{call};"
    else:
        result, body = "void", f"give(ierror, {call});"
        declared.append("int* ierror")
    for each in function.parameters:
        if each.kind.name == "index":
            body += f" count_from_one({each.name}, {'*outcount' if each.is_array else 1});"
        if each.kind.c == "char":
            declared.append(f"size_t {each.name}_size")
    name = symbol.removeprefix("MPI_").lower()
    return f"{macro}({result}, {name}, ({', '.join(declared)})) {{\n    {body}\n}}\n"


def gives_buffer(function: Function) -> bool:
    return any(each.name == "buffer_addr" for each in function.parameters)


def is_only_in_f08(function: Function) -> bool:
    """Otherwise the procedure is an alias of mpif.h's routine."""
    return function.is_large or gives_buffer(function) or any(map(is_buffer, function.parameters))


def source() -> str:
    """The routines that take a buffer also keep the names ending in _f08, which programs that were
    built without descriptors call."""
    return with_head("arguments.h", [
        wrapper(each, each.name, f"BAREMPI_FORTRAN{'_ONLY' * gives_buffer(each)}")
        for each in ROUTINES if "fortran" not in each.options])


def source_for_f08() -> str:
    return with_head("descriptor.h", [
        wrapper(each, specific_name(each), "BAREMPI_FORTRAN_ONLY")
        for each in PROCEDURES if "fortran" not in each.options and is_only_in_f08(each)])


def with_head(header: str, wrappers: list[str]) -> str:
    return "\n".join([f'#include "libmpi/api/fortran/{header}"', "",
                      "using namespace barempi::mpi;",
                      "using namespace barempi::mpi::api::fortran;", "", *wrappers])
