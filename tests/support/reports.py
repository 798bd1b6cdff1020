"""Reads the text that report and script print, whichever of sonde and perf printed it."""
import json
import re
from collections import Counter

from harness import perf, run, sonde


def perf_record(*arguments, **options):
    # Otherwise perf listens for BPF programs on the whole machine, and writes to standard output when that is a pipe.
    return perf("record", "--no-bpf-event", "-o", "perf.data", *arguments, **options)


def tables(text):
    """A dictionary per event, from keys to the percentages of each row that has them."""
    found = []
    for line in text.splitlines():
        if line.startswith("# Samples:"):
            found.append({})
        elif row := re.match(r"((?: +[\d.]+%)+) +(\S.*)", line):
            # perf gives a caller's row the mode of whichever sample made it.
            keys = " ".join(row[2].replace("[k] ", "").replace("[.] ", "").split())
            found[-1].setdefault(keys, []).append([float(share) for share in row[1].replace("%", "").split()])
    return [{keys: sorted(rows) for keys, rows in table.items()} for table in found if table]


def assert_same_shares(ours, theirs):
    ours, theirs = tables(ours), tables(theirs)
    assert ours and len(ours) == len(theirs)
    for mine, other in zip(ours, theirs):
        assert mine.keys() == other.keys()
        for keys in mine:
            pairs = zip(sum(mine[keys], []), sum(other[keys], []), strict=True)
            assert all(abs(a - b) <= 0.0101 for a, b in pairs), (keys, mine[keys], other[keys])


def sample_records(stats):
    found = re.search(r" SAMPLE events: +(\d+)", stats)
    return int(found[1]) if found else 0


def report_json(*arguments, **options):
    return json.loads(sonde("report", "--json", *arguments, **options).stdout)


def shares(*arguments, key="symbol", column="self_percent", **options):
    """The first event's percentages by one sort key."""
    total = Counter()
    for row in report_json("--sort", key, *arguments, **options)["events"][0]["rows"]:
        total[row[key]] += row[column]
    return total


def addresses(program):
    """Each function's address, from binutils."""
    rows = (line.split(maxsplit=2) for line in run("nm", "--defined-only", program).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in rows}
