"""Writes mpif.h and the module mpi."""

from collections.abc import Callable

from table import CONSTANTS, FUNCTIONS, HANDLES, KINDS, Constant, Function, Parameter

CALLBACKS = ("NULL_COPY_FN", "NULL_DELETE_FN", "DUP_FN", "COMM_NULL_COPY_FN",
             "COMM_NULL_DELETE_FN", "COMM_DUP_FN", "TYPE_NULL_COPY_FN", "TYPE_NULL_DELETE_FN",
             "TYPE_DUP_FN", "WIN_NULL_COPY_FN", "WIN_NULL_DELETE_FN", "WIN_DUP_FN",
             "CONVERSION_FN_NULL")
# Known by their addresses. lib/libmpi/api/fortran/arguments.h has the other side.
MARKERS = {
    "BOTTOM": "INTEGER {}", "IN_PLACE": "INTEGER {}", "BUFFER_AUTOMATIC": "INTEGER {}",
    "STATUS_IGNORE": "INTEGER {}(8)",
    "STATUSES_IGNORE": "INTEGER {}(8,1)", "ERRCODES_IGNORE": "INTEGER {}(1)",
    "UNWEIGHTED": "INTEGER {}(1)", "WEIGHTS_EMPTY": "INTEGER {}(1)",
    "ARGV_NULL": "CHARACTER(LEN=4) {}(1)", "ARGVS_NULL": "CHARACTER(LEN=4) {}(1,1)",
}
RESULTS = {"double": "DOUBLE PRECISION", "aint": "INTEGER(KIND=8)"}
ROUTINES = [*(each for each in FUNCTIONS
              if each.options.get("fortran") != "none" and not each.is_large),
            Function(KINDS["void"], "MPI_F_sync_reg",
                     (Parameter(KINDS["choice"], "buf", stars=1),), options={"fortran": "by_hand"})]
# The integers and the handles have the same values as in C.
VALUES = [each for each in CONSTANTS if each.type in ("int", "MPI_Offset", *HANDLES)
          and not each.name.startswith(("MPI_F_", "MPI_T_"))]


def values(constants: list[Constant], takes_sections: bool = False) -> list[str]:
    own = {"MPI_STATUS_SIZE": 8, "MPI_SOURCE": 1, "MPI_TAG": 2, "MPI_ERROR": 3,
           "MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
    lines = []
    for each in (*constants, *(Constant(name, "int", value) for name, value in own.items())):
        is_length = each.name.startswith("MPI_MAX_")  # C's count the NUL.
        lines += [f"INTEGER{'(KIND=8)' * (each.type == 'MPI_Offset')} {each.name}",
                  f"PARAMETER ({each.name}={each.value - is_length})"]
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        lines += [f"LOGICAL {name}", f"PARAMETER ({name}=.{str(takes_sections).upper()}.)"]
    return lines + [f"EXTERNAL MPI_{name}" for name in CALLBACKS]


def markers(forms: dict[str, str]) -> list[str]:
    return [line for name, form in forms.items()
            for line in (form.format(f"MPI_{name}"), f"COMMON /BAREMPI_{name}/ MPI_{name}")]


def header() -> str:
    """It reads the same in fixed and in free form."""
    lines = values(VALUES) + markers(MARKERS)
    for function in ROUTINES:
        for name in (function.name.upper(), f"P{function.name.upper()}"):
            if function.result.name in RESULTS:
                lines += [f"{RESULTS[function.result.name]} {name}", f"EXTERNAL {name}"]
    return "! BareMPI's Fortran header, made from the tables in lib/libmpi/api.\n" + "".join(
        f"      {line}\n" for line in lines)


def declaration(parameter: Parameter) -> list[str]:
    kind, name = parameter.kind.fortran, parameter.name
    if kind == "choice":
        # Without TARGET, gfortran takes it that the call keeps no pointer to the buffer.
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*), target :: {name}(*)"]
    if kind == "character":
        return [f"character(len=*) :: {name}{('', '', '(*)', '(count,*)')[parameter.stars]}"]
    if kind == "status":
        return [f"integer :: {name}({'8,*' if parameter.is_array else '8'})"]
    shape = "(3,*)" if parameter.brackets == "[][3]" else "(*)" if parameter.is_array else ""
    return [f"{'integer' if kind == 'handle' else kind} :: {name}{shape}"]


def parameters_of(function: Function) -> list[Parameter]:
    """Fortran passes no command line."""
    names = {each.name for each in function.parameters}
    return [each for each in function.parameters
            if "argc" not in names or each.name not in ("argc", "argv")]


def interface(function: Function, name: str,
              declare: Callable[[Parameter], list[str]] = declaration) -> list[str]:
    parameters = parameters_of(function)
    result = RESULTS.get(function.result.name, "")
    kind = "function" if result else "subroutine"
    if function.result.name == "int" and not function.is_variadic:
        parameters.append(Parameter(KINDS["int"], "ierror"))
    names = ", &\n".join(parameter.name for parameter in parameters)
    return [f"{result} {kind} {name}({names})", "import",
            *(line for each in parameters for line in declare(each)), f"end {kind}"]


def sizeof() -> list[str]:
    return ["subroutine MPI_Sizeof(x, size, ierror)", "class(*) :: x(..)", "integer :: size",
            "integer, optional :: ierror", "size = storage_size(x) / 8",
            "if (present(ierror)) ierror = MPI_SUCCESS", "end subroutine"]


def module() -> str:
    interfaces = [line for function in ROUTINES for prefix in ("", "P")
                  for line in interface(function, prefix + function.name)]
    return "\n".join(["module mpi", "implicit none", *values(VALUES), *markers(MARKERS),
                      "interface", *interfaces, "end interface", "contains", *sizeof(),
                      "end module", ""])
