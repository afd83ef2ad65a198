"""Job scripts, with the host's shells and tools, give on a node what they give under Open MPI."""

import os

import pytest

from harness import BIN, OPEN_MPI, ROOT, cluster, mpirun, output, refusal, run

SCRIPTS = {
    "pipelines": "#!/bin/sh\nseq 1 30000 | sort -rn | head -2 | tr '\\n' ' '; yes | head -1\n",
    "files": '#!/bin/sh -e\nd=$(mktemp -d -p .); cd $d; echo one > a; cp a b; echo two >> b\n'
             'mv b c; cat a c | wc -l; ls; cd ..; rm -r $d; test ! -e $d && echo gone\n',
    "jobs": "#!/bin/sh\nsleep 100 & kill $!; wait $! 2>/dev/null; echo $?; (exit 3) & wait $!\n"
            "echo $?; timeout 0.2 sleep 100; echo $?; trap 'echo bye' EXIT\n",
    "bash": '#!/usr/bin/env bash\nwhile read -r x; do echo "<$x>"; done < <(printf "a\\nb\\n")\n'
            'cat <<< "$((6 * 7))"; diff <(echo a) <(echo a) && echo same\n'
            'grep -c MemTotal < /proc/meminfo; exec > >(tr a-z A-Z)\n'
            'echo last; exec >&-; wait $!\n',
    "python": "#!/usr/bin/python3\nimport os, subprocess\n"
              "print(subprocess.run('rev; pwd', shell=True, input='abc\\n', cwd='/usr', text=True,"
              " capture_output=True).stdout, os.system('exit 2'), os.popen('echo p').read())\n",
    "wrapper": '#!/bin/sh\necho "before $OMPI_COMM_WORLD_RANK"; ./hello | sort; echo "after $?"\n',
    "exec": '#!/bin/bash\nexport A=1; cd .; exec env B=2 nice ./hello\n',
}


def write_script(path, text):
    path.write_bytes(text.encode())
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("node"), "--cores", 2, "--memory", "512M") as standing:
        yield standing


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_what_it_gives_under_open_mpi(node, tmp_path, name):
    output(run("mpicc.openmpi", ROOT / "bench/hello.c", "-o", tmp_path / "hello"))
    write_script(tmp_path / "job", SCRIPTS[name])
    theirs = run(*OPEN_MPI, "-n", 2, "./job", cwd=tmp_path)
    assert theirs.returncode == 0
    for ours in (node.mpirun("-n", 2, "./job", cwd=tmp_path),
                 mpirun("--native", "-n", 2, "./job", cwd=tmp_path)):
        assert sorted(output(ours).split()) == sorted(theirs.stdout.split())


def test_a_script_reads_the_jobs_input_and_gives_its_status(node, tmp_path):
    job = write_script(tmp_path / "job", '#!/bin/sh\nread first; cat; echo "$first $1"; exit 5\n')
    result = node.mpirun("-n", 1, job, "a b", input="one\ntwo\n")
    assert (result.returncode, result.stdout) == (5, "two\none a b\n")


def test_env_starts_a_program_from_anywhere_with_its_libraries(node, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "a.c").write_text("int answer(void) { return 42; }")
    (tmp_path / "main.c").write_text('#include <stdio.h>\n#include <stdlib.h>\nint answer(void);\n'
                                     'int main(void) { printf("%d%s\\n", answer(), getenv("A")); }')
    output(run(BIN / "mpicc", "-shared", "-fPIC", "a.c", "-o", "lib/liba.so", cwd=tmp_path))
    output(run(BIN / "mpicc", "main.c", "-Llib", "-la", "-Wl,-rpath,$ORIGIN/lib", cwd=tmp_path))
    assert output(node.mpirun("-n", 1, "env", "A=!", tmp_path / "a.out")) == "42!\n"


def test_a_script_finds_its_commands_in_path(node, tmp_path):
    write_script(tmp_path / "greet", "#!/bin/sh\necho hello\n")
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert output(node.mpirun("-n", 1, "sh", "-c", "greet", env=variables)) == "hello\n"


@pytest.mark.parametrize("text, cause", [
    ("#!/bin/sh\r\necho\r\n", "carriage return"), ("\ufeff#!/bin/sh\n", "byte order mark"),
    ("#!  \n", "names no interpreter"), ("#!/no/where\n", "/no/where, which is missing"),
    ("#!./job\n", "lead to no program"), (f"#!/{'x' * 300}\n", "longer than 255")])
def test_a_script_that_cannot_run_is_refused_by_its_cause(tmp_path, text, cause):
    write_script(tmp_path / "job", text)
    assert cause in refusal(mpirun("./job", cwd=tmp_path), 126)


def test_a_lacking_call_is_named_even_if_the_job_ends_well(node):
    result = node.mpirun("-n", 2, "/usr/bin/python3", "-Sc",
                         "import _socket\ntry: _socket.socket()\nexcept OSError: pass")
    assert refusal(result, 0) == ("mpirun: ranks have called what a node does not have: socket; "
                                  "--native has it")
