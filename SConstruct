"""Builds BareMPI into build/, which is a usable prefix.

    scons                      the commands, and libmpi and the boot files for every board
    scons host pc              the same without Arm and Fortran, and their compilers
    scons arm_host             the commands for an Arm host, in build/arm64
    scons abi                  the libraries that stand in for Open MPI's and MPICH's
    scons units                the unit tests and the simulator, with sanitizers
    scons compile_commands     build/compile_commands.json, for clang-tidy
    scons install PREFIX=DIR   a copy of the prefix (default /usr/local; DESTDIR goes in front)

JOIN=0 compiles each file by itself, VERBOSE=1 names every step, and DEBUG=1 adds debugging
information. With WERROR=1 in the environment, as in CI, warnings are errors.
"""

import atexit
import os
import sys
from pathlib import Path

sys.path[:0] = ["tools", "tools/api"]
import joining  # noqa: E402
from progress import ProgressLine  # noqa: E402
from table import FAMILIES  # noqa: E402

VERSION = "0.1.0"
# Each of these files is compiled by itself, and never joined with its neighbours.
ALONE = ("lib/libmpi/datatype/elements.cpp", "lib/libwire/protocol_version.cpp")

# Each builds the programs of one architecture. KERNELS names the folders of each board's kernel.
BOARDS = {
    "pc": {
        "ARCH": "x86_64",
        "BARE_FLAGS": ["-fcf-protection=none"],
        "KERNEL_FLAGS": ["-mcmodel=kernel", "-mno-red-zone"],
        "KERNEL_FILES": {"kernel": "--strip-all", "kernel.flat": "-O binary"},
        "KERNELS": {"pc": ["pc"]},
        "KERNEL_SCRIPT": "kernel/board/pc/kernel.ld",
        "DRIVERS": ["pci"],
    },
    "arm64": {
        "ARCH": "aarch64",
        "CROSS": "aarch64-linux-gnu-",
        "BOARD_FLAGS": ["-mtune=cortex-a53", "-mno-outline-atomics"],
        "KERNEL_FILES": {"kernel": "-O binary"},
        "KERNELS": {"arm64": ["arm64", "pi"], "rpi3": ["rpi3", "pi"]},
        "KERNEL_SCRIPT": "kernel/arch/aarch64/kernel.ld",
        "DRIVERS": ["pci", "usb", "genet"],
    },
}

SetOption("num_jobs", len(os.sched_getaffinity(0)))
SConsignFile("build/obj/signatures")
Decider("content-timestamp")

progress = ProgressLine()
base = Environment(
    tools=["gcc", "g++", "gnulink", "ar", "gas", "compilation_db"],
    ENV={"PATH": os.environ["PATH"]},
    BOARD="pc",
    ARCH="x86_64",
    CC="${CROSS}gcc",
    CXX="${CROSS}g++",
    AR="${CROSS}ar",
    RANLIB="${CROSS}ranlib",
    CPPPATH=["#", "#lib", "#lib/libsys/arch/$ARCH", "#kernel/arch/$ARCH",
             "#build/include/barempi"],
    CPPDEFINES={"BAREMPI_VERSION": f'\\"{VERSION}\\"', "BAREMPI_BOARD": '\\"$BOARD\\"'},
    CCFLAGS="-O2 -Wall -Wextra $WERROR -ffunction-sections -fdata-sections $BOARD_FLAGS".split(),
    # A compiler that is newer than ours has new warnings, which must not stop a user's build.
    WERROR="-Werror" if os.environ.get("WERROR") == "1" else "",
    CXXFLAGS=["-std=c++20"],
    LINKFLAGS=["-Wl,--gc-sections"],
    CXXCOMSTR="compile $TARGET",
    ASPPCOMSTR="assemble $TARGET",
    LINKCOMSTR="link $TARGET",
    ARCOMSTR="archive $TARGET",
    RANLIBCOMSTR="index $TARGET",
    INSTALLSTR="install $TARGET",
    COMPILATIONDB_USE_ABSPATH=True,
    JOINS=False,
)
if not ARGUMENTS.get("VERBOSE"):
    base.Replace(PRINT_CMD_LINE_FUNC=progress.start, SPAWN=progress.spawn)
if ARGUMENTS.get("DEBUG"):
    base.Append(CCFLAGS=["-g"])
