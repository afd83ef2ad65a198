"""Writes the C++ functions that Fortran calls. They convert with api/fortran/arguments.h."""

from table import FUNCTIONS, Function, Parameter


def counter_of(function: Function, types: Parameter) -> str:
    """Names the function of api/fortran/lengths.h that counts an all-to-all's datatypes."""
    if "eighbor" not in function.name:
        return "partner_count"
    return "destination_count" if types.name == "sendtypes" else "source_count"


def length_of(function: Function, array: Parameter) -> str:
    if array.name in ("sendtypes", "recvtypes"):
        return (f"choice({array.name[:4]}buf) == MPI_IN_PLACE ? 0 "
                f": {counter_of(function, array)}(*comm)")
    names = {parameter.name for parameter in function.parameters}
    return "*" + next(name for name in ("count", "incount", "max_datatypes") if name in names)


def convert(function: Function, parameter: Parameter) -> tuple[str, str]:
    """Returns the type that Fortran passes, and the argument for C."""
    base, name = parameter.kind.c, parameter.name
    if parameter.kind.fortran == "handle" or parameter.kind.name == "mpi1_aint":
        if parameter.is_value:
            return "int*", f"widen<{base}>(*{name})"
        kind = "In" if parameter.is_const else "InOut"
        count = length_of(function, parameter) if parameter.is_array else "1"
        return "int*", f"Widened<{base}, Way::{kind}>({name}, {count})"
    if base == "MPI_Status":
        return "int*", f"status_of({name})"
    if base == "char":
        return "char*", (f"trimmed({name}, {name}_size).c_str()" if parameter.is_const
                         else f"TextOut({name}, {name}_size)")
    if base == "void":
        return "void*", f"choice({name})"
    if parameter.kind.name == "weight":
        return "int*", f"weights_of({name})"
    if parameter.brackets == "[][3]":
        return "int*", f"reinterpret_cast<int(*)[3]>({name})"
    return f"{base}*", f"*{name}" if parameter.is_value else name


def wrapper(function: Function) -> str:
    converted = [convert(function, parameter) for parameter in function.parameters]
    names = [parameter.name for parameter in function.parameters]
    declared = [f"{kind} {name}" for (kind, _), name in zip(converted, names)]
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
    name = function.name.removeprefix("MPI_").lower()
    return f"BAREMPI_FORTRAN({result}, {name}, ({', '.join(declared)})) {{\n    {body}\n}}\n"


def source() -> str:
    head = ('#include "libmpi/api/fortran/arguments.h"\n\n'
            "using namespace barempi::mpi;\nusing namespace barempi::mpi::api::fortran;\n")
    return "\n".join([head] + [wrapper(each) for each in FUNCTIONS
                               if "fortran" not in each.options])
