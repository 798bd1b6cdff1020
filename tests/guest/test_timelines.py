"""sonde systrace and sonde perfetto on real kernels."""
import re
from collections import Counter
from statistics import median

import pytest

import guest
import workloads
from harness import sonde
from perfetto_trace import PerfettoTrace
from tracefs_state import PRELUDE, assert_unchanged

RALLY = "rally 200 /mnt/disk/saved"
SLOW_RALLY = f"sh -c '{RALLY}; sleep 0.2'"
SHELL = PRELUDE + r"""
is_recording() { grep -qs -e ': tracing' -e ': recording' log; }
ftrace() { echo "data_sources { config { name: 'linux.ftrace' ftrace_config { $* } } }"; }
"""
CONFIG = """
buffers { size_kb: 8192 }
buffers { size_kb: 1024 fill_policy: DISCARD }
data_sources { config { name: "linux.ftrace" ftrace_config {
  ftrace_events: ["sched_switch", "sched/sched_waking", "block/block_rq_*", "ftrace/print"]
  ftrace_events: ["ext4/ext4_da_write_begin", "vendor/absent"]
  atrace_categories: "workq"
  symbolize_ksyms: true
} } }
data_sources { config { name: "linux.process_stats" target_buffer: 1
  process_stats_config { scan_all_processes_on_start: true proc_stats_poll_ms: 500 } } }
data_sources { config { name: "linux.sys_stats" sys_stats_config {
  meminfo_period_ms: 100 meminfo_counters: MEMINFO_MEM_TOTAL vmstat_period_ms: 500 stat_period_ms: 500
  psi_period_ms: 500 diskstat_period_ms: 500 buddyinfo_period_ms: 500 cpufreq_period_ms: 500 } } }
data_sources { config { name: "linux.system_info" } }
data_sources { config { name: "android.log" android_log_config { log_ids: LID_DEFAULT } } }
"""
PERF = """data_sources { config { name: "linux.perf" perf_event_config { timebase { frequency: 100 }
  callstack_sampling { kernel_frames: true scope { target_cmdline: "truth" } } } } }"""
TRACEPOINT_PERF = """data_sources { config { name: "linux.perf" perf_event_config {
  timebase { period: 1 tracepoint { name: "syscalls/sys_enter_pwrite64" filter: "count == 64" } } } } }"""
WHOLE_SYSTEM_PERF = """data_sources { config { name: "linux.perf" perf_event_config { timebase { frequency: 100 }
  callstack_sampling { user_frames: UNWIND_DWARF } } } }"""

