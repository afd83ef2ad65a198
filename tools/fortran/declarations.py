"""Writes mpif.h and the module mpi."""

from api import HANDLES, Function, Parameter
from glue import NARROW

LOGICALS = {"flag", "commute", "reorder", "high", "periods", "remain_dims", "weighted"}
CALLBACKS = ("NULL_COPY_FN", "NULL_DELETE_FN", "DUP_FN", "COMM_NULL_COPY_FN",
             "COMM_NULL_DELETE_FN", "COMM_DUP_FN", "TYPE_NULL_COPY_FN", "TYPE_NULL_DELETE_FN",
             "TYPE_DUP_FN")
# Known by their addresses. lib/libmpi/fortran/arguments.h has the other side.
MARKERS = {
    "BOTTOM": "INTEGER {}", "IN_PLACE": "INTEGER {}", "STATUS_IGNORE": "INTEGER {}(8)",
    "STATUSES_IGNORE": "INTEGER {}(8,1)", "ERRCODES_IGNORE": "INTEGER {}(1)",
    "UNWEIGHTED": "INTEGER {}(1)", "WEIGHTS_EMPTY": "INTEGER {}(1)",
    "ARGV_NULL": "CHARACTER(LEN=4) {}(1)", "ARGVS_NULL": "CHARACTER(LEN=4) {}(1,1)",
}
RESULTS = {"double": "DOUBLE PRECISION", "MPI_Aint": "INTEGER(KIND=8)"}


def values(constants: dict[str, int]) -> list[str]:
    own = {"MPI_STATUS_SIZE": 8, "MPI_SOURCE": 1, "MPI_TAG": 2, "MPI_ERROR": 3,
           "MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
    lines = []
    for name, value in (constants | own).items():
        is_length = name.startswith("MPI_MAX_")  # C's count the NUL.
        lines += [f"INTEGER {name}", f"PARAMETER ({name}={value - is_length})"]
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        lines += [f"LOGICAL {name}", f"PARAMETER ({name}=.FALSE.)"]
    for name, form in MARKERS.items():
        lines += [form.format(f"MPI_{name}"), f"COMMON /BAREMPI_{name}/ MPI_{name}"]
    return lines + [f"EXTERNAL MPI_{name}" for name in CALLBACKS]


def header(constants: dict[str, int], functions: list[Function]) -> str:
    """It reads the same in fixed and in free form."""
    lines = values(constants)
    for function in functions:
        for name in (f"MPI_{function.name.upper()}", f"PMPI_{function.name.upper()}"):
            if function.result in RESULTS:
                lines += [f"{RESULTS[function.result]} {name}", f"EXTERNAL {name}"]
    return "! BareMPI's Fortran header, made from mpi.h.\n" + "".join(
        f"      {line}\n" for line in lines)


def declaration(function: Function, parameter: Parameter) -> list[str]:
    base, name = parameter.base, parameter.name
    if base.endswith("_function"):
        return [f"external :: {name}"]
    if name in ("attribute_val", "extra_state"):
        is_old = function.name in ("Keyval_create", "Attr_put", "Attr_get")
        return [f"integer{'' if is_old else '(8)'} :: {name}"]
    if base == "void":
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*) :: {name}(*)"]
    if base == "char":
        return [f"character(len=*) :: {name}{('', '', '(*)', '(count,*)')[parameter.stars]}"]
    if base == "MPI_Status":
        return [f"integer :: {name}({'8,*' if parameter.is_array else '8'})"]
    shape = "(3,*)" if parameter.brackets == "[][3]" else "(*)" if parameter.is_array else ""
    is_wide = base != "int" and base not in HANDLES and function.name not in NARROW
    kind = "logical" if name in LOGICALS else "integer(8)" if is_wide else "integer"
    return [f"{kind} :: {name}{shape}"]


def interface(function: Function, prefix: str) -> list[str]:
    parameters = list(function.parameters[2 if function.name in ("Init", "Init_thread") else 0:])
    kind = "function" if function.result in RESULTS else "subroutine"
    if kind == "subroutine" and function.name != "Pcontrol":
        parameters.append(Parameter("int", "ierror"))
    names = ", &\n".join(parameter.name for parameter in parameters)
    return [f"{RESULTS.get(function.result, '')} {kind} {prefix}_{function.name}({names})",
            *(line for each in parameters for line in declaration(function, each)), f"end {kind}"]


def module(constants: dict[str, int], functions: list[Function]) -> str:
    interfaces = [line for function in functions for prefix in ("MPI", "PMPI")
                  for line in interface(function, prefix)]
    sizeof = ["subroutine MPI_Sizeof(x, size, ierror)", "class(*) :: x(..)",
              "integer :: size, ierror", "size = storage_size(x) / 8", "ierror = MPI_SUCCESS",
              "end subroutine"]
    return "\n".join(["module mpi", "implicit none", *values(constants), "interface", *interfaces,
                      "end interface", "contains", *sizeof, "end module", ""])
