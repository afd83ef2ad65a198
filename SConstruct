"""Builds BareMPI into build/, which is a usable prefix.

    scons                      the commands, libmpi and the boot image
    scons units                the unit tests and the simulator, with sanitizers
    scons compile_commands     build/compile_commands.json, for clang-tidy
    scons install PREFIX=DIR   a copy of the prefix (default /usr/local; DESTDIR goes in front)
"""

import os
from pathlib import Path

VERSION = "0.1.0"
BOARD, ARCH = "pc", "x86_64"
BOARD_FILES = f"build/lib/barempi/{BOARD}"
NATIVE_FILES = "build/lib/barempi/native"

SetOption("num_jobs", len(os.sched_getaffinity(0)))
SConsignFile("build/obj/signatures")
Decider("content-timestamp")

base = Environment(
    tools=["gcc", "g++", "gnulink", "ar", "gas", "compilation_db"],
    ENV={"PATH": os.environ["PATH"]},
    CPPPATH=["#", "#lib", f"#lib/libsys/arch/{ARCH}", f"#kernel/arch/{ARCH}"],
    CPPDEFINES={"BAREMPI_VERSION": f'\\"{VERSION}\\"', "BAREMPI_BOARD": f'\\"{BOARD}\\"'},
    CCFLAGS="-O2 -Wall -Wextra -Werror -ffunction-sections -fdata-sections".split(),
    CXXFLAGS=["-std=c++20"],
    LINKFLAGS=["-Wl,--gc-sections"],
    CXXCOMSTR="compile $TARGET",
    ASPPCOMSTR="assemble $TARGET",
    LINKCOMSTR="link $TARGET",
    ARCOMSTR="archive $TARGET",
    RANLIBCOMSTR="index $TARGET",
    INSTALLSTR="install $TARGET",
    COMPILATIONDB_USE_ABSPATH=True,
)
if ARGUMENTS.get("DEBUG"):
    base.Append(CCFLAGS=["-g"])


def variant(parent, name, **additions):
    """An environment whose objects go to build/obj/NAME."""
    env = parent.Clone(VARIANT=name, OBJECTS={})
    env.Append(**additions)
    return env


def objects(env, *patterns, without=()):
    """Compiles the files that match, each once for an environment."""
    made = env["OBJECTS"]
    paths = [path for pattern in patterns for path in sorted(Path().glob(pattern))]
    paths = [path for path in paths if path.name not in without]
    for path in paths:
        if path not in made:
            made[path] = env.Object(f"#build/obj/{env['VARIANT']}/{path}.o", f"#{path}")
    return [made[path] for path in paths]


def bare_program(env, target, script, parts):
    """Links a program that has no C library."""
    flags = env["LINKFLAGS"] + ["-T", script]
    program = env.Program(target, parts + objects(env, "lib/libbase/*.cpp"), LINKFLAGS=flags)
    Depends(program, script)
    return program


def command(target, source, action):
    return base.Command(target, source, Action(action, "make $TARGET"))


def stripped(target, program):
    return command(target, program, "strip -o $TARGET $SOURCE")


hosted = variant(base, "hosted", CCFLAGS=["-fPIC"])
mpi = variant(hosted, "mpi", CCFLAGS=["-fwrapv", "-fno-semantic-interposition"])
programs = variant(base, "programs", CPPPATH=["#lib/libmpi/include"], LINKFLAGS=["-static"])
bare = variant(
    base,
    "bare",
    CCFLAGS="-ffreestanding -fno-stack-protector -fno-asynchronous-unwind-tables"
    " -mgeneral-regs-only -fcf-protection=none".split(),
    CXXFLAGS="-fno-exceptions -fno-rtti -fno-threadsafe-statics".split(),
    LINKFLAGS="-nostdlib -static -no-pie -Wl,--build-id=none,--no-relax".split(),
)
kernel = variant(bare, "kernel", CCFLAGS=["-fno-pie", "-mcmodel=kernel", "-mno-red-zone"])

# The node.