if sys.stderr.isatty():
    # The compiler writes to a pipe, and cannot see the terminal. $( $) keeps this from a rebuild.
    base.Append(CCFLAGS=["$(", "-fdiagnostics-color", "$)"])


def variant(parent, name, **additions):
    """An environment whose objects go to build/obj/BOARD/NAME."""
    env = parent.Clone(VARIANT=f"{parent['BOARD']}/{name}", OBJECTS={})
    env.Append(**additions)
    return env


def compile_once(env, name, source, flags):
    made = env["OBJECTS"]
    if name not in made:
        made[name] = env.Object(f"#build/obj/{env['VARIANT']}/{name}.o", source,
                                CCFLAGS=env["CCFLAGS"] + flags)
    return made[name]


def write_text(target, source, env):
    Path(target[0].path).write_text(source[0].read())


def compile_unit(env, unit, flags):
    """Compiles a file that includes all the files of a unit. It is named after the first."""
    name = f"{unit[0].path.with_suffix('')}+{len(unit) - 1}"
    source = command(f"#build/obj/{env['VARIANT']}/{name}.cpp", Value(joining.text_of(unit)),
                     write_text)
    # GCC takes an included file for a header, whose classes should not use private types.
    return compile_once(env, name, source, flags + ["-Wno-subobject-linkage"])


def objects(env, *patterns, without=()):
    """Compiles the files that match. Where JOINS is set, those of one pattern go in a few units."""
    found = []
    for pattern in patterns:
        paths = [path for path in sorted(Path().glob(env.subst(pattern)))
                 if path.name not in without]
        # The commands spend their time waiting, and -O1 compiles them in two thirds of the time.
        flags = ["-O1"] if env["JOINS"] and pattern.startswith("host/") else []
        # Every file has an object of its own, built or not, which puts it in compile_commands.json.
        single = {path: compile_once(env, str(path), f"#{path}", flags) for path in paths}
        if env["JOINS"] and ARGUMENTS.get("JOIN") != "0":
            joinable = [path for path in paths if path.suffix == ".cpp" and str(path) not in ALONE]
            for unit in joining.units(joinable):
                if len(unit) > 1:
                    found.append(compile_unit(env, unit, flags))
                    for source in unit:
                        del single[source.path]
        found += single.values()
    return found


def bare_program(env, target, script, parts, libraries=()):
    """Links a program that has no C library."""
    flags = env["LINKFLAGS"] + ["-T", script]
    program = env.Program(target, parts + objects(env, "lib/libbase/*.cpp"), LINKFLAGS=flags,
                          LIBS=list(libraries))
    Depends(program, script)
    return program


def command(target, source, action, env=base):
    return env.Command(target, source, Action(action, "make $TARGET"))


def build_kernels(bare, work):
    core_server = bare_program(bare, f"{work}/core", "server/core/core.ld",
                               objects(bare, "server/core/*.cpp", "lib/libimage/elf.cpp"))
    core_image = command(f"{work}/core.bin", core_server,
                         "${CROSS}objcopy -O binary $SOURCE $TARGET", bare)
    kernel = variant(bare, "kernel", CCFLAGS=["-fno-pie", "$KERNEL_FLAGS"],
                     CPPDEFINES={"CORE_SERVER_IMAGE": f'\\"{core_image[0]}\\"'})
    Depends(objects(kernel, "kernel/core_server_image.S"), core_image)
    made = []
    for board, folders in bare["KERNELS"].items():
        # The assembly has the board's name.
        own = variant(kernel.Clone(BOARD=board), "start")
        elf = bare_program(
            kernel, f"build/obj/{board}/kernel.elf", bare["KERNEL_SCRIPT"],
            objects(own, "kernel/arch/$ARCH/*.S")
            + objects(kernel, "kernel/*.S", "kernel/*.cpp", "kernel/arch/$ARCH/*.cpp",
                      *(f"kernel/board/{folder}/*.{suffix}" for folder in folders
                        for suffix in ("S", "cpp"))),
            ["fdt"] if board == "arm64" else [])
        made += [command(f"build/lib/barempi/{board}/{name}", elf,
                         f"${{CROSS}}objcopy {flags} $SOURCE $TARGET", bare)
                 for name, flags in bare["KERNEL_FILES"].items()]
    return made


