"""The reading commands on the agent's folders, and on other tools' pprof profiles."""
import calendar
import json
import os
import re
import time
from collections import Counter
from pathlib import Path

import pytest

import agents
import scene
import workloads
from agents import Sample
from harness import run, sonde

TWO_O_CLOCK = calendar.timegm((2024, 3, 1, 2, 0, 0))
CONTAINER = "0123456789abcdef" * 4
APP = "/usr/bin/app"


@pytest.fixture(autouse=True)
def fleet(scratch, monkeypatch):
    """Two hosts with six intervals each. `slow` runs only in the last three."""
    monkeypatch.setenv("TZ", "UTC")
    for host, weight, region in ("web1", 1, "eu"), ("web2", 10, "us"):
        common = {"host": host, "region": region, "env": "prod"}
        api = {**common, "service": "api", "unit": "api.service", "cgroup": "/system.slice/api.service",
               "process": "app", "comm": "worker", "pid": 7, "tid": 8}
        job = {**common, "service": "job", "container": CONTAINER, "process": "job", "comm": "job", "pid": 9, "tid": 9}
        for index in range(6):
            samples = [Sample(api, [("slow" if index >= 3 else "fast", APP), ("main", APP)], 3 * weight),
                       Sample(job, [("vfs_read", "[kernel.kallsyms]"), ("load", "[interpreted]/job.py")], weight)]
            agents.write_interval(Path("fleet", host), index + 1, TWO_O_CLOCK + 10 * index, samples)


def folded(*arguments, **options):
    return sonde("convert", "--to", "folded", "--weight", "samples", *arguments, **options).stdout.splitlines()


def rows(keys, *arguments):
    text = sonde("report", "-i", "fleet", "-q", "--no-children", "-g", "none", "-t", "|", "-F", f"sample,{keys}",
                 *arguments).stdout
    cells = [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line]
    return {"|".join(row[1:]): int(row[0]) for row in cells}


def test_hosts_add_up_however_they_are_named():
    whole = ["job;load_[0];vfs_read_[k] 66", "worker;main;fast 99", "worker;main;slow 99"]
    assert folded("--kinds", "-i", "fleet") == folded("--kinds", "-i", "fleet/web1", "-i", "fleet/web2") == whole
    assert folded("--kinds", "-i", "fleet", "-i", "fleet/web1", "-i", agents.intervals("fleet/web2")[0]) == whole
    assert folded("-i", "fleet", env={**os.environ, "SONDE_THREADS": "1"}) == folded("-i", "fleet")
    for path in Path("fleet").glob("*/*"):
        path.rename(Path("fleet", path.name))
    assert folded("--kinds", "-i", "fleet") == whole


def test_labels_sort_and_filter():
    assert rows("host,service") == {"web1|api": 18, "web1|job": 6, "web2|api": 180, "web2|job": 60}
    assert rows("unit,process,cgroup") == {"api.service|app|/system.slice/api.service": 198, "N/A|job|N/A": 66}
    assert rows("label:region") == {"region=eu": 24, "region=us": 240}
    assert rows("label", "--host", "web1") == {"env=prod region=eu": 24}
    assert rows("container", "--container", CONTAINER[:12]) == {CONTAINER: 66}
    assert rows("host", "--unit", "api") == rows("host", "--label", "service=a*") == {"web1": 18, "web2": 180}
    assert rows("host", "--label", "region=eu", "--label", "region=us", "--service", "job") == {"web1": 6, "web2": 60}
    assert rows("time", "--time-quantum", "30s") == {"2024-03-01 02:00:00": 132, "2024-03-01 02:00:30": 132}
    assert folded("-i", "fleet", "--pid", 9) == folded("-i", "fleet", "--comms", "job") == ["job;load;vfs_read 66"]
    assert "did you mean 'web1'" in sonde("flamegraph", "-i", "fleet", "--host", "wbe1", status=1).stderr


def test_only_the_files_in_the_range_are_opened():
    done = run("strace", "-f", "-e", "trace=openat,open", "-o", "calls", agents.SONDE, "flamegraph", "-i", "fleet",
               "--since", "2024-03-01 02:00:20", "--until", "02:00:40")
    assert "read 4 interval(s) of 2 hosts, from 2024-03-01 02:00:20 to 2024-03-01 02:00:40" in done.stderr
    opened = re.findall(r"/0+(\d)_\S+\.pb\.gz", Path("calls").read_text())
    assert sorted(opened) == ["3", "3", "4", "4"] and "vfs_read" in Path("flamegraph.html").read_text()
    elsewhere = {**os.environ, "TZ": "XXX-9"}
    assert folded("-i", "fleet", "--since", "2024-03-01 11:00:30", env=elsewhere)[1:] == ["worker;main;slow 99"]
    assert "files go from 2024-03-01 02:00:00 to" in sonde("report", "-i", "fleet", "--since", "1h", status=1).stderr


