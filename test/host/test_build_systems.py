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


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hello.c").write_text(SOURCE)
    return tmp_path


def succeeds(*command):
    result = run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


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
    assert runs("build/hello")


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
    assert runs("build/hello")


@pytest.mark.slow
def test_meson(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    (project / "meson.build").write_text("""project('hello', 'c')
        executable('hello', 'hello.c', dependencies: dependency('mpi', method: 'config-tool'))""")
    succeeds("meson", "setup", "--native-file", SHARE / "pc.ini", "build")
    succeeds("meson", "compile", "-C", "build")
    assert runs("build/hello")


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


def test_pkg_config(project, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(ROOT / "build/lib/pkgconfig"))
    flags = succeeds("pkg-config", "--cflags", "--libs", "barempi")
    succeeds("gcc", "hello.c", *shlex.split(flags))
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
