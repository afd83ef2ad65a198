"""Sorts samples by how far apart the host's cores were.

A virtual host's cores may be close in one second and far apart in the next. So where mpibench has
timed a cache line between them, only samples with a like time share a table.
"""

from setups import OURS, Samples

FAR = 2.5  # Times the quickest pass of a cache line.


def by_distance(group: str, samples: Samples) -> dict[str, Samples]:
    """Return the tables of a group in which BareMPI has a figure, by their titles."""
    lines = {name: samples[f"line_{name}", "ns"] for name, _ in samples
             if (f"line_{name}", "ns") in samples}
    passes = [time for each in lines.values() for times in each.values() for time in times]
    least, most = min(passes, default=0), max(passes, default=0)
    # With a single distance there is nothing to call it close or far by.
    close = f"{group}, close cores" if most > FAR * least else f"{group}, cores at one distance"
    far = f"{group}, far cores"
    tables: dict[str, Samples] = {close: {}, far: {}, group: {}}
    for (name, unit), by_setup in samples.items():
        if name in lines:
            for setup, values in by_setup.items():
                for time, value in zip(lines[name][setup], values, strict=True):
                    table = tables[far if time > FAR * least else close]
                    table.setdefault((name, unit), {}).setdefault(setup, []).append(value)
        elif not name.startswith("line_"):
            tables[group][name, unit] = by_setup
    return {title: table for title, table in tables.items()
            if any(OURS in by_setup for by_setup in table.values())}
