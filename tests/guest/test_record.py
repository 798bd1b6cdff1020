"""What needs a whole machine: -a, -C, -u, -G, hotplug, a full disk, and the kernels that users have."""
import functools
import json
import re

import pytest

import guest
import workloads
from file_io import assert_file_calls, assert_truth_files
from harness import perf
from recordings import SCRIPT_OPTIONS, assert_split, in_kernel_percent, parse_samples, share, summary

PRELUDE = f"""
export HOME=/tmp
dump() {{ sonde script {SCRIPT_OPTIONS} "$@"; }}
cpu1() {{ echo $1 > /sys/devices/system/cpu/cpu1/online; }}
"""

CASES = {
    # The size fixes the number of samples, and so the error of the shares, however busy the host is. It also
    # keeps exec and the loader, which have no main and take 50 to 200 samples, a small part of them.
    "all": "sonde record -a -g -F 997 --max-size 3000K -o out/perf.data -- truth split 80 && dump -i out/perf.data",
    "deep": """
        truth deep 100 & sleep 0.5
        sonde record -a -g -F 99 --duration 0.5 && kill $! && dump""",
    "cpu": """
        taskset -c 0 truth deep 100 & a=$!; taskset -c 1 truth split 100 & b=$!
        sonde record -C 1 -F 99 --duration 0.5; kill $a $b; dump""",
    "user": """
        su user -c 'exec truth split 100' & a=$!; truth deep 100 & b=$!
        await grep -q truth /proc/$a/comm
        sonde record -u user -F 99 --duration 0.5; kill $a $b; dump""",
    "cgroup": """
        mkdir /sys/fs/cgroup/box; echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
        truth split 100 & a=$!; truth deep 100 & b=$!
        echo $a > /sys/fs/cgroup/box/cgroup.procs
        sonde stat -x, -e task-clock -G box -o out/stat -- sleep 0.5
        sonde record -G box -F 99 --duration 0.5; kill $a $b; dump""",
    "hotplug": """
        cpu1 0
        sonde record -C 1 -- true 2> out/offline
        sonde record -e cpu-clock,faults -F 99 --sample-cpu -o task.data -- sh -c '
            echo 1 > /sys/devices/system/cpu/cpu1/online; taskset -c 1 truth split 0.5'
        dump -i task.data -C 1 > out/task
        cpu1 0
        sonde record -a -e cpu-clock,faults/period=20/ -F 99 2> log & r=$!
        await test -e perf.data
        cpu1 1; await grep -q online log; taskset -c 1 truth deep 0.5
        cpu1 0; cpu1 1; await sh -c '[ $(grep -c online log) = 2 ]'; taskset -c 1 truth split 0.5
        cpu1 0; kill $r; wait $r; status=$?; cpu1 1
        dump -C 1; exit $status""",
    "full_disk": """
        mkdir small; mount -t tmpfs -o size=64k none small
        sonde record -a -g -F 199 -o small/perf.data -- truth deep 100; status=$?
        cp small/perf.data out/; dump -i small/perf.data 2> /dev/null; umount small; exit $status""",
    "stat": "sonde stat -a -A -x, -e cpu-clock,cs,cycles -- sleep 0.5; sonde stat -C 1 -e cpu-clock -- sleep 0.2",
    "stat_parts": """
        for part in --per-core --per-die --per-socket --per-node --per-cache --per-cluster; do
            sonde stat -a -x, $part -e cpu-clock -o out/${part#--per-} -- true || exit
        done
        for part in core die socket node; do
            /work/perf stat -a -x, --per-$part -e cpu-clock -o out/perfs-$part -- true || exit
        done
        sonde stat -a -x, --per-thread -e task-clock -o out/thread -- sleep 0.2
        taskset -c 0 truth split 100 & await grep -q truth /proc/$!/comm
        sonde stat -x, -C 0,1 -p $! -e task-clock -o out/both -- sleep 0.5
        sonde stat -x, -C 1 -p $! -e task-clock -o out/elsewhere -- sleep 0.2; kill $!""",
    "devlib": """
        ln -s $(which sonde) perf
        ./perf record -a -e cpu-migrations -e context-switches -o a.data & await test -e a.data
        sleep 0.2; killall -TERM perf; wait; ./perf report -i a.data
        ./perf stat -a -e cpu-migrations -e context-switches sleep 1000 > out/stat 2>&1 &
        await pidof sleep > /dev/null; killall sleep; wait""",
    "own_hits": """
        words='-a -e raw_syscalls:sys_enter'
        sonde record $words -o with -- true; sonde record $words --exclude-perf -o without -- true
        for name in with without; do sonde script -i $name -F comm | sort -u > out/$name; done""",
    "off_cpu": """
        sonde record --off-cpu -F 199 -o task.data -- truth nap 2 -v > out/asleep && dump -i task.data > out/task
        tasks stuck > ready & await test -s ready
        sonde record -a --off-cpu -F 99 -- sleep 0.5 && kill $! && dump""",
    "earlier_bpf": """
        hooked > ready & await sh -c "test -s ready || ! kill -0 $!"
        sonde record -g -F 199 -p $! --duration 0.5 && kill $! && dump""",
    # Python starts with no more of its library than the encodings.
    "python": """
        mkdir -p lib/python3.11; cp -r /work/encodings lib/python3.11
        echo 'def inner(_): open("begun", "w"); sum(range(10 ** 12))' > work.py
        echo 'def outer(): sorted([1], key=inner)' >> work.py; echo 'outer()' >> work.py
        PYTHONHOME=$PWD python3.11 -S work.py & await test -e begun
        sonde record -a -g -F 99 --duration 2; kill $!
        sonde convert --to folded --weight samples --hide-interpreter""",
    "unwinder": """
        mkdir /sys/fs/cgroup/tall; echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
        tall many-frames 100 & tall=$!; echo $! > /sys/fs/cgroup/tall/cgroup.procs; truth deep 100 & other=$!
        # Stacks are copied while the rules are learnt, which under emulation takes from half a second to several.
        # So a recording that was mostly learning is made again, with three times the work.
        until_learnt() {
            name=$1; shift
            for work in 1 3 9; do
                export work; "$@" 2> out/$name
                grep -qE '(5[1-9]|[6-9][0-9]|100)[.][0-9]% were unwound' out/$name && break
            done
        }
        until_learnt cgroup sonde record -v -g -G tall -F 99 -- sh -c 'exec truth rounds $((50 * work))'
        kill $tall; dump > out/cgroup.txt
        until_learnt attached sonde record -v -g -p $other -F 99 -- sh -c 'exec truth rounds $((45 * work))'
        kill $other; dump > out/attached.txt
        until_learnt whole-system sonde record -v -a -g -F 99 -- sh -c 'exec truth rounds $((130 * work))'
        sonde record -g -e cs -c 1 -- tall many-frames 0; dump > out/first-sight.txt
        # Under emulation, a burst is over before the recorder has opened the program.
        rounds='for round in $(seq $((8 * work))); do truth io /tmp/file 100; truth rounds 15; done'
        until_learnt tracepoint sonde record -v -g -e syscalls:sys_enter_pwrite64,cs/period=1/ -- sh -c "$rounds"
        until_learnt filerw sonde script record filerw -v -g -- sh -c "$rounds"
        hotplug() {
            cpu1 0
            sonde record -v -g -F 99 -- sh -c '
                echo 1 > /sys/devices/system/cpu/cpu1/online; sleep 0.5; taskset -c 1 truth rounds $((130 * work))'
        }
        until_learnt hotplug hotplug""",
    "paranoid": """
        chmod 777 .
        su user -c 'sonde record true' 2> out/3; su user -c 'sonde doctor --json' > out/doctor3
        sysctl -qw kernel.perf_event_paranoid=2
        su user -c 'sonde record -a true' 2> out/2; su user -c 'sonde doctor --json' > out/doctor2
        su user -c 'HOME=$PWD sonde record -g -F 99 truth deep 1' && dump
        sysctl -qw kernel.perf_event_paranoid=1
        su user -c 'sonde record -N --off-cpu sleep 0.1' 2> out/1
        sonde doctor --json > out/doctor""",
    "filerw": """
        mkdir /mnt/disk/t /mnt/disk/c
        sonde script filerw truth --json -- truth files /mnt/disk/t > out/truth
        cd /mnt/disk/c; sonde script filerw file_calls --json -- file_calls > $OLDPWD/out/calls; cd -
        sonde script record filerw & await sh -c "test -e perf.data || ! kill -0 $!"
        echo outside > /tmp/note; sleep 0.5; kill $!; wait
        sonde script report filerw --json > out/all""",
}

