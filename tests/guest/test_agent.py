"""sonde agent on a whole machine, with the capabilities of its unit, through all that may happen to one."""
import re
from pathlib import Path

import guest
import workloads
from agents import SECOND, Profile, intervals
from harness import sonde

UNIT = (workloads.ROOT / "scripts" / "systemd" / "sonde-agent.service").read_text()
CAPABILITIES = "".join(f",+{name.lower()}" for line in re.findall(r"^CapabilityBoundingSet=.*", UNIT, re.M)
                       for name in re.findall(r"CAP_(\w+)", line))
CONTAINER = "c0ffee00" * 8

# `step NAME` notes the number of the newest file, `files N` waits for so many more, and `burn PID` for 30 samples.
SCRIPT = f"""
newest() {{ ls small/d 2>/dev/null | tail -n 1 | sed 's/^0*//; s/_.*//'; }}
has() {{ [ "$(newest)" ] && [ "$(newest)" -ge $1 ]; }}
files() {{ await has $(($(newest) + $1)); }}
ticks() {{ cut -d' ' -f14 /proc/$1/stat; }}
has_run() {{ [ $(ticks $1) -ge $2 ]; }}
burn() {{ await has_run $1 $(($(ticks $1) + 60)); }}
step() {{ echo "$1 $(newest)" >> out/steps; }}
enter() {{ mkdir -p /sys/fs/cgroup/$1; echo $2 > /sys/fs/cgroup/$1/cgroup.procs; }}

echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
echo 0 > /sys/devices/system/cpu/cpu1/online
mkdir small private; mount -t tmpfs -o size=2m small small
cp /work/truth private/server; cp /work/truth private/boxed; cp /work/truth private/late
chown -R user private; chmod 700 private private/*
su user -c 'exec private/server split 600' & server=$!
enter system.slice/shop.service $server
await grep -q server /proc/$server/comm
rm private/server

/work/setpriv --bounding-set=-all{CAPABILITIES} sonde agent -v --dir small/d --interval 300ms -F 49 2>out/log & agent=$!
await has 2
su user -c 'exec private/boxed split 600' & boxed=$!
enter system.slice/docker-{CONTAINER}.scope $boxed
await grep -q boxed /proc/$boxed/comm
burn $boxed; kill $boxed

echo 1 > /sys/devices/system/cpu/cpu1/online
await grep -q 'CPU 1 has come online' out/log
taskset 2 private/late split 600 & late=$!
await grep -q late /proc/$late/comm
burn $late; kill $late; wait $late
echo 0 > /sys/devices/system/cpu/cpu1/online

date -s @$(($(date +%s) - 3600)) >/dev/null
await grep -q 'clock has stepped by -' out/log
files 3

until grep -q 'No space left' out/log; do cat /dev/zero >> small/filler 2>/dev/null; sleep 0.2; done
step full; sleep 1; step still_full
rm small/filler
await grep -q 'can be written again' out/log

insmod /lib/modules/dummy.ko
is_renewed() {{ [ $(grep -c 'unwinder: kernel' out/log) = 2 ]; }}
await is_renewed
files 2; burn $server
kill $agent; wait $agent; status=$?
sonde agent --dir out/shop -G system.slice/shop.service --unwinder copy -F 49 2>shop.log & agent=$!
await grep -q 'sampling into' shop.log
private/late split 600 & late=$!
burn $server; kill $agent $late; wait $agent || status=1
kill $server; cp -r small/d out/; umount small; exit $status
"""

results = guest.fixture({"agent": SCRIPT}, kernels=("6.12",),
                        inputs=lambda: [workloads.build("truth.c", *workloads.PLAIN), Path("/usr/bin/setpriv")])


def outcome(results):
    case = results["agent"].ok()
    return [Profile(path.read_bytes()) for path in intervals(case.out / "d")], (case.out / "log").read_text()


def samples_of(profiles, process):
    return [sample for profile in profiles for sample in profile.samples if sample.labels["process"] == process]


def test_the_units_capabilities_are_enough(results):
    profiles, log = outcome(results)
    # A sample can come between a CPU's return and the unwinder's hearing of it.
    warnings = [line for line in log.splitlines() if "warning" in line and "dropped the stack copies" not in line]
    assert "unwinder: kernel" in log and len(warnings) == 1 and "No space left" in warnings[0], log
    frames = {frame for sample in samples_of(profiles, "server") for frame in sample.stack}
    assert {"heavy", "burn", "main", "_start"} <= {name for name, _ in frames}
    in_kernel = {name for profile in profiles for sample in profile.samples for name, file in sample.stack
                 if file == "[kernel.kallsyms]"}
    assert "do_syscall_64" in in_kernel and not samples_of(profiles, "swapper")


def test_samples_carry_their_unit_and_container(results):
    profiles, _ = outcome(results)
    owners = {process: {tuple(sample.labels.get(key) for key in ("service", "unit", "container", "cgroup"))
                        for sample in samples_of(profiles, process) if sample.stack[0][0] == "heavy"}
              for process in ("server", "boxed")}
    assert owners["server"] == {("shop", "shop.service", None, "/system.slice/shop.service")}
    scope = f"docker-{CONTAINER}.scope"
    assert ("boxed", scope, CONTAINER, f"/system.slice/{scope}") in owners["boxed"]


def test_a_cgroup_can_be_watched_alone(results):
    profiles = [Profile(path.read_bytes()) for path in intervals(results["agent"].ok().out / "shop")]
    assert {sample.labels["service"] for profile in profiles for sample in profile.samples} == {"shop"}


def test_a_cpu_that_comes_online_is_sampled(results):
    assert any(sample.stack[0][0] == "heavy" for sample in samples_of(outcome(results)[0], "late"))


def test_no_interval_is_lost_to_a_full_disk_or_a_step_of_the_clock(results):
    profiles, log = outcome(results)
    out = results["agent"].out
    steps = dict(line.split() for line in (out / "steps").read_text().splitlines())
    assert steps["full"] == steps["still_full"] and "0 interval(s) have been lost" in log
    assert [int(path.name[:10]) for path in intervals(out / "d")] == list(range(1, len(profiles) + 1))
    jumps = [(index, later.start - earlier.start - earlier.duration)
             for index, (earlier, later) in enumerate(zip(profiles, profiles[1:]), 1)]
    (before, jump), = [entry for entry in jumps if entry[1] != 0]
    assert jump <= -3599 * SECOND
    said = sonde("report", "-i", out / "d", "--stdio", "--since", f"@{profiles[0].start // SECOND}").stderr
    assert f"read {before} interval(s)" in said


def test_a_module_renews_the_recorder_and_the_gap_is_counted(results):
    profiles, _ = outcome(results)
    gap, = [index for index, profile in enumerate(profiles) if any("unsampled_ms" in line for line in profile.comments)]
    assert any(sample.stack[0][0] == "heavy" for sample in samples_of(profiles[gap:], "server"))
    assert "ms were not sampled" in sonde("report", "-i", results["agent"].out / "d", "--stdio").stderr