def test_a_time_of_day_is_the_last_such():
    start = int(time.time()) - 20 * 3600
    for number, (age, name) in enumerate([(24 * 3600, "older"), (0, "wanted"), (-3600, "newer")]):
        agents.write_interval(Path("d"), number, start - age, [Sample({"host": "a"}, [(name, APP)], 1)])
    since, until = (time.strftime("%H:%M", time.gmtime(start + offset)) for offset in (0, 600))
    assert folded("-i", "d", "--since", since, "--until", until) == ["wanted 1"]


def test_diff_compares_two_times_or_two_labels_of_one_folder():
    def changes(*arguments):
        done = sonde("diff", "--json", *arguments)
        functions = json.loads(done.stdout)["events"][0]["functions"]
        return {row["symbol"]: (row["old"]["samples"], row["new"]["samples"]) for row in functions}, done.stderr

    half = "2024-03-01 02:00:30"
    found, said = changes("fleet", "--base-until", half, "--since", half)
    assert found == {"fast": (99, 0), "slow": (0, 99), "vfs_read": (33, 33)} and "one side covers" not in said
    assert changes("fleet", "--base-label", "region=eu", "--label", "region=us", "--service", "job")[0] == \
        changes("fleet/web1", "fleet/web2", "--service", "job")[0] == {"vfs_read": (6, 60)}
    assert "one side covers 30.0 s and another 60.0 s" in changes("fleet", "--base-until", half)[1]
    shares = sonde("diff", "-c", "delta", "fleet", "--base-until", half, "--since", half).stdout
    assert re.search(r"\+75\.00% .*slow", shares)


def test_what_is_missing_is_counted():
    files = agents.intervals("fleet/web1")
    files[1].unlink()
    files[3].write_bytes(files[3].read_bytes()[:-9])
    samples = [Sample({"host": "web1"}, [("main", APP)], 10)]
    agents.write_interval(Path("fleet/web1"), 7, TWO_O_CLOCK + 60, samples,
                          ["sonde.format=1", "sonde.lost_samples=5", "sonde.stack_end_1=6", "sonde.stack_end_3=4"])
    done = sonde("report", "-i", "fleet", "--json")
    for part in "1 interval(s) in that time", "1 file(s) could not be read", "5 samples were lost", "(4 of 10)":
        assert part in done.stderr
    facts = json.loads(done.stdout)
    assert (facts["lost_samples"], facts["stacks"]["whole"], facts["stacks"]["no_rule"]) == (5, 6, 4)
    assert files[3].name in sonde("report", "-i", files[3], status=1).stderr
    agents.write_interval(Path("fleet/web1"), 8, TWO_O_CLOCK + 70, samples, ["sonde.format=2"])
    assert "use a newer sonde" in sonde("report", "-i", "fleet", status=1).stderr


def test_every_format_of_sums_is_written_and_pprof_keeps_the_labels():
    for name in "speedscope", "firefox":
        assert "vfs_read" in json.dumps(json.loads(sonde("convert", "-i", "fleet", "--to", name).stdout))
    sonde("convert", "-i", "fleet", "--to", "pprof", "-o", "all.pb.gz")
    table = run("go", "tool", "pprof", "-top", "-sample_index=samples", "-tagfocus=region=eu", "all.pb.gz").stdout
    assert re.search(r"^ *9 .* slow$", table, re.M)
    assert folded("-i", "all.pb.gz", "--kinds", "--host", "web2") == folded("-i", "fleet/web2", "--kinds")


def test_what_needs_the_other_kind_of_input_is_refused():
    for arguments in ("script",), ("report", "--stats"), ("convert", "--to", "perfetto", "-o", "a.pftrace"):
        assert "needs a recording" in sonde(*arguments, "-i", "fleet", status=2).stderr
    for arguments in ("--time", "1,2"), ("-s", "cpu"), ("-s", "parent"), ("--wall",):
        assert re.search("a recording|which CPU", sonde("report", "-i", "fleet", *arguments, status=2).stderr)
    for arguments in ("--since", "1h"), ("--host", "a"), ("-s", "service"):
        assert "files of 'sonde agent'" in sonde("report", *scene.standard(), *arguments, status=2).stderr
    assert "is not a time" in sonde("report", "-i", "fleet", "--since", "25:00", status=2).stderr


def test_a_recording_comes_back_from_pprof_as_it_was():
    sonde("convert", "--to", "pprof", *scene.standard(), "-o", "out.pb.gz")
    assert folded("-i", "out.pb.gz", "--kinds") == folded(*scene.standard(), "--kinds")


def test_a_profile_of_go_reads_as_in_pprof():
    Path("cpu.prof").write_bytes(run(workloads.build("self_profiler.go"), text=False).stdout)
    table = run("go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0", "cpu.prof").stdout
    flat = re.findall(r"^ *([1-9]\d*) +\S+% +\S+% +\d+ +\S+% +(\S+)", table, re.M)
    theirs = {name: int(count) for count, name in flat}
    ours = Counter()
    for line in folded("-i", "cpu.prof"):
        stack, count = line.rsplit(" ", 1)
        ours[stack.split(";")[-1]] += int(count)
    assert ours == theirs and ours