CASES = {
    "systrace_text": f"echo stale >$T/trace_marker; sonde systrace -dwilFg -o out/trace.txt -- {SLOW_RALLY}",
    "systrace_html": f"cd out; sonde systrace -d -- sh -c '{RALLY}; exit 3'; status=$?; cd ..; exit $status",
    "systrace_perfetto": f"sonde systrace -d -o out/trace.perfetto-trace -- {RALLY}",
    "systrace_signal": """
        sonde systrace -t 100 -o out/trace.txt 2>log & await is_recording; rally 10; kill -QUIT $!; wait $!""",
    "systrace_killed": """
        sonde systrace -t 100 2>log & await is_recording; kill -KILL $!; await guard_is_gone""",
    "systrace_kept": f"""
        echo earlier >out/trace.html; sonde systrace -t 100 -o out/trace.html 2>log & tracer=$!
        await is_recording; sonde systrace -o out/trace.html -- touch out/ran
        {RALLY}; sleep 1; kill -KILL $tracer; await guard_is_gone""",
    "systrace_full_disk": """
        mkdir small; mount -t tmpfs -o size=200k none small; echo earlier >small/trace.txt
        sonde systrace -o small/trace.txt -- rally 100000000; status=$?; cp small/* out/; umount small; exit $status""",
    "captures_kept": """
        sonde record -q -o out/recording true; cd out; cp recording a.txt; cp recording b; cp recording c
        sonde systrace -o a.txt -- true; sonde ftrace -T vfs_write -o b -- true; sonde perfetto -o c sched -- true
        cd ..""",
    "systrace_filters": f"""
        sonde systrace -f 'next_comm == "pong"' -o out/filtered.txt -- {RALLY}
        sleep 100 & sleeper=$!
        sonde systrace -s -e sched/sched_process_exec -p $sleeper -t 100 -o out/pid.txt 2>log & tracer=$!
        await is_recording; rally 1; kill $tracer; wait $tracer; kill $sleeper""",
    "systrace_errors": """
        echo earlier >trace.html
        sonde systrace -e sched/sched_swich -- touch ran; echo $?
        sonde systrace -f 'next_pid ==' -- touch ran; echo $?; cat trace.html; ls""",
    "systrace_loss": "sonde systrace -b 8 -o out/trace.txt -- sh -c 'kill -STOP $PPID; rally 500; kill -CONT $PPID'",
    # The kernel's own text for the same events, from a second instance with the same clock. The pauses need time
    # extends, and the long marker a written-out length.
    "decoder": f"""
        I=$T/instances/reference; mkdir $I; echo boot >$I/trace_clock
        EVENTS='sched/sched_switch sched/sched_process_exec sched/sched_process_fork block/block_rq_issue
          ext4/ext4_sync_file_enter signal/signal_generate raw_syscalls/sys_exit power/cpu_idle'
        for event in $EVENTS; do echo 1 >$I/events/$event/enable; done
        long=$(printf '%0300d' 7)
        sonde systrace -s -e $(echo $EVENTS | tr ' ' ,) -o out/ours.txt -- \
          sh -c "{RALLY}; echo $long | tee $I/trace_marker >$T/trace_marker"
        echo 0 >$I/tracing_on; grep -e ' ping-' -e ' pong-' -e ' tee-' $I/trace >out/kernel.txt
        echo 0 >$I/events/enable; echo >$I/trace; echo 1 >$I/tracing_on
        sonde systrace -s -o out/sparse.txt -- taskset 1 sh -c \
          "for n in 1 2 3; do echo \\$n >$I/trace_marker; echo \\$n >$T/trace_marker; sleep 0.3; done"
        cp $I/trace out/kernel_sparse.txt; rmdir $I""",
    "decoder_loss": """
        I=$T/instances/reference; mkdir $I; echo 8 >$I/buffer_size_kb
        sonde systrace -s -b 8 -o out/ours.txt -- taskset 1 sh -c 'kill -STOP $PPID
          for buffer in $0/instances/sonde-$PPID $1; do
            for n in $(seq 1000 1999); do echo $n; done >$buffer/trace_marker
          done; kill -CONT $PPID' $T $I
        cat $I/trace_pipe >out/kernel.txt & await grep -q ': 1999$' out/kernel.txt; kill $!; wait; rmdir $I""",
    "markers_busy": f"""
        echo 1 >$T/events/sched/sched_process_exec/enable
        sonde systrace -o out/trace.txt -- {RALLY}; grep -c 'filename=/work/rally' $T/trace
        echo 0 >$T/events/enable; echo >$T/trace""",
    # As Workload Automation does it.
    "tracebox": f"""
        ln -s /bin/sonde tracebox; cat >config <<'END'\n{CONFIG}\nEND
        setsid sh -c 'echo $$ >group; cat config | ./tracebox --txt -c - -o out/trace' 2>log &
        await is_recording; {RALLY}; sleep 0.6
        start=$(cut -d' ' -f1 /proc/uptime); kill -TERM -$(cat group); await grep -q recorded log
        echo $start $(cut -d' ' -f1 /proc/uptime); cat log >&2""",
    "perf": f"""
        (ftrace "ftrace_events: 'sched_switch'"; echo '{PERF}') |
          sonde perfetto --txt -c - -o out/trace -- truth split 1""",
    "perf_tracepoint": f"""
        (ftrace "ftrace_events: 'sched_switch'"; echo '{TRACEPOINT_PERF}') |
          sonde perfetto --txt -c - -o out/trace -- sh -c 'sleep 0.1; truth io /tmp/file 5; sleep 0.1'""",
    "perf_hotplug": f"""
        cpu1() {{ echo $1 >/sys/devices/system/cpu/cpu1/online; }}
        echo '{WHOLE_SYSTEM_PERF}' >config; sonde perfetto --txt -c config -o out/trace 2>log & recorder=$!
        await is_recording; cpu1 0; cpu1 1; await grep -q 'CPU 1 has come online' log
        taskset -c 1 truth split 2; kill $recorder; wait $recorder""",
    "buffers": """
        for policy in RING_BUFFER DISCARD; do
          echo "buffers { size_kb: 8 fill_policy: $policy }" >config
          ftrace "ftrace_events: ['sched_switch', 'sched_process_exec']" >>config
          sonde perfetto --txt -c config -o out/$policy -- taskset 1 sh -c 'rally 1500; truth io x 1; rally 50'
        done
        sonde perfetto -s 20kb -o out/limited sched_switch -- rally 100000000""",
    "background": """
        pid=$(sonde perfetto --background-wait -t 100s -o out/trace sched); rally 50; kill $pid; await guard_is_gone
        sonde perfetto --background -o /absent/trace sched; echo $?""",
    "beside_trace_cmd": f"""
        sonde perfetto -t 100s -o out/trace sched 2>log & await is_recording
        trace-cmd record -o out/trace.dat -e sched:sched_switch \
          sh -c "{RALLY}; kill $!; until grep -q recorded log; do sleep 0.1; done; rally 100" >/dev/null 2>&1
        cat log >&2; await guard_is_gone; cat $T/trace_clock""",
}
results = guest.fixture(CASES, prelude=SHELL, case_timeout=90, inputs=lambda: [
    workloads.build("rally.c"), workloads.build("truth.c", *workloads.PLAIN), "/usr/bin/trace-cmd"])

