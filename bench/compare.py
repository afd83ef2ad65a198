"""Measure BareMPI beside Linux with Open MPI and MPICH, in the same QEMU and the same run.

Prints Markdown tables of medians, and writes every sample and the plots to build/bench. The setups
take turns, so that a busy spell on the host does not fall on one alone. docs/performance.md has the
method.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import between_nodes
import plots
from distance import by_distance
from setups import HERE, OURS, UNTUNED, Samples, Setups, build_programs, groups, installed_peer

OUTPUT = HERE.parent / "build/bench"
MORE_IS_BETTER = ("MB/s", "kmsg/s")
NOT_OF_MPI = ("memcpy", "noise")


def measure(group: str, setups: Setups, rounds: int) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for turn in range(rounds):
        for setup, take in setups.items():
            print(f"{group}, round {turn + 1} of {rounds}: {setup}", file=sys.stderr)
            for figure, value in take().items():
                samples[figure][setup].append(value)
    return samples


def rounded(value: float) -> str:
    return f"{float(f'{value:.4g}'):g}"


def print_table(title: str, samples: Samples) -> list[float]:
    """Return how many times as fast as the best peer BareMPI is in each figure of MPI."""
    has_untuned = any(UNTUNED in by_setup for by_setup in samples.values())
    print(f"\n| {title} | BareMPI | its range | best peer | which | ratio |"
          + " untuned |" * has_untuned)
    print("|---|--:|--:|--:|---|--:|" + "--:|" * has_untuned)
    leads = []
    for (name, unit), by_setup in samples.items():
        is_hidden = "hidden" in name
        choose = max if unit in MORE_IS_BETTER or is_hidden else min
        cells = {setup: statistics.median(values) for setup, values in by_setup.items()}
        if OURS not in cells:
            continue
        ours, values = cells.pop(OURS), by_setup[OURS]
        spread = f"{rounded(min(values))} to {rounded(max(values))}"
        row = f"| `{name}` ({unit}) | {rounded(ours)} | {spread} |"
        untuned = cells.pop(UNTUNED, None)
        end = " |" * has_untuned if untuned is None else f" {rounded(untuned)} |"
        if not cells:
            print(f"{row} | | |{end}")
            continue
        best = choose(cells, key=cells.__getitem__)
        if is_hidden:  # A peer's share may be 0, or less.
            print(f"{row} {rounded(cells[best])} | {best} | |")
            continue
        ratio = ours / cells[best]
        print(f"{row} {rounded(cells[best])} | {best} | {ratio:.2f} |{end}")
        if not name.startswith(NOT_OF_MPI):
            leads.append(ratio if unit in MORE_IS_BETTER else 1 / ratio)
    return leads


def print_tables(group: str, samples: Samples) -> None:
    for title, table in by_distance(group, samples).items():
        leads = print_table(title, table)
        absent = Counter(setup for figure, by_setup in table.items() for setup in samples[figure]
                         if setup not in by_setup)
        for setup, count in absent.items():
            print(f"\n{setup} had no such round for {count} of the figures.")
        if group == "native" and leads:
            print(f"\nIn the geometric mean BareMPI is {statistics.geometric_mean(leads):.2f} "
                  "times as fast as the best peer.")
    sys.stdout.flush()


def draw(samples: Samples) -> None:
    medians: plots.Medians = defaultdict(dict)
    for (name, _), by_setup in samples.items():
        for setup, values in by_setup.items():
            medians[setup][name] = statistics.median(values)
    plots.draw_all(OUTPUT, medians)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        known = groups(Path(folder)) | between_nodes.groups(Path(folder))
        parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
        parser.add_argument("--rounds", type=int, default=5, help="(%(default)s)")
        parser.add_argument("--only", choices=known, action="append", help="one group of figures")
        parser.add_argument("--peer", type=Path, action="append", default=[], metavar="PREFIX",
                            help="also compare --native with the Open MPI or MPICH installed there")
        args = parser.parse_args()
        build_programs(Path(folder))
        for prefix in args.peer:
            known["native"] |= installed_peer(Path(folder), prefix.resolve())
        OUTPUT.mkdir(exist_ok=True)
        print("The ratio is BareMPI's figure over the best peer's: below 1 is ahead for a time, "
              "above 1 for a rate.")
        for group in args.only or known:
            samples = measure(group, known[group], args.rounds)
            draw(samples) if group == "curves" else print_tables(group, samples)
            (OUTPUT / f"{group}.json").write_text(json.dumps(
                [{"figure": name, "unit": unit, "samples": by_setup}
                 for (name, unit), by_setup in samples.items()], indent=1) + "\n")


if __name__ == "__main__":
    main()
