"""Makes a node's own software fail, through QEMU's stub for gdb. The product has no such switch."""

import shutil
import socket

from harness import PATIENCE_S, ROOT, output, run

PROXY_BASE = 0x410000
ENDLESS_LOOP = {"pc": "ebfe", "rpi3": "00000014"}


class Debugger:
    def __init__(self, board, folder):
        """Nodes that are started with `env` from now on listen for it."""
        self.board, self.path = board.name, folder / "gdb"
        qemu = {"pc": "qemu-system-x86_64", "rpi3": "qemu-system-aarch64"}[board.name]
        shim = folder / qemu
        shim.write_text(f'#!/bin/sh\nexec {shutil.which(qemu, path=board.env["PATH"])} "$@" '
                        f'-gdb unix:{self.path},server=on,wait=off\n')
        shim.chmod(0o755)
        self.env = {**board.env, "PATH": f"{folder}:{board.env['PATH']}"}

    def address(self, file, symbol):
        table = output(run("nm", "-C", ROOT / f"build/obj/{self.board}/{file}")).splitlines()
        return next(int(line[:16], 16) for line in table if line[19:].startswith(symbol))

    def divert(self, at, to, *commands):
        """Whoever next comes to `at` goes on from `to`."""
        with socket.socket(socket.AF_UNIX) as stub:
            stub.settimeout(PATIENCE_S)
            stub.connect(str(self.path))
            replies = stub.makefile("rb")

            def send(text):
                stub.sendall(f"+${text}#{sum(text.encode()) % 256:02x}".encode())

            def until(start):
                while True:
                    while replies.read(1) != b"$":
                        pass
                    if b"".join(iter(lambda: replies.read(1), b"#")).startswith(start):
                        return

            for text, answer in ((f"Z1,{at:x},4", b"OK"), ("c", b"T05"), (f"z1,{at:x},4", b"OK"),
                                 *((command, b"OK") for command in commands)):
                send(text)
                until(answer)
            send(f"c{to:x}")
            while replies.read(1) != b"+":
                pass

    def crash_proxy(self):
        self.divert(PROXY_BASE + self.address("mpiproxy", "barempi::proxy::Proxy::step("), 0x10)

    def stall_proxy(self):
        loop, code = PROXY_BASE + self.address("mpiproxy", "abort"), ENDLESS_LOOP[self.board]
        self.divert(PROXY_BASE + self.address("mpiproxy", "barempi::proxy::Proxy::step("), loop,
                    f"M{loop:x},{len(code) // 2}:{code}")

    def crash_kernel(self):
        self.divert(self.address("kernel.elf", "barempi::kernel::leave_kernel("), 0x10)