LINE = re.compile(r"^ *(?P<task>.+)-(?P<tid>\d+) +(?:\( *(?P<tgid>[-\d]+)\) )?\[(?P<cpu>\d+)\] (?P<flags>\S+) +"
                  r"(?P<time>[\d.]+): (?P<name>\w+): (?P<text>.*)$", re.M)


def events(text):
    return [match.groupdict() for match in LINE.finditer(text)]


def as_text(path):
    return sonde("convert", "-i", path, "--to", "text", "-o", "-").stdout


def assert_holds_the_rally(text):
    found = events(text)
    count = Counter((event["name"], word) for event in found for word in event["text"].split())
    assert count["sched_switch", "next_comm=pong"] >= 198 and count["sched_switch", "next_comm=ping"] >= 198
    assert count["sched_wakeup", "comm=pong"] + count["sched_wakeup", "comm=ping"] >= 198
    own = [event for event in found if event["task"] == "ping"]
    pid = own[0]["tid"]
    assert {event["tgid"] for event in found if event["task"] in ("ping", "pong")} == {pid}
    steps = [event["text"] if event["name"] == "tracing_mark_write" else event["name"] for event in own
             if event["name"].startswith(("tracing_mark", "ext4_sync"))]
    assert steps == [step for n in range(1, 6) for step in (
        f"B|{pid}|save", "ext4_sync_file_enter", "ext4_sync_file_exit", f"E|{pid}", f"C|{pid}|saved|{n}")]
    assert count["block_rq_issue", "[ping]"] >= 5 and count["block_rq_complete", "[0]"] >= 5
    assert [event["time"] for event in found] == sorted((event["time"] for event in found), key=float)


def assert_holds_the_rally_as_protobuf(trace):
    assert min(Counter(name for _, name in trace.switches())[name] for name in ("ping", "pong")) >= 198
    assert sum(name in ("ping", "pong") for name in trace.woken()) >= 198
    assert sum("W" in event.block_rq_issue.rwbs for event in trace.events("block_rq_issue")) >= 5
    assert [marker[0] for marker in trace.markers()] == list("BEC" * 5)


# trace-cmd leaves changes of its own.
@pytest.mark.parametrize("name", [name for name in CASES if name != "beside_trace_cmd"])
def test_tracefs_is_left_as_found(results, name):
    assert_unchanged(results[name])


def test_systrace_text(results):
    case = results["systrace_text"].ok()
    text = (case.out / "trace.txt").read_text()
    assert_holds_the_rally(text)
    assert "cpu_idle: state=" in text and "C|0|CPU 1 load|" in text and "stale" not in text
    assert re.search(r"workqueue_execute_start: work struct \w+: function [a-z_]+$", text, re.M)
    assert "none of the --gpu events" in case.stderr


def test_systrace_html(results):
    assert_holds_the_rally(as_text(results["systrace_html"].ok(3).out / "trace.html"))


def test_systrace_perfetto(results):
    case = results["systrace_perfetto"].ok()
    trace = PerfettoTrace(case.out / "trace.perfetto-trace")
    assert_holds_the_rally_as_protobuf(trace)
    # Beside the first event stands a switch to each thread that was running then.
    times = trace.event_times()
    added = times.count(times[0]) - 1
    assert added <= sum(time == times[0] for time, _ in trace.switches()) <= 2
    assert f"wrote {len(times) - added:,} events" in case.stderr


def test_a_signal_ends_systrace_early_with_its_trace(results):
    assert "next_comm=pong" in (results["systrace_signal"].ok().out / "trace.txt").read_text()


