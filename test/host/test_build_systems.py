"""Other people's build systems find us, and what they build runs on a node."""

import os
import shlex

import pytest

from harness import BIN, ROOT, mpirun, output, run

SHARE = ROOT / "build/share/barempi"
SOURCE = """#include <mpi.h>
#include <stdio.h>
int main(void) { MPI_Init(0, 0); puts(BAREMPI ? "ours" : ""); return MPI_Finalize(); }
"""
MESON_PROJECT = """project('hello', 'c')
executable('hello', 'hello.c', dependencies: dependency('mpi', method: 'config-tool'))
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hello.c").write_text(SOURCE)
    return tmp_path


def succeeds(*command):
    result = run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def is_dynamic(program):
    return "libbarempi.so.1" in succeeds("readelf", "-d", program)


def runs(program):
    return output(mpirun("-n", 2, program)) == "ours\n" * 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pc", "rpi3"])
def test_cmake(project, kind):
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(hello C CXX Fortran)
        find_package(MPI REQUIRED)
        find_package(OpenMP REQUIRED)
        add_executable(hello hello.c)
        target_link_libraries(hello MPI::MPI_C OpenMP::OpenMP_C)
        if(NOT MPI_Fortran_HAVE_F90_MODULE)
            message(FATAL_ERROR "no module")
        endif()""")
    succeeds("cmake", "--toolchain", SHARE / f"{kind}.cmake", "-B", "build")
    succeeds("cmake", "--build", "build")
    assert runs("build/hello") and not is_dynamic("build/hello")


@pytest.mark.slow
def test_cmake_with_the_variables_of_its_early_releases(project):
    (project / "hello.cc").write_text(SOURCE)
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.0)
        project(hello CXX)
        find_package(MPI REQUIRED)
        find_package(OpenMP REQUIRED)
        include_directories(${MPI_CXX_INCLUDE_PATH})
        set(CMAKE_CXX_FLAGS ${OpenMP_CXX_FLAGS})
        add_executable(hello hello.cc)
        target_link_libraries(hello ${MPI_CXX_LIBRARIES})""")
    succeeds("cmake", "--toolchain", SHARE / "pc.cmake", "-B", "build")
    succeeds("cmake", "--build", "build")
    assert runs("build/hello") and not is_dynamic("build/hello")


@pytest.mark.slow
def test_meson(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    (project / "meson.build").write_text(MESON_PROJECT)
    succeeds("meson", "setup", "--native-file", SHARE / "pc.ini", "build")
    succeeds("meson", "compile", "-C", "build")
    assert runs("build/hello") and not is_dynamic("build/hello")


@pytest.mark.slow
def test_cmake_without_a_toolchain_file_and_with_a_shared_library(project):
    (project / "main.c").write_text("int greet(void);\nint main(void) { return greet(); }")
    (project / "hello.c").write_text(SOURCE.replace("main", "greet"))
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(hello C Fortran)
        find_package(MPI REQUIRED)
        add_library(greet SHARED hello.c)
        target_link_libraries(greet MPI::MPI_C)
        add_executable(hello main.c)
        target_link_libraries(hello greet)
        find_package(BLAS REQUIRED)
        add_executable(sum sum.c)
        target_link_libraries(sum MPI::MPI_C BLAS::BLAS)
        enable_testing()
        add_test(NAME sum COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ./sum)""")
    (project / "sum.c").write_text("""#include <mpi.h>
        double dasum_(int*, double*, int*);
        int main(void) {
            double parts[2] = {1, -2};
            MPI_Init(0, 0);
            MPI_Allreduce(MPI_IN_PLACE, parts, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            return MPI_Finalize() + (dasum_(&(int){2}, parts, &(int){1}) != 6);
        }""")
    succeeds("cmake", f"-DMPI_HOME={BIN.parent}", "-B", "build")
    succeeds("cmake", "--build", "build")
    assert runs("build/hello") and is_dynamic("build/libgreet.so")
    assert "0 tests failed out of 1" in succeeds("ctest", "--test-dir", "build")


