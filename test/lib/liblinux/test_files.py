import os
import shlex
import resource

import pytest

from harness import cases_in, mpirun, output


@pytest.mark.parametrize("case", cases_in("files"))
def test_files_behave_as_on_linux(program, platform, tmp_path, case):
    output(mpirun("-n", 3, *platform, program("files"), case, cwd=tmp_path))


@pytest.mark.parametrize("case", cases_in("files"))
def test_files_work_from_two_raspberry_pis(program, two_pis, tmp_path, case):
    output(two_pis.mpirun("-n", 3, "-wdir", tmp_path, program("files", "rpi3"), case))


@pytest.fixture
def attempt(program, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work-not").mkdir()
    (tmp_path / "work-not/secret").write_text("secret")

    def run(words, *flags, **options):
        result = mpirun("-n", 1, *flags, program("files"), "attempt", *words.split(),
                        cwd=tmp_path / "work", **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.split(), result.stderr

    return run


def test_nothing_outside_the_shares_can_be_reached_and_one_hint_says_so(attempt, tmp_path):
    secret = tmp_path / "work-not/secret"
    (tmp_path / "work/link").symlink_to(secret)
    (tmp_path / "work/up").symlink_to("..")
    (tmp_path / "work/dangling").symlink_to("../new")
    words = " ".join(f"{action} {path}" for action in ("read", "stat", "write", "chmod")
                     for path in (secret, "../work-not/secret", "link", "up/work-not/secret"))
    words += (" write dangling read .. read ../absent/x write /etc/shadow remove ../work"
              " remove ../work-not/secret link ../work-not/secret rename ../work-not")
    answers, hint = attempt(words)
    assert answers == ["EACCES"] * 24
    assert hint.count("\n") == 1 and "; add --share /" in hint and str(secret) in hint
    assert sorted(os.listdir(tmp_path)) == ["work", "work-not"]

    assert attempt("read link write link remove link", "--share", secret.parent) == (["ok"] * 3, "")
    assert secret.exists()


def test_the_hint_has_all_that_the_job_needed(attempt, tmp_path):
    for folder in ("in/deep", "out (new)", *(f"runs/{number}" for number in range(20))):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "in/deep/a").touch()
    (tmp_path / "in/b").touch()
    (tmp_path / "work/out").symlink_to("../out (new)")
    words = "read ../in/deep/a read ../in/b write out/c" + "".join(
        f" write ../runs/{number}/log" for number in range(20))
    flags = shlex.split(attempt(words)[1].split("; add ")[1])
    assert flags == [word for folder in ("in", "out (new)", "runs")
                     for word in ("--share", str(tmp_path / folder))]
    assert attempt(words, *flags) == (["ok"] * 23, "")


def test_tmp_is_the_jobs_own_and_goes_with_it(attempt, tmp_path):
    (tmp_path / "scratch").mkdir()
    name = f"/tmp/barempi-test-{os.getpid()}"
    answers, notice = attempt(f"read {name} write {name} read {name}",
                              env=os.environ | {"TMPDIR": str(tmp_path / "scratch")})
    assert answers == ["ENOENT", "ok", "ok"]
    assert not os.path.exists(name) and not os.listdir(tmp_path / "scratch")
    assert notice.count("\n") == 1 and f'threw away "{name}", ' in notice
    assert "--share /tmp" in notice
    assert '"/tmp/a" and 1 more, ' in attempt("write /tmp/b write /tmp/a")[1]
    assert attempt(f"write {name} remove {name}") == (["ok", "ok"], "")


def test_a_pipe_is_refused_and_stalls_nothing(attempt, tmp_path):
    os.mkfifo(tmp_path / "work/pipe")
    assert attempt("read pipe write plain")[0] == ["ENXIO", "ok"]


def test_a_disk_that_takes_no_more_is_the_programs_error(attempt, three_nodes, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    assert attempt("fill big", "-f", three_nodes.hostfile, preexec_fn=limit) == (["EFBIG"], "")
    assert (tmp_path / "work/big").read_text() == "x" * 250_000
