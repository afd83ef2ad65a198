"""Makes a node's own software fail, through QEMU's stub for gdb. The product has no such switch."""

import contextlib
import shutil
import socket

from harness import PATIENCE_S, ROOT, output, run

PROXY_BASE = 0x410000
ENDLESS_LOOP = {"pc": "ebfe", "arm64": "00000014"}
TRAP_STUB_SIZE = 16


class Stub:
    """Speaks gdb's remote protocol."""

    def __init__(self, stream):
        self.stream = stream

    def read_up_to(self, mark):
        return b"".join(iter(lambda: self.stream.read(1), mark)).decode()

    def send(self, text):
        self.stream.write(f"+${text}#{sum(text.encode()) % 256:02x}".encode())

    def ask(self, text, answer="OK"):
        """Returns the packets that came before the answer."""
        self.send(text)
        packets = []
        while not (packet := self.read_up_to(b"#").partition("$")[2]).startswith(answer):
            packets.append(packet)
        return packets

    def resume(self, address=""):
        self.send(f"c{address}")
        self.read_up_to(b"+")


class Debugger:
    def __init__(self, board, folder):
        """Nodes that are started with `env` from now on listen for it."""
        self.board, self.path = board.name, folder / "gdb"
        self.architecture = "pc" if board.name == "pc" else "arm64"
        qemu = {"pc": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}[self.architecture]
        shim = folder / qemu
        shim.write_text(f'#!/bin/sh\nexec {shutil.which(qemu, path=board.env["PATH"])} "$@" '
                        f'-gdb unix:{self.path},server=on,wait=off\n')
        shim.chmod(0o755)
        self.env = {**board.env, "PATH": f"{folder}:{board.env['PATH']}"}

    def address(self, file, symbol):
        folder = self.board if file == "kernel.elf" else self.architecture
        table = output(run("nm", "-C", ROOT / f"build/obj/{folder}/{file}")).splitlines()
        return next(int(line[:16], 16) for line in table if line[19:].startswith(symbol))

    @contextlib.contextmanager
    def attached(self):
        """The node stands still until it is told to go on."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE_S)
            connection.connect(str(self.path))
            with connection.makefile("rwb", buffering=0) as stream:
                yield Stub(stream)

    def divert(self, at, to, *commands, provoke=lambda: None):
        """Whoever next comes to `at` goes on from `to`."""
        with self.attached() as stub:
            stub.ask(f"Z1,{at:x},4")
            provoke()
            stub.ask("c", "T05")
            for command in (f"z1,{at:x},4", *commands):
                stub.ask(command)
            stub.resume(f"{to:x}")

    def monitor(self, command):
        with self.attached() as stub:
            packets = stub.ask(f"qRcmd,{command.encode().hex()}")
            stub.resume()
        return "".join(bytes.fromhex(packet[1:]).decode() for packet in packets if packet[0] == "O")

    def replace_exception(self, vector, other, provoke):
        """On a PC, for two that have no error code."""
        stubs = self.address("kernel.elf", "trap_stubs")
        self.divert(stubs + vector * TRAP_STUB_SIZE, stubs + other * TRAP_STUB_SIZE,
                    provoke=provoke)

    def crash_proxy(self):
        self.divert(PROXY_BASE + self.address("mpiproxy", "barempi::proxy::Proxy::step("), 0x10)

    def stall_proxy(self):
        loop, code = PROXY_BASE + self.address("mpiproxy", "abort"), ENDLESS_LOOP[self.architecture]
        self.divert(PROXY_BASE + self.address("mpiproxy", "barempi::proxy::Proxy::step("), loop,
                    f"M{loop:x},{len(code) // 2}:{code}")

    def crash_kernel(self):
        self.divert(self.address("kernel.elf", "barempi::kernel::leave_kernel("), 0x10)