@pytest.mark.slow
def test_libtool_with_a_shared_library(project):
    (project / "main.c").write_text("int greet(void);\nint main(void) { return greet(); }")
    (project / "hello.c").write_text(SOURCE.replace("main", "greet"))
    (project / "configure.ac").write_text("\n".join([
        "AC_INIT([hello], [1])", "AM_INIT_AUTOMAKE([foreign])", "AC_PROG_CC", "LT_INIT",
        "AC_CONFIG_FILES([Makefile])", "AC_OUTPUT"]))
    (project / "Makefile.am").write_text("\n".join([
        "lib_LTLIBRARIES = libgreet.la", "libgreet_la_SOURCES = hello.c", "bin_PROGRAMS = hello",
        "hello_SOURCES = main.c", "hello_LDADD = libgreet.la", ""]))
    succeeds("autoreconf", "--install")
    succeeds("./configure", f"CC={BIN / 'mpicc'}", f"--prefix={project}/installed")
    succeeds("make", "install")
    assert runs("installed/bin/hello") and is_dynamic("installed/lib/libgreet.so")


@pytest.mark.slow
def test_more_than_2_gib_of_static_data(project):
    (project / "big.f90").write_text("""use mpi
        real(8) :: values(300000000)
        common /big/ values
        call MPI_Init(ierror)
        values(300000000) = 7
        call MPI_Bcast(values(300000000), 1, MPI_REAL8, 0, MPI_COMM_WORLD, ierror)
        print '(f3.1)', values(300000000)
        call MPI_Finalize(ierror)
        end""")
    output(run(BIN / "mpifort", "-mcmodel=medium", "big.f90"))
    assert output(mpirun("-n", 1, "--memory", "2500M", "./a.out")) == "7.0\n"


@pytest.mark.slow
def test_meson_without_a_native_file(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    (project / "meson.build").write_text(MESON_PROJECT)
    succeeds("meson", "setup", "build")
    succeeds("meson", "compile", "-C", "build")
    assert runs("build/hello") and is_dynamic("build/hello")


@pytest.mark.slow
def test_autoconf(project):
    (project / "configure.ac").write_text("""AC_INIT([hello], [1])
        AC_PROG_CC
        AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no MPI])])
        AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no header])])
        AC_RUN_IFELSE([AC_LANG_SOURCE([[#include "hello.c"]])], [], [AC_MSG_ERROR([no run])])
        AC_OUTPUT""")
    succeeds("autoconf")
    assert "ours" in succeeds("./configure", f"CC={BIN / 'mpicc'}")


@pytest.mark.parametrize("kind", [[], ["--static"]], ids=["dynamic", "static"])
def test_pkg_config(project, monkeypatch, kind):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(ROOT / "build/lib/pkgconfig"))
    flags = succeeds("pkg-config", *kind, "--cflags", "--libs", "barempi")
    succeeds("gcc", *kind, "hello.c", *shlex.split(flags))
    assert is_dynamic("a.out") != bool(kind)
    assert runs("./a.out")


@pytest.mark.parametrize("kind", ["pc", "rpi3"])
def test_fortran_through_the_modules_and_the_header(project, kind):
    sources = [ROOT / "test/programs" / name
               for name in ("fortran.f90", "fortran77.f", "fortran08.f90")]
    output(run(BIN / "mpifort", "--board", kind, "-Wall", "-Wno-unused-parameter", *sources))
    (project / "input").write_text("2.5\n")
    assert output(mpirun("-n", 3, "./a.out")) == " 2.5 16\n"


def test_another_launcher_is_noticed(actor):
    result = run(actor, "echo", "hello", env={"OMPI_COMM_WORLD_SIZE": "4"})
    assert (result.returncode, result.stdout) == (1, "")
    assert "started by another launcher" in result.stderr
