"""sonde top on a whole machine."""
import re

import guest
import workloads

results = guest.fixture({
    "system": "truth split 300 & sonde top --stdio -F 200 -d 2 --iterations 3 -s comm,sym; kill $!",
    "user": "su user -c 'sonde top --iterations 1'",
}, inputs=lambda: [workloads.build("truth.c")])


def test_finds_heavy_among_everything_that_runs(results):
    last = results["system"].ok().stdout.split("# sonde top")[-1]
    assert re.findall(r"% +truth +\[\.\] (\w+)", last)[:2] == ["heavy", "medium"]
    assert re.search(r"% +swapper +\[k\] [a-z_]+", last)


def test_an_ordinary_user_is_told_what_is_needed(results):
    assert results["user"].status == 1 and "perf_event_paranoid" in results["user"].stderr
