"""Reads the text on a QEMU PC's screen, by comparing its pixels with the kernel's font."""

import json
import re
import socket

from harness import ROOT

SHEET = re.findall(r'^ *"(.*)";?$', (ROOT / "kernel/board/pc/font.h").read_text(), re.M)
LETTERS = {"".join(line[index % 12 * 6:][:6] for line in SHEET[index // 12 * 8:][:8]):
           chr(32 + index) for index in range(96)}


def dump_screen(monitor):
    """The width and the pixels, through the QMP socket at that path."""
    picture = monitor.with_suffix(".ppm")
    with socket.socket(socket.AF_UNIX) as qmp, qmp.makefile("rw") as talk:
        qmp.connect(str(monitor))
        for order in ({"execute": "qmp_capabilities"},
                      {"execute": "screendump", "arguments": {"filename": str(picture)}}):
            print(json.dumps(order), file=talk, flush=True)
            while "return" not in json.loads(talk.readline()):
                pass
    _, size, _, pixels = picture.read_bytes().split(b"\n", 3)
    return int(size.split()[0]), pixels[::3]


def read_screen(monitor):
    """Its first lines, joined where the edge has broken them."""
    width, pixels = dump_screen(monitor)
    scale = max(width // 480, 1)

    def letter(row, column):
        return LETTERS.get("".join(
            "#" if pixels[((row * 10 + y) * width + column * 6 + x) * scale] else " "
            for y in range(8) for x in range(6)), "?")

    return re.sub(" {2,}", "\n", "".join(
        letter(row, column) for row in range(8) for column in range(width // (6 * scale))))
