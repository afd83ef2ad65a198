"""Makes the Debian package, build/barempi_VERSION_ARCHITECTURE.deb. Run it as ./run package.

The prefix goes to /usr/lib/barempi as it is. The commands that other MPIs have too are reached as
mpirun.barempi and so on, and offered to the alternatives system below Open MPI (50) and MPICH (40).
"""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = Path("usr/lib/barempi")
PRIORITY = 10
# Debian's two groups. Each first name leads the others.
ALTERNATIVES = {"mpi": ["mpicc", "mpicxx", "mpic++", "mpifort", "mpif77", "mpif90"],
                "mpirun": ["mpirun", "mpiexec"]}
GCC_VERSION = subprocess.check_output(["g++", "-dumpversion"], text=True).strip()
# Their code is in the boot images, in libmpi or in the commands.
LINKED_IN = ["libc6-dev", f"libstdc++-{GCC_VERSION}-dev", "liblz4-dev", "libsodium-dev",
             "libxxhash-dev", "libfmt-dev", "libcli11-dev", "nlohmann-json3-dev",
             "libfdt-dev"]
RELATIONS = {
    "amd64": {"qemu": "qemu-system-x86",
              "images": "grub-common, grub-pc-bin, grub-efi-amd64-bin, xorriso, mtools",
              "cross": "g++-aarch64-linux-gnu, gfortran-aarch64-linux-gnu, qemu-system-arm"},
    "arm64": {"qemu": "qemu-system-arm", "images": "mtools",
              "cross": "g++-x86-64-linux-gnu, gfortran-x86-64-linux-gnu, qemu-system-x86"},
}
LICENCE_TEXTS = Path("/usr/share/common-licenses")


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(path: Path, data: bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(mode)


def link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def public_name(command: str) -> str:
    return command if command.startswith("barempi") else f"{command}.barempi"


def add_commands(root: Path) -> None:
    for command in (root / PREFIX / "bin").iterdir():
        link(root / "usr/bin" / public_name(command.name), f"../lib/barempi/bin/{command.name}")
    for page in (root / PREFIX / "share/man/man1").iterdir():
        write(root / f"usr/share/man/man1/{public_name(page.stem)}.1.gz",
              gzip.compress(page.read_bytes(), mtime=0))
    for name in ("barempi", "mpirun", "mpiexec"):
        link(root / "usr/share/bash-completion/completions" / public_name(name),
             "../../../lib/barempi/share/bash-completion/completions/barempi")
    link(root / "usr/share/doc/barempi/manual", "../../../lib/barempi/share/doc/barempi")


def add_licences(root: Path) -> None:
    folder = root / "usr/share/doc/barempi"
    notice = ("\nThe boot images, libraries and commands hold code of other Debian packages,\n"
              "whose terms are in licences/. The Built-Using field names their sources.\n")
    write(folder / "copyright", Path("LICENSE").read_bytes() + notice.encode())
    for package in LINKED_IN:
        terms = Path(f"/usr/share/doc/{package}/copyright").read_bytes()
        write(folder / "licences" / package, terms)
        for text in LICENCE_TEXTS.iterdir():
            if str(text).encode() in terms:
                write(folder / "licences" / text.name, text.read_bytes())


def add_scripts(root: Path) -> None:
    def links(command: str) -> list[str]:
        page = f"/usr/share/man/man1/{command}"
        return [f"/usr/bin/{command} {command} /usr/bin/{command}.barempi",
                f"{page}.1.gz {command}.1.gz {page}.barempi.1.gz"]

    install, remove = [], []
    for group, commands in ALTERNATIVES.items():
        leader = f"/usr/bin/{commands[0]}"
        followers = [each for command in commands for each in links(command)][1:]
        install.append(" \\\n        --slave ".join(
            [f"    update-alternatives --install {leader} {group} {leader}.barempi {PRIORITY}",
             *followers]))
        remove.append(f"    update-alternatives --remove {group} {leader}.barempi")
    for name, event, lines in (("postinst", "configure", install), ("prerm", "remove", remove)):
        script = ["#!/bin/sh", "set -e", f'if [ "$1" = {event} ]; then', *lines, "fi\n"]
        write(root / "DEBIAN" / name, "\n".join(script).encode(), 0o755)


def add_control(root: Path, version: str, architecture: str) -> None:
    os.environ["DEB_HOST_ARCH"] = architecture
    write(root.parent / "debian/control", b"")  # dpkg-shlibdeps wants to see one.
    programs = [*(root / PREFIX / "bin").iterdir(), root / PREFIX / "lib/barempi/native/mpiproxy"]
    libraries = output("dpkg-shlibdeps", "-O", *programs, cwd=root.parent).split("=", 1)[1]
    sources = output("dpkg-query", "-W", "-f", "${source:Package} (= ${source:Version})\n",
                     *LINKED_IN)
    write(root / "DEBIAN/control", Path("config/control").read_text().format(
        architecture=architecture, **RELATIONS[architecture],
        version=version, libraries=libraries.strip(), size=output("du", "-sk", root).split()[0],
        sources=", ".join(sorted(set(sources.splitlines())))).encode())


def main(folder: Path, architecture: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "root"
        output(sys.executable, "-m", "SCons", "-Q", "install", f"PREFIX=/{PREFIX}",
               f"DESTDIR={root}")
        version = output(root / PREFIX / "bin/barempi", "--version").split()[-1]
        if architecture == "arm64":
            shutil.copytree("build/arm64", root / PREFIX, dirs_exist_ok=True)
        add_commands(root)
        add_licences(root)
        add_scripts(root)
        add_control(root, version, architecture)
        output("chmod", "-R", "u+w,go=u-w", root)
        package = Path(scratch) / f"barempi_{version}_{architecture}.deb"
        output("dpkg-deb", "--root-owner-group", "-Zzstd", "--build", root, package)
        print(shutil.move(package, folder / package.name))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else "amd64")