def shared_library(env, path, parts, exports):
    """It needs only libc, and what is among its parts. It is never unloaded, since it leaves
    handlers of signals and of the exit behind."""
    library = env.Command(path, parts, Action(
        "$CXX -shared -o $TARGET -Wl,--no-as-needed $SOURCES $LINKFLAGS -static-libstdc++ "
        f"-Wl,-soname,${{TARGET.file}},--version-script,{exports},--as-needed,--no-undefined "
        "-static-libgcc -Wl,-z,nodelete,-z,now '-Wl,-rpath,$$ORIGIN'", "link $TARGET"))
    Depends(library, exports)
    return library


def symbolic_links(folder, links):
    return [command(f"{folder}/{name}", f"{folder}/{real}", f"ln -sf {real} $TARGET")
            for name, real in links.items()]


def build_abi(env, files, name, our_parts):
    """The library that stands in for another MPI's holds a whole libmpi under other names, and so
    calls it directly. Those of Fortran and C++ lead to it, and refuse the bindings that we lack."""
    work = env.subst(f"build/obj/$VARIANT/{name}")
    functions = compile_once(env, f"{name}/functions", ABI_FUNCTIONS[name], [])
    joined = command(f"{work}/joined.o",
                     [functions, our_parts,
                      objects(env, f"lib/libabi/{name}/exports.cpp", "lib/libabi/*.cpp",
                              without=("unwinder.cpp", "refuse_bindings.cpp"))],
                     "${CROSS}ld -r -o $TARGET $SOURCES", env)
    renamed, exports = command([f"{work}/renamed.o", f"{work}/exports.map"],
                               [joined, "tools/abi_symbols.py"],
                               f"{sys.executable} ${{SOURCES[1]}} $SOURCE $TARGETS $CROSS", env)
    soname, *fortran_sonames = ABI_LIBRARIES[name]
    library = shared_library(env, f"{files}/abi/{soname}", renamed, exports)
    check = objects(env, "lib/libabi/refuse_bindings.cpp")
    made = [shared_library(env, f"{files}/abi/{each}", [check, library], "lib/libabi/nothing.map")
            for each in fortran_sonames]
    if cxx := objects(env, f"lib/libabi/{name}/cxx.cpp"):
        made.append(shared_library(env, f"{files}/abi/libmpi_cxx.so.40", [check, cxx, library],
                                   f"lib/libabi/{name}/cxx.map"))
    return [library, made]


def build_fortran(mpi, files, glue, shared_libmpi):
    modules = [command([mpi.subst(f"build/obj/$VARIANT/{name}_module.o"), f"{files}/{name}.mod"],
                       source, f"${{CROSS}}gfortran -O2 -fPIC -J {files} -c $SOURCE -o $TARGET",
                       mpi)
               for name, source in zip(("mpi", "mpi_f08"), FORTRAN_MODULES)]
    bindings = [glue, compile_once(mpi, "fortran_f08_glue", F08_GLUE, ["-O1"]),
                [code for code, _ in modules]]
    return [mpi.StaticLibrary(f"{files}/mpifort", [bindings, objects(mpi, FORTRAN_BY_HAND)]),
            shared_library(mpi, f"{files}/{LIBRARY_LINKS['libmpifort.so']}",
                           [bindings, objects(mpi, UNWINDER), shared_libmpi],
                           "lib/libabi/barempi_fortran.map"),
            [interface for _, interface in modules]]


def from_table(*paths):
    """Makes these files from the table of MPI's functions."""
    return command(list(paths), [Glob("lib/libmpi/api/*.txt"), "lib/libmpi/api/mpi.h.in",
                                 "lib/libabi/values.txt", Glob("tools/api/*.py")],
                   f"{sys.executable} -B tools/api/generate.py $TARGETS")


MPI_HEADER, *ENTRY_POINTS = from_table(
    "build/include/barempi/mpi.h",
    *(f"build/obj/generated/entry_points/{family}.inc" for family in FAMILIES))
FORTRAN_GLUE, F08_GLUE, FORTRAN_HEADER, *FORTRAN_MODULES = from_table(
    "build/obj/generated/fortran_glue.cpp", "build/obj/generated/fortran_f08_glue.cpp",
    "build/include/barempi/mpif.h", "build/obj/generated/mpi.f90",
    "build/obj/generated/mpi_f08.f90")
