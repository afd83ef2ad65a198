"""Writes mpif.h and the module mpi."""

from collections.abc import Callable

from api import HANDLES, Constant, Function, Parameter
from glue import NARROW

LOGICALS = {"flag", "commute", "reorder", "high", "periods", "remain_dims", "weighted"}
CALLBACKS = ("NULL_COPY_FN", "NULL_DELETE_FN", "DUP_FN", "COMM_NULL_COPY_FN",
             "COMM_NULL_DELETE_FN", "COMM_DUP_FN", "TYPE_NULL_COPY_FN", "TYPE_NULL_DELETE_FN",
             "TYPE_DUP_FN", "WIN_NULL_COPY_FN", "WIN_NULL_DELETE_FN", "WIN_DUP_FN",
             "CONVERSION_FN_NULL")
# Known by their addresses. lib/libmpi/fortran/arguments.h has the other side.
MARKERS = {
    "BOTTOM": "INTEGER {}", "IN_PLACE": "INTEGER {}", "STATUS_IGNORE": "INTEGER {}(8)",
    "STATUSES_IGNORE": "INTEGER {}(8,1)", "ERRCODES_IGNORE": "INTEGER {}(1)",
    "UNWEIGHTED": "INTEGER {}(1)", "WEIGHTS_EMPTY": "INTEGER {}(1)",
    "ARGV_NULL": "CHARACTER(LEN=4) {}(1)", "ARGVS_NULL": "CHARACTER(LEN=4) {}(1,1)",
}
RESULTS = {"double": "DOUBLE PRECISION", "MPI_Aint": "INTEGER(KIND=8)"}
SYNC_REG = Function("void", "F_sync_reg", (Parameter("void", "buf", stars=1),))


def values(constants: list[Constant]) -> list[str]:
    own = {"MPI_STATUS_SIZE": 8, "MPI_SOURCE": 1, "MPI_TAG": 2, "MPI_ERROR": 3,
           "MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
    lines = []
    for each in (*constants, *(Constant(name, "int", value) for name, value in own.items())):
        is_length = each.name.startswith("MPI_MAX_")  # C's count the NUL.
        lines += [f"INTEGER{'(KIND=8)' * (each.base == 'MPI_Offset')} {each.name}",
                  f"PARAMETER ({each.name}={each.value - is_length})"]
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        lines += [f"LOGICAL {name}", f"PARAMETER ({name}=.FALSE.)"]
    return lines + [f"EXTERNAL MPI_{name}" for name in CALLBACKS]


def markers(forms: dict[str, str]) -> list[str]:
    return [line for name, form in forms.items()
            for line in (form.format(f"MPI_{name}"), f"COMMON /BAREMPI_{name}/ MPI_{name}")]


def header(constants: list[Constant], functions: list[Function]) -> str:
    """It reads the same in fixed and in free form."""
    lines = values(constants) + markers(MARKERS)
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
    if base in ("void", "MPI_F08_status"):
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*) :: {name}(*)"]
    if base == "char":
        return [f"character(len=*) :: {name}{('', '', '(*)', '(count,*)')[parameter.stars]}"]
    if base in ("MPI_Status", "MPI_Fint"):
        return [f"integer :: {name}({'8,*' if parameter.is_array else '8'})"]
    shape = "(3,*)" if parameter.brackets == "[][3]" else "(*)" if parameter.is_array else ""
    is_wide = base != "int" and base not in HANDLES and function.name not in NARROW
    kind = "logical" if name in LOGICALS else "integer(8)" if is_wide else "integer"
    return [f"{kind} :: {name}{shape}"]


def interface(function: Function, name: str,
              declare: Callable[[Function, Parameter], list[str]] = declaration) -> list[str]:
    parameters = list(function.parameters[2 if function.name in ("Init", "Init_thread") else 0:])
    kind = "function" if function.result in RESULTS else "subroutine"
    if function.result == "int" and function.name != "Pcontrol":
        parameters.append(Parameter("int", "ierror"))
    names = ", &\n".join(parameter.name for parameter in parameters)
    return [f"{RESULTS.get(function.result, '')} {kind} {name}({names})", "import",
            *(line for each in parameters for line in declare(function, each)), f"end {kind}"]


def sizeof() -> list[str]:
    return ["subroutine MPI_Sizeof(x, size, ierror)", "class(*) :: x(..)", "integer :: size",
            "integer, optional :: ierror", "size = storage_size(x) / 8",
            "if (present(ierror)) ierror = MPI_SUCCESS", "end subroutine"]


def module(constants: list[Constant], functions: list[Function]) -> str:
    interfaces = [line for function in (*functions, SYNC_REG) for prefix in ("MPI", "PMPI")
                  for line in interface(function, f"{prefix}_{function.name}")]
    return "\n".join(["module mpi", "implicit none", *values(constants), *markers(MARKERS),
                      "interface", *interfaces, "end interface", "contains", *sizeof(),
                      "end module", ""])
