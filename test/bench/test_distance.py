"""The benchmark compares only samples that were taken with the host's cores alike far apart."""

from distance import by_distance

BARRIER, NOISE = ("barrier", "us"), ("noise_lost", "%")


def test_samples_part_by_the_time_of_a_cache_line():
    noise = {"BareMPI": [1, 2], "MPICH": [3, 4]}
    assert by_distance("native", {
        BARRIER: {"BareMPI": [0.3, 0.1], "MPICH": [0.2, 0.5]},
        ("line_barrier", "ns"): {"BareMPI": [220, 62], "MPICH": [46, 184]},
        NOISE: noise,
    }) == {"native, close cores": {BARRIER: {"BareMPI": [0.1], "MPICH": [0.2]}},
           "native, far cores": {BARRIER: {"BareMPI": [0.3], "MPICH": [0.5]}},
           "native": {NOISE: noise}}


def test_a_table_without_us_is_left_out():
    assert by_distance("native", {
        BARRIER: {"BareMPI": [0.3], "MPICH": [0.2]},
        ("line_barrier", "ns"): {"BareMPI": [220], "MPICH": [46]},
    }) == {"native, far cores": {BARRIER: {"BareMPI": [0.3]}}}


def test_a_run_at_one_distance_is_not_called_close():
    barrier = {"BareMPI": [0.3], "MPICH": [0.5]}
    assert by_distance("native", {
        BARRIER: barrier,
        ("line_barrier", "ns"): {"BareMPI": [220], "MPICH": [235]},
    }) == {"native, cores at one distance": {BARRIER: barrier}}


def test_a_group_without_lines_stays_whole():
    samples = {BARRIER: {"BareMPI": [3000, 9000], "MPICH": [70000]}}
    assert by_distance("four-nodes", samples) == {"four-nodes": samples}