# The rest take the same paths on every kernel.
ON_BOTH_KERNELS = ("all", "hotplug", "off_cpu", "earlier_bpf", "unwinder", "python", "paranoid", "filerw")


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def results_of(kernel):
        cases = {name: CASES[name] for name in (CASES if kernel == guest.KERNELS[-1] else ON_BOTH_KERNELS)}
        inputs = [workloads.build(source, *workloads.PLAIN)
                  for source in ("truth.c", "tasks.c", "file_calls.c", "tall.c")]
        inputs.append(workloads.build("hooked.c", "-O2", "-lbpf"))
        inputs += ["/usr/bin/python3.11", "/usr/lib/python3.11/encodings", "/usr/bin/perf"]
        return guest.run_cases(kernel, cases, tmp_path_factory.mktemp("guest"), inputs, PRELUDE, case_timeout=400)
    return results_of


@pytest.fixture(params=guest.KERNELS)
def results(request, boot):
    return boot(request.param)


on_one_kernel = pytest.mark.parametrize("results", guest.KERNELS[-1:], indirect=True)


def of_truth(text):
    return [sample for sample in parse_samples(text) if sample.comm == "truth"]


def leaves(text):
    return {sample.stack[0] for sample in of_truth(text)}


def assert_deep(text):
    depths = [sample.stack.count("descend") for sample in of_truth(text) if "leaf" in sample.stack]
    assert len(depths) > 10 and set(depths) == {100}


