"""Shows how far a build has come: in one line on a terminal, and in a few lines anywhere else.

What a step prints, such as a compiler's warnings, is collected and shown whole once it has ended.
"""

import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable


class ProgressLine:
    def __init__(self) -> None:
        self.waiting: set[str] = set()
        self.total = 0
        self.is_terminal = sys.stdout.isatty()
        self.line = ""
        self.quarter_shown = -1
        self.has_failed = False
        self.lock = threading.Lock()  # Steps run on several threads.

    def expect(self, files: Iterable[str]) -> None:
        """Names the files by which progress is measured."""
        self.waiting = set(files)
        self.total = len(self.waiting)

    def reach(self, file: str) -> None:
        """The build has come to this file, which may be up to date."""
        self.waiting.discard(file)

    def start(self, description: str, *_: object) -> None:
        """A step begins. This is SCons's PRINT_CMD_LINE_FUNC."""
        done = self.total - len(self.waiting)
        quarter = min(3, 4 * done // max(1, self.total))
        with self.lock:
            if self.is_terminal:
                self.draw(f"[{done}/{self.total}] {description}")
            elif quarter > self.quarter_shown and self.total > 0:
                self.quarter_shown = quarter
                print(f"building: {done} of {self.total}", flush=True)

    def spawn(self, shell: str, _escape: object, _program: str, words: list[str],
              env: dict[str, str]) -> int:
        """Runs a step's command. This is SCons's SPAWN."""
        result = subprocess.run([shell, "-c", " ".join(words)], env=env, capture_output=True)
        with self.lock:
            # SCons is about to report a failure, and the line must stay out of its way.
            self.has_failed |= result.returncode != 0
            line = self.line
            if result.stdout or result.stderr or self.has_failed:
                self.draw("")
                for stream, text in ((sys.stdout, result.stdout), (sys.stderr, result.stderr)):
                    print(text.decode(errors="replace"), end="", file=stream, flush=True)
                self.draw(line)
        return result.returncode

    def erase(self) -> None:
        with self.lock:
            self.draw("")

    def draw(self, line: str) -> None:
        line = "" if self.has_failed else line[:shutil.get_terminal_size().columns - 1]
        if line != self.line:
            print(f"\r\033[K{line}", end="", flush=True)
        self.line = line
