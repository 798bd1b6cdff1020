"""Named probes, kernel probes and -a, on the kernels that users have. Stock perf reads and uses what sonde makes."""
import json
import re
import shutil
from pathlib import Path

import guest
from harness import perf, sonde
from probes import PLACE_ARGUMENTS, PLACE_FIELDS, SALE_ARGUMENTS, SALE_FIELDS, counts, hits, probed
from recordings import summary

OPEN_ARGUMENTS = "dfd filename=filename:ustring how->flags"

CASES = {
    "named": f"""
        set -e
        sonde probe -x /work/probed -a 'place {PLACE_ARGUMENTS}' -a 'place%return result=$retval:s32' \\
            -a 'twice value' -a '%sdt_shop:sale {SALE_ARGUMENTS}'
        sonde probe -q 'opened=do_sys_openat2 {OPEN_ARGUMENTS}'
        sonde probe --json -l > out/list.json
        perf probe -l 'probe_*:*' > out/perfs_list
        echo abc > text
        sonde record -o out/perf.data -e 'probe*:*,sdt_shop:*' -- sh -c 'probed once; probed texts'""",
    "again": """
        count() { cat /sys/kernel/tracing/?probe_events | wc -l; }
        count
        sonde probe -x /work/probed place; count
        sonde probe -x /work/probed -a tick -a 'bad=many common_pid=a'; count
        sonde probe -qn -x /work/probed tick; sonde probe -qn -d '*'; count
        sonde probe -qf -x /work/probed place; grep -c place_1 /sys/kernel/tracing/uprobe_events
        echo 1 > /sys/kernel/tracing/events/probe/opened/enable; sonde probe -d opened; count
        echo 0 > /sys/kernel/tracing/events/probe/opened/enable
        sonde probe -q -d 'probe*:*' -d sale; count
        sonde probe -d opened; echo $?""",
    "unnamed": f"""
        echo abc > text
        sonde record -a -g -m 4M -o out/perf.data -e 'uprobe:/work/probed:place {PLACE_ARGUMENTS}' \\
            -e 'usdt:/work/probed:shop:tick,uretprobe:/work/probed:place' \\
            -e 'kprobe:do_sys_openat2 {OPEN_ARGUMENTS} $comm' -e 'kretprobe:__x64_sys_pipe2' \\
            -- sh -c 'probed once; probed texts; echo | probed serve 5' &&
        cat /sys/kernel/tracing/?probe_events /sys/kernel/debug/kprobes/list 2>/dev/null | wc -l""",
    "counts": """
        probed family 999 &
        sonde stat -x';' -e uprobe:/work/probed:tick,kprobe:kernel_clone,kretprobe:__x64_sys_wait4 \\
            -- probed family 100""",
    "latency": "sonde ftrace latency -a -x /work/probed -T descend -- probed nest 3",
}

results = guest.fixture(CASES, inputs=lambda: [probed(), Path(shutil.which("perf"))])


def read(case, reader):
    return hits(reader("script", "-f", "-G", "-i", case.out / "perf.data", "-F", "event,trace").stdout)


def test_named_probes_record_their_arguments(results):
    case = results["named"].ok()
    assert "Added new events:\n  probe_probed:place   (on place@probed.c in /work/probed with number" in case.stdout
    found = read(case, sonde)
    # perf loses the sign of a field that is narrower than an int.
    assert found == [(event, text.replace("=65336", "=-200").replace("=253", "=-3"))
                     for event, text in read(case, perf)]
    assert [hit for hit in found if hit[0] != "probe:opened"] == [
        ("probe_probed:place", PLACE_FIELDS), ("sdt_shop:sale", SALE_FIELDS),
        ("probe_probed:place__return", "result=-209"), ("probe_probed:twice", "value=5"),
        ("probe_probed:twice", "value=6")]
    assert found.count(("probe:opened", 'dfd=-100 filename="text" flags=0x8000')) == 1


def test_named_probes_are_listed_as_by_perf(results):
    case = results["named"].ok()
    listed = json.loads((case.out / "list.json").read_text())
    assert sorted((probe["event"], probe["point"]) for probe in listed if "twice" not in probe["event"]) == [
        ("probe:opened", "do_sys_openat2"), ("probe_probed:place", "place@probed.c"),
        ("probe_probed:place__return", "place%return@probed.c"), ("sdt_shop:sale", "place:5@probed.c")]
    theirs = re.findall(r"(?m)^ *(\S+) +\(on .* with (.*)\)$", (case.out / "perfs_list").read_text())
    assert sorted(theirs) == sorted((probe["event"], " ".join(probe["arguments"]))
                                    for probe in listed if probe["event"].startswith("probe_"))


def test_failures_change_nothing_and_deleting_leaves_nothing(results):
    case = results["again"].ok()
    assert case.stdout.split() == ["6", "6", "6", "6", "1", "7", "0", "1"]
    for words in ("probe_probed:place exists already", "the kernel refuses 'p:probe_probed/bad",
                  "stop what is recording it", "no probe matches 'opened'"):
        assert words in case.stderr


def test_probes_without_set_up_on_all_cpus(results):
    case = results["unnamed"].ok()
    found = read(case, sonde)
    assert found == read(case, perf) and summary(case.stderr) == (len(found), 0)
    assert found.count(("probe_probed:place", PLACE_FIELDS)) == 1
    assert found.count(("probe_probed:place__return", "retval=-209")) == 1
    assert sum(event == "sdt_shop:tick" for event, _ in found) == 2 + 5 * 5
    assert found.count(("probe:do_sys_openat2", 'dfd=-100 filename="text" flags=32768 comm="probed"')) == 1
    assert ("probe:__x64_sys_pipe2__return", "retval=0") in found
    assert case.stdout.split() == ["ready", "0"]


def test_counts_are_exact(results):
    assert list(counts(results["counts"].ok().stderr).values()) == [400, 3, 3]


def test_latency_of_a_recursion(results):
    assert re.search(r"calls: +24\n", results["latency"].ok().stdout)