def test_a_killed_systrace_keeps_what_it_captured(results):
    case = results["systrace_kept"].ok()
    assert "another run is writing out/trace.html.partial" in case.stderr and not (case.out / "ran").exists()
    assert (case.out / "trace.html").read_text() == "earlier\n"
    found = events(as_text(case.out / "trace.html.partial"))
    assert sum("next_comm=pong" in event["text"] for event in found) >= 198
    assert sum(event["name"] == "tracing_mark_write" for event in found) == 15


def test_systrace_keeps_what_fitted_on_a_full_disk(results):
    case = results["systrace_full_disk"].ok(1)
    assert "No space left" in case.stderr and "sonde convert -i small/trace.txt.partial" in case.stderr
    assert (case.out / "trace.txt").read_text() == "earlier\n"
    assert as_text(case.out / "trace.txt.partial").count("next_comm=pong") > 200


def test_no_tracer_overwrites_a_recording(results):
    out = results["captures_kept"].ok().out
    for name in ("a.txt", "b", "c"):
        assert (out / f"{name}.old").read_bytes() == (out / "recording").read_bytes() != (out / name).read_bytes()
    assert not (out / "a.txt.partial").exists()


def test_systrace_filters(results):
    case = results["systrace_filters"].ok()
    switches = [event for event in events((case.out / "filtered.txt").read_text()) if event["name"] == "sched_switch"]
    assert len(switches) >= 198 and all("next_comm=pong" in event["text"] for event in switches)
    assert "sched/sched_wakeup lacks" in case.stderr
    assert "rally" not in (case.out / "pid.txt").read_text()


def test_systrace_refuses_before_it_starts(results):
    case = results["systrace_errors"].ok()
    assert case.stdout.split() == ["2", "2", "earlier", "out", "trace.html"]
    assert "did you mean 'sched/sched_switch'" in case.stderr and "rejects the filter 'next_pid =='" in case.stderr


def test_lost_events_are_reported_and_marked(results):
    case = results["systrace_loss"].ok()
    lost = int(re.search(r"([\d,]+) events were lost", case.stderr)[1].replace(",", ""))
    marks = re.findall(r"^CPU:\d \[LOST (\d+ )?EVENTS\]$", (case.out / "trace.txt").read_text(), re.M)
    assert lost > 500 and marks and "-b 2048" in case.stderr
    assert "" in marks or sum(map(int, marks)) == lost


def assert_same_flags(ours, kernels):
    """The kernel's buffer gets an event first. Before ours does, an interrupt can ask for a reschedule."""
    mine, theirs = ours["flags"], kernels["flags"]
    assert mine[0] + mine[2:] == theirs[0] + theirs[2:]
    if theirs[1] != "." and ours["name"] != "tracing_mark_write":  # each buffer's marker is a system call of its own
        assert mine[1] != "."


def test_decoder_agrees_with_the_kernels_text(results):
    out = results["decoder"].ok().out
    for ours_name, kernels_name, least in (("ours.txt", "kernel.txt", 1000), ("sparse.txt", "kernel_sparse.txt", 3)):
        # The format file leaves the names of I/O priority classes unresolved, so only the kernel can print them.
        kernels = events((out / kernels_name).read_text().replace(" be,", " 0x2,").replace(" none,", " 0x0,"))
        tids = {event["tid"] for event in kernels}
        # The rally's own markers go to the top level alone.
        ours = [event for event in events((out / ours_name).read_text())
                if event["tid"] in tids and "|" not in event["text"][:2]]
        assert len(ours) == len(kernels) >= least
        # The two buffers get each event one after the other, and in between the host may run something else.
        in_order = (sorted(side, key=lambda event: (event["tid"], event["name"])) for side in (ours, kernels))
        differences = []
        for mine, theirs in zip(*in_order):
            keys = ("tid", "name", "text") + (() if mine["name"] == "tracing_mark_write" else ("cpu",))
            assert [mine[key].strip() for key in keys] == [theirs[key].strip() for key in keys]
            assert_same_flags(mine, theirs)
            differences.append(abs(float(mine["time"]) - float(theirs["time"])))
        assert median(differences) < (0.001 if len(ours) > 3 else 0.1)


def test_decoder_marks_losses_as_the_kernel_does(results):
    for name in ("kernel.txt", "ours.txt"):
        text = (results["decoder_loss"].ok().out / name).read_text()
        (lost,) = re.findall(r"^CPU:0 \[LOST (\d+) EVENTS\]$", text, re.M)
        kept = [int(event["text"]) for event in events(text.split("EVENTS]")[1])]
        assert kept == list(range(1000 + int(lost), 2000))


def test_markers_give_way_to_another_user(results):
    case = results["markers_busy"].ok()
    assert case.stdout == "1\n" and "markers will be missing" in case.stderr
    assert "next_comm=pong" in (case.out / "trace.txt").read_text()


