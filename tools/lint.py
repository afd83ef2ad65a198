"""Checks every source file: clang-format and clang-tidy for C++, flake8 and mypy for Python.

Run it as ./run lint. With --fix it formats the C and C++ files instead. With paths, it runs
clang-tidy on those alone.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDERS = ("bench", "bin", "examples", "host", "kernel", "lib", "server", "test", "tools")
DATABASE = Path("build/compile_commands.json")


def files(*suffixes: str) -> list[str]:
    found = (path for folder in FOLDERS for path in Path(folder).rglob("*"))
    return sorted(str(path) for path in found if path.suffix in suffixes)


def passes(*command: str) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def tidy(sources: list[str]) -> bool:
    """A file that is built in several ways is checked once, as it is built first."""
    entries = {entry["file"]: entry for entry in reversed(json.loads(DATABASE.read_text()))}
    unbuilt = [source for source in sources if os.path.abspath(source) not in entries]
    if unbuilt:
        print("nothing builds", *unbuilt)
        return False
    folder = Path("build/lint")
    folder.mkdir(exist_ok=True)
    # With this flag of the freestanding code, clang cannot read the standard headers.
    commands = json.dumps(list(entries.values())).replace("-mgeneral-regs-only", "")
    (folder / DATABASE.name).write_text(commands)
    command = ("clang-tidy-16", "--quiet", "-p", str(folder), "--extra-arg=-Wno-everything")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda source: passes(*command, source), sources)))


def main(arguments: list[str]) -> bool:
    formatted = files(".c", ".cpp", ".h")
    if arguments == ["--fix"]:
        return passes("clang-format-16", "-i", *formatted)
    if arguments:
        return tidy(arguments)
    python = files(".py")
    typed = [path for path in python if not path.startswith("test/")]
    results = {
        "clang-format": passes("clang-format-16", "--dry-run", "--Werror", *formatted),
        "flake8": passes(sys.executable, "-m", "flake8", "SConstruct", "test/SConscript", *python),
        "mypy": passes(sys.executable, "-m", "mypy", "--cache-dir=build/mypy", *typed),
        "clang-tidy": tidy(files(".cpp")),
    }
    for tool, passed in results.items():
        print(f"{tool}: {'clean' if passed else 'FAILED'}")
    return all(results.values())


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
