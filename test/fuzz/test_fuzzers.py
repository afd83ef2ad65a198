"""Each parser under libFuzzer: a short seeded run, and with ./run fuzz a long one."""

import os
import re
import struct

import pytest

from harness import ROOT, run
from machines import device_tree

MAC = bytes([2, 0, 0, 0, 0, 1])
MARK = b"\x1b[end of a BareMPI file]\n"


def piece(data):
    return struct.pack("<H", len(data)) + data


def udp_frame(port, payload):
    udp = struct.pack("!4H", 67, port, 8 + len(payload), 0) + payload
    ip = struct.pack("!BBH4xBB2xII", 0x45, 0, 20 + len(udp), 64, 17, 0x0a000001, 0x0a000002)
    return b"\0" + piece(MAC + bytes(6) + b"\x08\0" + ip + udp)


def dhcp_reply(kind):
    return udp_frame(68, struct.pack("!BBB13xI8x16s192xI", 2, 1, 6, 0x0a000002, MAC, 0x63825363)
                     + bytes([53, 1, kind, 54, 4, 10, 0, 0, 1, 51, 4, 0, 0, 0, 60, 255]))


def usb_device(vendor, product, kind):
    device = struct.pack("<BBH4B3H4B", 18, 1, 0x200, kind, 0, 0, 64, vendor, product, *[0] * 4, 1)
    configuration = bytes([9, 2, 32, 0, 1, 1, 0, 0xe0, 1, 9, 4, 0, 0, 2, kind, 6, 0, 0,
                           7, 5, 0x81, 2, 0, 2, 0, 7, 5, 2, 2, 0, 2, 0])
    return b"".join(map(piece, (configuration, device[:8], device, configuration[:9],
                                configuration, *[bytes(4)] * 40)))


def classic_requests():
    lines = (ROOT / "test/server/mpiproxy/captures/mpiping-4ranks.hex").read_text().splitlines()
    return b"".join(b"\0" + piece(bytes.fromhex(line[2:])) for line in lines if line[:1] == ">")


def acpi_tables():
    def table(name, body):
        return struct.pack("<4sI28x", name, 36 + len(body)) + body

    tables = [table(b"APIC", struct.pack("<8x4BI2BH3I", 0, 8, 0, 2, 1, 9, 16, 0, 300, 1, 0)),
              table(b"SRAT", struct.pack("<12x2BIH2QII8x", 1, 40, 1, 0, 1 << 24, 1 << 24, 0, 1)),
              table(b"MCFG", struct.pack("<8xQH2B4x", 0xe0000000, 0, 0, 255)),
              table(b"FACP", bytes(200)), table(b"DMAR", struct.pack("<12x2H4xQ", 0, 16, 1 << 31))]
    places = [108 + sum(map(len, tables[:index])) for index in range(5)]
    pointer = struct.pack("<8sB7xI16x", b"RSD PTR ", -(sum(b"RSD PTR ") + 52) % 256, 52)
    return bytes(16) + pointer + table(b"RSDT", struct.pack("<5I", *places)) + b"".join(tables)


