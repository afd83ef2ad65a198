"""Writes the C++ functions that Fortran calls. lib/libmpi/fortran/arguments.h converts for them."""

from api import HANDLES, Function, Parameter

# lib/libmpi/fortran/special.cpp has these, which differ from C's by more than their types.
BY_HAND = {"Init", "Init_thread", "Buffer_detach", "Grequest_start", "Info_get_string",
           "Comm_spawn", "Comm_spawn_multiple", "Comm_create_keyval", "Type_create_keyval",
           "Keyval_create", "Comm_set_attr", "Type_set_attr", "Attr_put", "Comm_get_attr",
           "Type_get_attr", "Attr_get", "Win_create_keyval", "Win_set_attr", "Win_get_attr",
           "Register_datarep"}
# Their addresses are plain INTEGERs.
NARROW = {"Address", "Type_hvector", "Type_hindexed", "Type_struct", "Type_extent", "Type_lb",
          "Type_ub"}


def length_of(function: Function, array: Parameter) -> str:
    if array.name in ("sendtypes", "recvtypes"):
        side = "destinations" if array.name == "sendtypes" else "sources"
        count = f"neighbours(comm, &Topology::{side})" if "eighbor" in function.name \
            else "partners(comm)"
        return f"choice({array.name[:4]}buf) == MPI_IN_PLACE ? 0 : {count}"
    names = {parameter.name for parameter in function.parameters}
    return "*" + next(name for name in ("count", "incount", "max_datatypes") if name in names)


def convert(function: Function, parameter: Parameter) -> tuple[str, str]:
    """Returns the type that Fortran passes, and the argument for C."""
    base, name = parameter.base, parameter.name
    by_value = parameter.stars == 0 and not parameter.is_array
    if base in HANDLES or (base == "MPI_Aint" and function.name in NARROW):
        if by_value:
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
    if "weights" in name:
        return "int*", f"weights_of({name})"
    if parameter.brackets == "[][3]":
        return "int*", f"reinterpret_cast<int(*)[3]>({name})"
    return f"{base}*", f"*{name}" if by_value else name


def wrapper(function: Function) -> str:
    converted = [convert(function, parameter) for parameter in function.parameters]
    names = [parameter.name for parameter in function.parameters]
    declared = [f"{kind} {name}" for (kind, _), name in zip(converted, names)]
    call = f"PMPI_{function.name}({', '.join(argument for _, argument in converted)})"
    if function.result != "int":
        result, body = function.result, f"return {call};"
    elif function.name == "Pcontrol":
        result, body = "void", f"{call};"
    else:
        result, body = "void", f"give(ierror, {call});"
        declared.append("int* ierror")
    if function.name in ("Waitany", "Testany"):
        body += " count_from_one(index, 1);"
    if function.name in ("Waitsome", "Testsome"):
        body += " count_from_one(array_of_indices, *outcount);"
    declared += [f"size_t {each.name}_size" for each in function.parameters if each.base == "char"]
    return (f"BAREMPI_FORTRAN({result}, {function.name.lower()}, ({', '.join(declared)})) {{\n"
            f"    {body}\n}}\n")


def source(functions: list[Function]) -> str:
    head = ('#include "libmpi/fortran/arguments.h"\n\n'
            "using namespace barempi::mpi;\nusing namespace barempi::mpi::fortran;\n")
    return "\n".join([head] + [wrapper(each) for each in functions if each.name not in BY_HAND])