STANDARD_EXPORTS, = from_table("build/obj/generated/standard_abi.map")
# lib/libformats/mpi_libraries.h says which libraries of other MPIs these stand in for.
ABI_LIBRARIES = {
    "open_mpi": ("libmpi.so.40", "libmpi_mpifh.so.40", "libmpi_usempi_ignore_tkr.so.40",
                 "libmpi_usempif08.so.40"),
    "mpich": ("libmpich.so.12", "libmpichfort.so.12"),
}
ABI_FUNCTIONS = dict(zip(ABI_LIBRARIES, from_table(
    *(f"build/obj/generated/{name}_functions.cpp" for name in ABI_LIBRARIES))))
MPI_INCLUDES = ["#build/obj/generated"]
PLATFORM = ("lib/libplatform/*.cpp", "lib/libemulator/copy.cpp", "lib/libemulator/arch/$ARCH/*.cpp")
# These routines use libmpi's internals, and so are in the shared libmpi itself.
FORTRAN_BY_HAND = "lib/libmpi/api/fortran/*.cpp"
UNWINDER = "lib/libabi/unwinder.cpp"
LIBRARY_LINKS = {"libmpi.so": "libbarempi.so.1", "libmpifort.so": "libbarempi_fortran.so.1",
                 "libmpi_abi.so": "libmpi_abi.so.1"}
LIST_LINUX_CALLS = ("$CXX -E -dM -include asm/unistd.h -x c /dev/null | sed -n "
                    r"'/__NR_syscalls/d; s/^.define __NR_\([a-z0-9_]*\) .*/BAREMPI_CALL(\1)/p' "
                    "| sort >$TARGET")
PROXY = ("server/mpiproxy/*.cpp", "lib/libwire/*.cpp")
ELEMENTS = "lib/libmpi/datatype/elements.cpp"  # The proxy accumulates with libmpi's kernels.


def build_board(board):
    """Returns the board's files, and its environments for hosted code and for libmpi."""
    env = base.Clone(BOARD=board, JOINS=True, **BOARDS[board])
    work, files = f"build/obj/{board}", f"build/lib/barempi/{board}"
    hosted = variant(env, "hosted", CCFLAGS=["-fPIC"])
    mpi = variant(hosted, "mpi", CPPPATH=MPI_INCLUDES,
                  CCFLAGS=["-fwrapv", "-fno-semantic-interposition", "-ftls-model=initial-exec"])
    programs = variant(env, "programs", CPPPATH=MPI_INCLUDES, LINKFLAGS=["-static"])
    bare = variant(
        env,
        "bare",
        CCFLAGS="-ffreestanding -fno-stack-protector -fno-asynchronous-unwind-tables"
        " -mgeneral-regs-only $BARE_FLAGS".split(),
        CXXFLAGS="-fno-exceptions -fno-rtti -fno-threadsafe-statics".split(),
        LINKFLAGS=["-nostdlib", "-static", "-no-pie",
                   "-Wl,--build-id=none,--no-relax,-z,max-page-size=4096"],
    )
    bare.Append(CPPPATH=[f"#{work}/generated"])
    call_names = command(f"{work}/generated/linux_calls.inc", [], LIST_LINUX_CALLS, bare)
    Alias("compile_commands", call_names)
    liblinux = bare_program(bare, f"{work}/liblinux", "lib/liblinux/liblinux.ld",
                            objects(bare, "lib/liblinux/*.cpp", "lib/liblinux/arch/$ARCH/*",
                                    "lib/libemulator/tlb.cpp", "lib/libemulator/arch/$ARCH/*.cpp"))
    proxy = hosted.Program(
        f"{work}/mpiproxy",
        objects(hosted, *PROXY, "server/mpiproxy/node/*.cpp", "lib/libcore/*.cpp",
                "lib/libnet/*.cpp", "lib/libsettings/*.cpp",
                *(f"lib/libnic/{folder}/*.cpp" for folder in env["DRIVERS"]),
                "lib/libnic/board/${BOARD}.cpp", *PLATFORM) + objects(mpi, ELEMENTS),
        LIBS=["lz4", "xxhash", "sodium"],  # Debian 13's static liblz4 calls libxxhash.
        # With plain -static, the first exception builds an index on the heap, which then cannot
        # shrink.
        LINKFLAGS=hosted["LINKFLAGS"] + ["-static-pie"],
    )
    c_parts = objects(mpi, "lib/libmpi/**/*.cpp", *PLATFORM,
                      without=("special.cpp", "descriptor.cpp"))
    libmpi = mpi.StaticLibrary(f"{files}/mpi", c_parts)
    shared_parts = c_parts + objects(mpi, FORTRAN_BY_HAND, UNWINDER)
    shared_libmpi = shared_library(mpi, f"{files}/{LIBRARY_LINKS['libmpi.so']}", shared_parts,
                                   "lib/libabi/barempi.map")
    strip = "${CROSS}strip -o $TARGET $SOURCE"
    made = [
        libmpi,
        shared_libmpi,
        shared_library(mpi, f"{files}/{LIBRARY_LINKS['libmpi_abi.so']}", shared_parts,
                       STANDARD_EXPORTS),
        build_kernels(bare, work),
        programs.Program(f"{files}/selftest", objects(programs, "host/selftest/*.cpp") + libmpi,
                         LINKFLAGS=programs["LINKFLAGS"] + ["-s"]),
        command(f"{files}/liblinux", liblinux, strip, env),
        command(f"{files}/mpiproxy", proxy, strip, env),
    ]
    for source in sorted(Path("bin").glob("*.cpp")):
        program = programs.Program(f"{work}/bin/{source.stem}",
                                   objects(programs, str(source)) + libmpi,
                                   LINKFLAGS=programs["LINKFLAGS"] + ["-s"])
        pack = "lz4 -q -f -9 -B4 -BD --content-size --no-frame-crc $SOURCE $TARGET"
        made.append(command(f"{files}/bin/{source.stem}.lz4", program, pack))
    for name in ("barempi",) if board == "pc" else ("barempi-arm64", "barempi-rpi3"):
        made.append(command(f"build/lib/pkgconfig/{name}.pc", "config/barempi.pc",
                            f"sed 's/@BOARD@/{board}/; s/@VERSION@/{VERSION}/' $SOURCE >$TARGET"))
    c_link, fortran_link, abi_link = symbolic_links(files, LIBRARY_LINKS)
    Alias(board, [made, c_link, abi_link])
    glue = compile_once(mpi, "fortran_glue", FORTRAN_GLUE, [])
    fortran = build_fortran(mpi, files, glue, shared_libmpi) + [FORTRAN_HEADER]
    Alias("fortran", [fortran, fortran_link])
    # refuse_bindings.cpp runs before its library's PLT can be used.
    translating = variant(mpi, "abi", CCFLAGS=["-fno-plt"])
    abis = [build_abi(translating, files, name, [shared_parts, glue]) for name in ABI_LIBRARIES]
    Alias("abi", abis)
    return made + fortran + abis, hosted, mpi


