"""Gives the symbols of another MPI's library their names: abi_symbols.py IN OUT MAP [TOOL_PREFIX]

IN is one object file with libmpi and the functions that translate for it, which both want the names
of MPI. So the latter are compiled as theirs_NAME. In OUT they are NAME, and libmpi's own are
barempi_NAME. MAP is the version script that exports only theirs.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

THEIRS = "theirs_"
# These routines of our Fortran serve every ABI as they are.
SHARED = re.compile(r"p?mpi_(\w+_fn|conversion_fn_null|f_sync_reg)_")


def main(joined: str, renamed: str, script: str, tool_prefix: str = "") -> None:
    symbols = subprocess.check_output([f"{tool_prefix}nm", "--defined-only", "--extern-only",
                                       "--format=just-symbols", joined], text=True).split()
    theirs = {name: name.removeprefix(THEIRS) for name in symbols if name.startswith(THEIRS)}
    shared = [name for name in symbols if SHARED.fullmatch(name)]
    ours = {name: f"barempi_{name}" for name in symbols
            if re.match("P?MPI_|p?mpi_", name) and name not in shared}
    with tempfile.NamedTemporaryFile("w") as renames:
        print(*(f"{old} {new}" for old, new in (theirs | ours).items()), sep="\n", file=renames,
              flush=True)
        subprocess.run([f"{tool_prefix}objcopy", f"--redefine-syms={renames.name}", joined,
                        renamed], check=True)
    exported = "".join(f"    {name};\n" for name in [*theirs.values(), *shared])
    Path(script).write_text(f"{{\nglobal:\n{exported}local:\n    *;\n}};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
