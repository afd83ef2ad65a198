"""Writes the version script of libmpi_abi.so.1, which exports what the standard ABI has."""

from table import FUNCTIONS, Function


def is_standard(function: Function) -> bool:
    """The ABI has nothing of Fortran's, and of MPI-1's old names only those for attributes."""
    if function.family == "handle_conversion":
        return function.name.endswith(("_toint", "_fromint"))
    return "mpi1" not in function.options or function.family == "attribute"


def version_script() -> str:
    names = "".join(f"    {each.name}; P{each.name};\n" for each in FUNCTIONS if is_standard(each))
    return f"{{\nglobal:\n{names}local:\n    *;\n}};\n"