# The nodes.

pc_files, hosted, mpi = build_board("pc")
arm_files, arm_hosted, arm_mpi = build_board("arm64")


def links_for_rpi3(prefix):
    """People's build files name the Arm libraries by this board's folder."""
    names = ["libmpi.a", "libmpifort.a", "mpi.mod", "mpi_f08.mod", *LIBRARY_LINKS,
             *LIBRARY_LINKS.values()]
    return [command(f"{prefix}/lib/barempi/rpi3/{name}", f"{prefix}/lib/barempi/arm64/{name}",
                    f"ln -sf ../arm64/{name} $TARGET") for name in names]


# The host.

HOST = ("host/common/*.cpp", "lib/libwire/*.cpp", "lib/libposix/*.cpp", "lib/libimage/elf.cpp",
        "lib/libimage/archive_builder.cpp", "lib/libsettings/*.cpp")


def build_host(hosted, mpi, prefix):
    """What runs on the host's processor."""
    native = f"{prefix}/lib/barempi/native"
    libraries = ["fmt", "lz4", "sodium"]
    return [
        base.Install(f"{native}/bin", [f"build/obj/{hosted['BOARD']}/bin/{source.stem}"
                                       for source in Path("bin").glob("*.cpp")]),
        hosted.Program(f"{prefix}/bin/mpirun", objects(hosted, "host/mpirun/**/*.cpp", *HOST),
                       LIBS=libraries + ["dw", "elf"]),
        hosted.Program(f"{prefix}/bin/barempi",
                       objects(hosted, "host/barempi/*.cpp", "host/mpirun/launch/libraries.cpp",
                               "host/mpirun/launch/software.cpp", *HOST),
                       LIBS=libraries + ["elf"]),
        hosted.Program(f"{prefix}/bin/mpicc",
                       objects(hosted, "host/mpicc/*.cpp", "host/common/problem.cpp",
                               "host/common/board.cpp", "host/common/values.cpp"), LIBS=libraries),
        hosted.Program(f"{native}/mpi_guard.so", objects(hosted, "host/mpi_guard/*.cpp"),
                       LINKFLAGS=hosted["LINKFLAGS"] + ["-shared", "-Wl,--as-needed"]),
        hosted.Program(
            f"{native}/mpiproxy",
            objects(hosted, *PROXY, "server/mpiproxy/native/*.cpp", "lib/libposix/*.cpp")
            + objects(mpi, ELEMENTS, *PLATFORM), LIBS=libraries),
    ]