def test_tracebox(results):
    case = results["tracebox"].ok()
    trace = PerfettoTrace(case.out / "trace")
    assert_holds_the_rally_as_protobuf(trace)
    assert f"recorded {trace.event_count():,} events" in case.stderr
    assert case.stderr.count("android") == 1 and "lacks these events: vendor/absent" in case.stderr
    writes = [{field.name: field for field in event.generic["field"]} for event in trace.events("generic")
              if event.generic.event_name == "ext4_da_write_begin"]
    assert [write["pos"].int_value for write in writes] == [0, 4096, 8192, 12288, 16384]
    symbols = {name.str for data in trace.all("interned_data") for name in data["kernel_symbols"]}
    assert symbols and all(re.fullmatch(r"[a-z_][\w.]+", name) for name in symbols)
    assert ["./tracebox", "--txt"] in [process["cmdline"][:2] for tree in trace.all("process_tree")
                                       for process in tree["processes"]]
    memory = [entry for stats in trace.all("sys_stats") for entry in stats["meminfo"]]
    assert len(memory) >= 2 and all(entry.key == 1 and 800_000 < entry.value < 1_100_000 for entry in memory)
    assert {field for stats in trace.all("sys_stats") for field in stats} >= {"vmstat", "cpu_stat", "num_forks"}
    assert trace.all("process_stats") and len(trace.all("cpu_info")[0]["cpus"]) == 2
    assert trace.all("system_info")[0].utsname.release.startswith(results.kernel + ".")
    first, last = (snapshot["clocks"][0].value for snapshot in (trace.all("clock_snapshot")[i] for i in (0, -1)))
    assert all(first < time < last for time, name in trace.switches() if name == "pong")
    assert [stats.phase for stats in trace.all("ftrace_stats")] == [1, 2] and trace.packets[-1].trace_stats


def test_samples_have_stacks_and_share_the_clock(results):
    trace = PerfettoTrace(results["perf"].ok().out / "trace")
    samples = trace.samples()
    assert len({pid for _, pid, _ in samples}) == 1
    heavy = [time for time, _, stack in samples if stack[-3:] == ["main", "burn", "heavy"]]
    assert len(heavy) >= 5
    switches = trace.switches()
    assert switches[0][0] < min(heavy) < max(heavy) < switches[-1][0]


def test_a_tracepoint_can_be_the_timebase(results):
    trace = PerfettoTrace(results["perf_tracepoint"].ok().out / "trace")
    times = [packet.timestamp for packet in trace.packets if packet.perf_sample]
    assert len(times) == 5
    switches = trace.switches()
    assert switches[0][0] < min(times) < max(times) < switches[-1][0]


def test_sampling_goes_on_after_hotplug(results):
    samples = PerfettoTrace(results["perf_hotplug"].ok().out / "trace").samples()
    assert sum(stack[-3:] == ["main", "burn", "heavy"] for _, _, stack in samples) >= 5


def test_fill_policies_and_file_limit(results):
    case = results["buffers"].ok()
    ring, discard = (PerfettoTrace(case.out / name) for name in ("RING_BUFFER", "DISCARD"))
    assert ring.all("trace_stats")[0].buffer_stats.chunks_overwritten > 0
    assert discard.all("trace_stats")[0].buffer_stats.chunks_discarded > 0
    assert (case.out / "RING_BUFFER").stat().st_size < 9000 > (case.out / "DISCARD").stat().st_size
    assert b"/work/truth" in (case.out / "RING_BUFFER").read_bytes()
    assert b"/work/truth" not in (case.out / "DISCARD").read_bytes()
    assert "its oldest" in case.stderr and "its newest" in case.stderr and "reached its limit" in case.stderr
    assert 10_000 < (case.out / "limited").stat().st_size <= 20 * 1024
    assert PerfettoTrace(case.out / "limited").switches()


def test_background(results):
    case = results["background"].ok()
    assert Counter(name for _, name in PerfettoTrace(case.out / "trace").switches())["pong"] >= 48
    assert case.stdout == "1\n" and "/absent/trace" in case.stderr


def test_beside_trace_cmd(results):
    case = results["beside_trace_cmd"].ok()
    assert Counter(name for _, name in PerfettoTrace(case.out / "trace").switches())["pong"] >= 198
    theirs = as_text(case.out / "trace.dat")
    assert theirs.count("next_comm=pong") >= 296 and theirs.count("|save\n") == 5
    assert "someone else has started" in case.stderr and "[local]" in case.stdout
