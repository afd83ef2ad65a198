"""Checks every source file: floors, clang-format and clang-tidy for C++, and flake8 and mypy.

Run it as ./run lint. With --fix it formats the C and C++ files instead, and rewrites the
manual's list of functions. With paths, it runs clang-tidy on those alone.
"""

import subprocess
import sys
from pathlib import Path

from floors import check_floors
from tidy import clang_tool, tidy

FOLDERS = ("bench", "bin", "examples", "host", "kernel", "lib", "server", "test", "tools")


def files(*suffixes: str) -> list[str]:
    found = (path for folder in FOLDERS for path in Path(folder).rglob("*"))
    return sorted(str(path) for path in found if path.suffix in suffixes)


def passes(*command: str) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main(arguments: list[str]) -> bool:
    formatted = files(".c", ".cpp", ".h")
    clang_format = clang_tool("clang-format")
    if arguments == ["--fix"]:
        return (passes(clang_format, "-i", *formatted)
                and passes(sys.executable, "-B", "tools/api/manual.py"))
    if arguments:
        return tidy(arguments)
    python = files(".py")
    typed = [path for path in python if not path.startswith("test/")]
    results = {
        "floors": check_floors(),
        "clang-format": passes(clang_format, "--dry-run", "--Werror", *formatted),
        "flake8": passes(sys.executable, "-m", "flake8", "SConstruct", "test/SConscript", *python),
        "mypy": passes(sys.executable, "-m", "mypy", "--cache-dir=build/mypy", *typed),
        "clang-tidy": tidy(files(".cpp")),
    }
    for tool, passed in results.items():
        print(f"{tool}: {'clean' if passed else 'FAILED'}")
    return all(results.values())


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
