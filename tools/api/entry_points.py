"""Writes the exported C functions of a family. Its file in lib/libmpi/api includes them last.

Each is PMPI_name, with MPI_name as a weak alias that a profiling library can replace. It widens the
counts, enters the API guard, and calls the hand-written body.
"""

from table import Family, Function, Parameter

# For each form of a collective: the function of api/collective.h that runs its body, and the
# parameters that the form has beyond the body's.
RUNNERS: dict[str, tuple[str, list[str]]] = {
    "blocking": ("run_collective", []), "nonblocking": ("start_collective", ["request"]),
    "persistent": ("plan_collective", ["info", "request"])}
HAVE_ERROR_HANDLERS = ("comm", "win", "file", "session")


def argument(parameter: Parameter) -> str:
    if not parameter.kind.in_body:
        return parameter.name
    value, pointer, array = parameter.kind.in_body
    if parameter.is_value:
        return f"{value}{{{parameter.name}}}"
    return f'{array if parameter.brackets else pointer}({parameter.name}, "{parameter.name}")'


def error_owner(function: Function) -> str:
    named = function.options.get("errors")
    if named:
        return f"handle_at({named[1:]})" if named.startswith("*") else named
    return next((each.name for each in function.parameters
                 if each.is_value and each.kind.name in HAVE_ERROR_HANDLERS), "MPI_COMM_NULL")


def call(function: Function, name: str) -> str:
    """`name` is an expression for the function's name in messages."""
    body = f"api::{function.options['body']}"
    if "collective" in function.options:
        runner, more = RUNNERS[function.form]
        own = function.parameters[:len(function.parameters) - len(more)]
        arguments = ["schedule", *(argument(each) for each in own if each.name != "comm")]
        kind = [] if function.form == "persistent" else [
            f"coll::Kind::{function.options['collective']}"]
        return (f"{runner}({', '.join([name, 'comm', *kind, *more])}, "
                f"[&](coll::Schedule& schedule) {{ {body}({', '.join(arguments)}); }})")
    called = f"{body}({', '.join(argument(each) for each in function.parameters)})"
    if "constructor" in function.options and function.is_large:
        called += "; datatype_of(*newtype).contents.is_large = true"
    if "unguarded" in function.options or function.result.name != "int":
        return called
    return f"guarded({name}, {error_owner(function)}, [&] {{ {called}; }})"


def definition(function: Function) -> list[str]:
    name, result, declared = function.name, function.result.c, ", ".join(function.c_parameters())
    fast_path = function.options.get("fast_path")
    lines = []
    expression = call(function, f'"{name}"')
    if fast_path:
        passed = ", ".join(each.name for each in function.parameters)
        # Backtraces know the library's functions by their namespace.
        lines += ["namespace barempi::mpi::api {",
                  f"[[gnu::noinline]] static int slow_path_of_{name.lower()}(const char* function, "
                  f"{declared}) {{", f"    return {call(function, 'function')};", "}", "}"]
        expression = (f"fast_path::{fast_path}({passed}) ? MPI_SUCCESS "
                      f': slow_path_of_{name.lower()}("{name}", {passed})')
    flatten = "[[gnu::flatten]] " if fast_path or "flatten" in function.options else ""
    return [*lines, f'extern "C" {flatten}{result} P{name}({declared}) {{',
            f"    return {expression};", "}",
            f'extern "C" [[gnu::weak, gnu::alias("P{name}")]] {result} {name}({declared});', ""]


def text(family: Family) -> str:
    return "\n".join([f"// Made from [{family.file}] in lib/libmpi/api/functions.txt.",
                      "using namespace barempi::mpi;", "using namespace barempi::mpi::api;", "",
                      *(line for each in family.functions for line in definition(each))])
