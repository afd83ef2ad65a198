"""Runs clang-tidy on many files quickly.

It spends most of its time in the standard headers, so neighbouring files are first checked joined
into one. If that draws any complaint, which may be only a clash of their private names, they are
checked in halves, and in the end one by one. Only a complaint about a single file counts.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DATABASE = Path("build/compile_commands.json")
MOST_JOINED = 12


def clang_tool(name: str) -> str:
    """Debian 12's version of a tool, which CI runs; or else Debian 13's, or the system's own."""
    return shutil.which(f"{name}-16") or shutil.which(f"{name}-19") or name


def flags_by_file() -> dict[str, tuple[str, ...]]:
    """A file that is built in several ways is checked once, as it is built first."""
    found = {}
    for entry in reversed(json.loads(DATABASE.read_text())):
        # With this flag of the freestanding code, clang cannot read the standard headers.
        words = shlex.split(entry["command"].replace("-mgeneral-regs-only", ""))
        target = ["--target=aarch64-linux-gnu"] if words[0].startswith("aarch64") else []
        found[os.path.relpath(entry["file"])] = (*target, *words[words.index("-c") + 1:-1])
    return found


def joined(sources: list[str]) -> str:
    lines: list[str] = []
    for source in sources:
        included = {line for line in lines if line.startswith("#include")}
        lines += [line for line in Path(source).read_text().splitlines() if line not in included]
    return "\n".join(lines)


def complaints(flags: tuple[str, ...], sources: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=DATABASE.parent) as together:
        print(joined(sources), file=together, flush=True)
        file = together.name if sources[1:] else sources[0]
        command = [clang_tool("clang-tidy"), "--quiet", file, "--", *flags, "-Wno-everything"]
        result = subprocess.run(command, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode == 0:
        return ""
    if half := len(sources) // 2:
        return complaints(flags, sources[:half]) + complaints(flags, sources[half:])
    return result.stdout or f"clang-tidy has failed on {file}\n"


def tidy(sources: list[str]) -> bool:
    flags = flags_by_file()
    if unbuilt := [source for source in sources if source not in flags]:
        print("nothing builds", *unbuilt)
        return False
    groups = defaultdict(list)
    for source in sources:
        is_program = re.search(r"\bmain\(|void fuzz\(", Path(source).read_text())
        groups[source if is_program else os.path.dirname(source), flags[source]].append(source)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [pool.submit(complaints, its_flags, group[first:first + MOST_JOINED])
                for (_, its_flags), group in groups.items()
                for first in range(0, len(group), MOST_JOINED)]
        for job in jobs:
            print(job.result(), end="", flush=True)
    return not any(job.result() for job in jobs)