def test_the_whole_system_with_stacks(results):
    case = results["all"].ok()
    found = of_truth(case.stdout)
    assert_split(found)
    assert share(found, lambda sample: "main" in sample.stack) > 95
    assert any("do_idle" in sample.stack for sample in parse_samples(case.stdout))
    listed = perf("script", "-i", case.out / "perf.data", "-f", "-G", "-F", "tid,cpu").stdout
    assert len(listed.splitlines()) == summary(case.stderr.split("sonde script")[0])[0]


@on_one_kernel
def test_a_deep_stack_of_a_process_that_was_there_before(results):
    assert_deep(results["deep"].ok().stdout)


@on_one_kernel
@pytest.mark.parametrize("name", ["cpu", "user", "cgroup"])
def test_a_target_takes_one_program_and_leaves_the_other(results, name):
    found = leaves(results[name].ok().stdout)
    assert "heavy" in found and "leaf" not in found


def test_cpus_that_come_and_go(results):
    case = results["hotplug"].ok()
    assert "CPU 1 is not online" in (case.out / "offline").read_text()
    assert "heavy" in leaves((case.out / "task").read_text())
    assert leaves(case.stdout) >= {"leaf", "heavy"}
    assert {sample.event for sample in of_truth(case.stdout)} == {"cpu-clock", "faults/period=20/"}


@on_one_kernel
def test_a_full_disk(results):
    case = results["full_disk"].ok(1)
    assert "No space left on device" in case.stderr and "leaf" in leaves(case.stdout)
    listed = perf("script", "-i", case.out / "perf.data", "-f", "-G", "-F", "tid").stdout
    assert len(listed.splitlines()) == len(parse_samples(case.stdout))


@on_one_kernel
def test_stat_by_cpu_and_cgroup(results):
    text = results["stat"].ok().stderr
    rows = [line.split(",") for line in text.splitlines() if line.startswith("CPU")]
    assert [(row[0], row[3]) for row in rows] == [
        (cpu, event) for event in ("cpu-clock", "cs", "cycles") for cpu in ("CPU0", "CPU1")]
    assert all(float(row[1]) >= 500 for row in rows[:2]) and rows[-1][1] == "<not supported>"
    assert "'CPU(s) 1'" in text and re.search(r"# +(0\.9|1\.0)\d\d CPUs utilized", text)
    row = (results["cgroup"].out / "stat").read_text().splitlines()[-1].split(",")
    assert row[3] == "box" and 0.1 < float(row[6]) < 1.2


@on_one_kernel
def test_stat_by_the_parts_of_the_machine(results):
    case = results["stat_parts"].ok()

    def rows(name):
        return [line.split(",") for line in (case.out / name).read_text().splitlines()[2:]]

    for part, name in (("core", r"S\d-D0-C\d"), ("die", r"S\d-D0"), ("socket", r"S\d"), ("node", "N0"),
                       ("cache", r"S\d-D0-L\d-ID\d"), ("cluster", r"S\d-D0-CLS\d+")):
        assert all(re.fullmatch(name, row[0]) and row[4] == "cpu-clock" for row in rows(part)), rows(part)
        assert sum(int(row[1]) for row in rows(part)) == 2
    for part in ("core", "die", "socket", "node"):
        assert [row[:2] + row[3:5] for row in rows(part)] == [row[:2] + row[3:5] for row in rows(f"perfs-{part}")]
    assert any(re.fullmatch(r"sonde-\d+", row[0]) for row in rows("thread"))