SEEDS = {
    "gdb_stub": [bytes(3) + b"\2\1" + b"".join(
        struct.pack("<BH", start, len(text)) + text
        for start, text in ((0, b"g"), (6, b"0,100"), (7, b"0,10"), (9, b"s:0;c")))],
    "acpi": [acpi_tables()],
    "device_tree": [device_tree("pi_4"), device_tree("server")],
    # A question, a piece with the whole release, and the commit.
    "maintenance": [b"\1\0\0\0\0\0\2\x10\0" + piece(b"a kernel, and an archive") + b"\0\3\x10\0"],
    "app_file": [b"// c\n-n 2 ./a 'b c' \\\r\n d\"\" : # e\n: ./f"],
    "archive": [struct.pack("<8s3I120s2I", b"BareMPI2", 148, 1, 0, b"name", 0, 8) + MARK * 2],
    "channel": [b"\1" + piece(struct.pack("<IIQ", kind, 1, 1) + b"text") for kind in range(7)]
    + [b"\1" + piece(struct.pack("<IIQ128s", kind, 1, 4096, b"\1\1")) for kind in (7, 8, 9)]
    + [b"\0" + piece(struct.pack("<I4xIIQ", to, 5, 1 << 31, 1)) for to in (2, 2 ** 32 - 2)],
    "classic": [classic_requests()],
    "script": [b" /usr/bin/env  -S python3 \nrest"],
    "elf": [struct.pack("<16sHHI3QI6H", b"\x7fELF\2\1\1", 2, 62, 1, 0x400000, 64, 0, 0, 64, 56, 1,
                        0, 0, 0) + struct.pack("<II6Q", 1, 5, 0, 0x400000, 0, 120, 120, 4096)],
    "frames": [b"\0" + udp_frame(6660, b"hello"), b"\1" + dhcp_reply(2) + dhcp_reply(5)],
    "hostfile": [b"a slots=2 port=6661 # c\r\n10.0.0.1:6660:0\nb:2", "a:3".encode("utf-16"),
                 b"me@pi[01-03,7]x[1-2] cpu=2 max-slots=4 user=me"],
    "link": [b"\2\0\0\2\1\0\2\2\0\3\0" + piece(struct.pack("<5Q5I", 1, 0, 0, 0, 0, 20, 2, 0, 0, 0)
                                               + b"data") + b"\2\3\0\2\4\0"],
    "map_by": [b"ppr:2:node:PE=4,oversubscribe", b"socket:pe=2:nooversubscribe", b":hwtcpus"],
    "output_pattern": [b"out/%h.%r-%g-%p 100%% %t"],
    "rankfile": [b"rank 1=me@a:7000 slot=0:1-2,3 # c\r\nrank 0 = +n1 slot=*"],
    # A sum of two ints that fetches, and then a lock.
    "rma": [bytes([0, 1, 9, 0, 0, 0, 0, 1, 0, 1, 0, 16, 2, 1, 0, 0, 0, 1, 1, 0, 1, 1, 2, 0, 0, 0])],
    "settings": [b"name = pi\r\naddress = 10.0.0.2/24\ngateway = 10.0.0.1\nclassic = yes # c"],
    # An expectation, its offer with 7 bytes, those, and the rank's read.
    "transfers": [bytes([2, 6, 5, 0, 0, 1, 1, 1, 7, 1, 7, 1, 0, 5, 1, 1, 1, 0, 5, 7, 0, 0])
                  + piece(bytes(7)) + bytes([2, 8, 5, 1, 1, 1, 0, 1, 1, 1, 6])],
    "usb": [usb_device(0x424, 0xec00, 0xff), usb_device(0x424, 0x7800, 0xff),
            usb_device(1, 1, 2), usb_device(1, 1, 9)],
}
TARGETS = sorted(path.stem for path in (ROOT / "test/fuzz/targets").iterdir())


def fuzz(target, corpus, *flags, timeout):
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed{number}").write_bytes(seed)
    result = run(ROOT / "build/fuzz" / target, corpus, "-max_len=5000", "-timeout=20",
                 "-rss_limit_mb=1500", "-malloc_limit_mb=300",
                 f"-artifact_prefix={ROOT}/build/fuzz/{target}-", *flags,
                 timeout=timeout, errors="replace")
    assert result.returncode == 0, result.stderr[-6000:]
    runs, reached = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr).groups()
    print(f"{target}: {runs} inputs reached {reached} edges")


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run_finds_nothing(target, tmp_path):
    fuzz(target, tmp_path, "-seed=1", "-runs=3000", timeout=300)


@pytest.mark.fuzz
@pytest.mark.parametrize("target", TARGETS)
def test_a_long_run_finds_nothing(target):
    seconds = int(os.environ.get("FUZZ_SECONDS", 600))
    fuzz(target, ROOT / "build/fuzz/corpus" / target, f"-max_total_time={seconds}",
         timeout=seconds + 300)