host_files = [MPI_HEADER, base.Install("build/share/barempi", Glob("config/share/*")),
              build_host(hosted, mpi, "build")]
Alias("arm_host", build_host(arm_hosted, arm_mpi, "build/arm64"))
LINKS = {"mpiexec": "mpirun", "mpicxx": "mpicc", "mpic++": "mpicc", "mpifort": "mpicc",
         "mpif77": "mpicc", "mpif90": "mpicc", "mpicc_abi": "mpicc", "mpicxx_abi": "mpicc"}


def man_page(name, summary):
    words = name.replace("-", " ", 1)
    return command(f"build/share/man/man1/{name}.1", f"build/bin/{words.split()[0]}",
                   f"help2man --no-info --name '{summary}' --source 'BareMPI {VERSION}' "
                   f"--opt-include config/man.txt 'build/bin/{words}' "
                   f"| sed '/^.SH NAME/{{n;s/^[^ ]*/{name}/}}; s/^.TH [^ ]*/.TH {name.upper()}/' "
                   ">$TARGET")


SUMMARIES = {
    "barempi": "look after BareMPI nodes", "barempi-up": "boot standing nodes in QEMU",
    "barempi-image": "write the image that a node boots from",
    "barempi-scan": "find the nodes on the local network",
    "barempi-status": "ask nodes how they are", "barempi-log": "print the logs of nodes",
    "barempi-check": "test the hardware of nodes", "barempi-reboot": "reboot nodes",
    "barempi-update": "restart nodes into this release",
} | {name: "run an MPI job" if LINKS.get(name, name) == "mpirun" else "build an MPI program"
     for name in ("mpirun", "mpicc", *LINKS)}
manual = [
    [man_page(*entry) for entry in SUMMARIES.items()],
    base.InstallAs("build/share/bash-completion/completions/barempi", "config/completion.bash"),
    base.Install("build/share/doc/barempi", ["README.md", "LICENSE"]),
    [base.Install(f"build/share/doc/barempi/{folder}", Glob(f"{folder}/*"))
     for folder in ("docs", "examples")],
]

Alias("host", [host_files, symbolic_links("build/bin", LINKS)])
Default(Alias("product", ["host", "fortran", "abi", *BOARDS, links_for_rpi3("build"), manual]))

if "install" in COMMAND_LINE_TARGETS:
    prefix = os.path.abspath(os.path.expanduser(ARGUMENTS.get("PREFIX", "/usr/local")))
    prefix = ARGUMENTS.get("DESTDIR", "") + prefix
    copies = [base.InstallAs(str(prefix / Path(file.path).relative_to("build")), file)
              for file in set(Flatten([host_files, pc_files, arm_files, manual]))]
    Alias("install", [copies, symbolic_links(f"{prefix}/bin", LINKS), links_for_rpi3(prefix),
                      [symbolic_links(f"{prefix}/lib/barempi/{board}", LIBRARY_LINKS)
                       for board in BOARDS]])

SConscriptChdir(False)
SConscript("test/SConscript", exports=["base", "variant", "objects", "ELEMENTS", "PLATFORM"])
Alias("compile_commands",
      [base.CompilationDatabase("build/compile_commands.json"), MPI_HEADER, ENTRY_POINTS])


def objects_for(targets):
    """The object files that these targets are made of."""
    seen, waiting = set(), list(targets)
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting += node.sources + node.depends
    return [str(node) for node in seen if str(node).endswith(".o")]


def reach(node):
    progress.reach(str(node))
    if node in requested:  # SCons may be about to say that it is up to date.
        progress.erase()


requested = base.arg2nodes(BUILD_TARGETS, base.fs.Entry)
progress.expect(objects_for(requested))
Progress(reach)
atexit.register(progress.erase)