@on_one_kernel
def test_a_task_on_some_cpus_is_not_scaled(results):
    both, elsewhere = ((results["stat_parts"].out / name).read_text().splitlines()[-1].split(",")
                       for name in ("both", "elsewhere"))
    assert float(both[0]) == pytest.approx(int(both[3]) / 1e6, rel=0.01) and both[4] == "100.00"
    assert elsewhere[0] == "<not counted>"


@on_one_kernel
def test_devlibs_command_lines(results):
    case = results["devlib"].ok()
    assert "of event 'context-switches'" in case.stdout
    assert re.search(r"^ +[1-9]\d* +context-switches", (case.out / "stat").read_text(), re.M)


@on_one_kernel
def test_the_recorders_own_hits_can_be_left_out(results):
    out = results["own_hits"].ok().out
    assert {"sonde", "true"} <= set((out / "with").read_text().split())
    assert {"sonde", "true"} & set((out / "without").read_text().split()) == {"true"}


def test_off_cpu(results):
    case = results["off_cpu"].ok()
    assert "warning: the wait" not in case.stderr
    napping = of_truth((case.out / "task").read_text())
    seconds_in_nap = sum(sample.period for sample in napping if "nap" in sample.stack) / 1e9
    assert seconds_in_nap == pytest.approx(float((case.out / "asleep").read_text()), rel=0.1)
    assert sum(sample.stack[0] == "light" for sample in napping) > 20
    assert sum(sample.period for sample in parse_samples(case.stdout) if "wait_for_ever" in sample.stack) > 0.5e9


@pytest.mark.parametrize("name", ["whole-system", "cgroup", "attached", "tracepoint", "filerw", "hotplug"])
def test_the_kernel_unwinds(results, name):
    assert in_kernel_percent((results["unwinder"].ok().out / name).read_text()) > 50


def test_pythons_frames_are_read(results):
    lines = [line.rsplit(" ", 1) for line in results["python"].ok().stdout.splitlines() if line.startswith("python")]
    right = sum(int(count) for stack, count in lines if ";<module> (work.py);outer;inner" in stack)
    assert right > 50 and right >= 0.99 * sum(int(count) for _, count in lines), lines


def test_the_kernels_stacks_are_right(results):
    out = results["unwinder"].ok().out
    assert_deep((out / "attached.txt").read_text())
    last = [sample for sample in parse_samples((out / "cgroup.txt").read_text()) if "spin" in sample.stack][-1]
    first = [sample for sample in parse_samples((out / "first-sight.txt").read_text()) if "nap" in sample.stack][0]
    for sample in (first, last):
        assert sample.stack.count("climb") == 300 and sample.stack[-1] == "_start"


def test_each_paranoid_level_is_explained(results):
    case = results["paranoid"].ok()
    assert "perf_event_paranoid is 3" in (case.out / "3").read_text()
    assert "perf_event_paranoid is 2" in (case.out / "2").read_text() and "drop -a" in (case.out / "2").read_text()
    assert_deep(case.stdout)
    assert re.search("will count as sleep.*wrote", (case.out / "1").read_text(), re.S)


def test_doctor(results):
    def verdicts(name):
        checks = json.loads((results["paranoid"].out / name).read_text())["checks"]
        return {check["name"] for check in checks if check["status"] == "no"}
    assert verdicts("doctor") == {"counters"}
    unprivileged = {"counters", "kernel", "system-wide", "kernel-symbols", "tracefs", "tracers", "bpf"}
    assert verdicts("doctor2") == unprivileged
    assert verdicts("doctor3") == unprivileged | {"paranoid", "user-space"}
    assert '"name":"tracers","status":"ok"' in (results["paranoid"].out / "doctor").read_text()


def test_filerw(results):
    out = results["filerw"].ok().out
    assert_truth_files((out / "truth").read_text(), "/mnt/disk/t")
    assert_file_calls((out / "calls").read_text(), "/mnt/disk/c")
    written = json.loads((out / "all").read_text())["write"]["files"]
    assert [(row["comm"], row["bytes"]) for row in written if row["file"] == "/tmp/note"] == [("sh", 8)]
    assert "sonde" not in {row["comm"] for row in written}


def test_bpf_programs_and_trampolines_from_before_the_recording_have_names(results):
    stacks = [";".join(sample.stack) for sample in parse_samples(results["earlier_bpf"].ok().stdout)]
    named = [stack for stack in stacks if re.match(r"bpf_prog_\w+_count_down;bpf_trampoline_\d+", stack)]
    unnamed = [stack for stack in stacks if re.search(r"\[unknown\].*;__x64_sys_getpgid", stack)]
    assert len(named) >= 10 and not unnamed, stacks[:5]
