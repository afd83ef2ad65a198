import re

import pytest

from harness import mpirun, output


@pytest.mark.parametrize("ranks", [1, 2, 5, 7])
@pytest.mark.parametrize("limit", [0, 2, 3, 60, 121, 1008])
def test_mpiprime_lists_exactly_the_primes(ranks, limit):
    primes = [n for n in range(2, limit + 1) if all(n % d for d in range(2, n))]
    lines = output(mpirun("-n", ranks, "--native", "mpiprime", "-o", limit)).splitlines()
    assert lines == [*map(str, primes), f"{len(primes)} primes up to {limit}"]


@pytest.mark.parametrize("words", [[], ["ten"], ["-5"], ["1", "2"], ["99999999999"]])
def test_mpiprime_explains_its_usage(words):
    result = mpirun("-n", 2, "--native", "mpiprime", *words)
    assert result.returncode == 2 and result.stderr.startswith("usage: mpiprime")


def test_mpiping_hears_from_each_rank(platform):
    assert re.findall(r"rank (\d) answered", output(mpirun("-n", 4, *platform, "mpiping"))) \
        == ["1", "2", "3"]