core_server = bare_program(
    bare, "build/obj/core", "server/core/core.ld",
    objects(bare, "server/core/*.cpp", "lib/libcore/elf.cpp"),
)
core_image = command("build/obj/core.bin", core_server, "objcopy -O binary $SOURCE $TARGET")
kernel.Append(CPPDEFINES={"CORE_SERVER_IMAGE": f'\\"{core_image[0]}\\"'})
Depends(objects(kernel, "kernel/core_server_image.S"), core_image)
kernel_program = bare_program(
    kernel, "build/obj/kernel.elf", f"kernel/board/{BOARD}/kernel.ld",
    objects(kernel, *(f"kernel/{folder}*.{suffix}" for suffix in ("S", "cpp")
                      for folder in ("", f"arch/{ARCH}/", f"board/{BOARD}/"))),
)
liblinux = bare_program(
    bare, "build/obj/liblinux", "lib/liblinux/liblinux.ld",
    objects(bare, "lib/liblinux/*.cpp", f"lib/liblinux/arch/{ARCH}/*"),
)

PROXY = ("server/mpiproxy/*.cpp", "lib/libwire/*.cpp")
proxy = hosted.Program(
    "build/obj/mpiproxy",
    objects(hosted, *PROXY, "server/mpiproxy/node/*.cpp", "lib/libcore/node_client.cpp",
            "lib/libnet/*.cpp", "lib/libnic/*.cpp", f"lib/libnic/board/{BOARD}.cpp"),
    LIBS=["lz4", "sodium"],
    # With plain -static, the first exception builds an index on the heap, which then cannot shrink.
    LINKFLAGS=hosted["LINKFLAGS"] + ["-static-pie"],
)

LIBMPI = ("lib/libmpi/**/*.cpp", "lib/libsys/*.cpp")
libmpi = mpi.StaticLibrary(f"{BOARD_FILES}/mpi", objects(mpi, *LIBMPI))
product = [
    libmpi,
    base.Install("build/include/barempi", Glob("lib/libmpi/include/*.h")),
    stripped(f"{BOARD_FILES}/kernel", kernel_program),
    stripped(f"{BOARD_FILES}/liblinux", liblinux),
    stripped(f"{BOARD_FILES}/mpiproxy", proxy),
]
for source in sorted(Path("bin").glob("*.cpp")):
    program = programs.Program(
        f"{NATIVE_FILES}/bin/{source.stem}", objects(programs, str(source)) + libmpi,
        LINKFLAGS=programs["LINKFLAGS"] + ["-s"],
    )
    frame = f"{BOARD_FILES}/bin/{source.stem}.lz4"
    pack = "lz4 -q -f -9 -B4 -BD --content-size --no-frame-crc $SOURCE $TARGET"
    product += [program, command(frame, program, pack)]

# The host.

HOST = ("host/common/*.cpp", "lib/libwire/*.cpp", "lib/libposix/*.cpp", "lib/libcore/elf.cpp",
        "lib/libcore/archive_builder.cpp")
hosted.Append(LIBS=["fmt", "lz4", "sodium"])
product += [
    hosted.Program("build/bin/mpirun", objects(hosted, "host/mpirun/*.cpp", *HOST)),
    hosted.Program("build/bin/barempi", objects(hosted, "host/barempi/*.cpp", *HOST)),
    hosted.Program("build/bin/mpicc",
                   objects(hosted, "host/mpicc/*.cpp", "host/common/problem.cpp")),
    hosted.Program(
        f"{NATIVE_FILES}/mpiproxy",
        objects(hosted, *PROXY, "server/mpiproxy/native/*.cpp", "lib/libposix/*.cpp")
        + objects(mpi, "lib/libsys/*.cpp"),
    ),
]
LINKS = {"mpiexec": "mpirun", "mpicxx": "mpicc", "mpic++": "mpicc"}


def link_commands(prefix):
    return [command(f"{prefix}/bin/{name}", f"{prefix}/bin/{real}", f"ln -sf {real} $TARGET")
            for name, real in LINKS.items()]


Default(Alias("product", [product, link_commands("build")]))

if "install" in COMMAND_LINE_TARGETS:
    prefix = os.path.abspath(os.path.expanduser(ARGUMENTS.get("PREFIX", "/usr/local")))
    prefix = ARGUMENTS.get("DESTDIR", "") + prefix
    copies = [base.InstallAs(str(prefix / Path(file.path).relative_to("build")), file)
              for file in Flatten(product)]
    Alias("install", [copies, link_commands(prefix)])

SConscriptChdir(False)
SConscript("test/SConscript", exports=["base", "variant", "objects"])
Alias("compile_commands", base.CompilationDatabase("build/compile_commands.json"))
