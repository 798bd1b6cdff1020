"""record's targets, events, files and refusals. Stock perf reads what it writes."""
import json
import os
import re
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, run, sonde, sonde_as_user, wait_until
from recordings import assert_split, background, let_run, recorder, samples, summary

CLOCK = ("-e", "cpu-clock")
# A fixed amount of CPU time, so that a busy machine gives as many samples as an idle one.
ONE_CPU_SECOND = ("sh", "-c", 'ulimit -S -t 1; exec "$0" split 60')
OUT_OF_CPU_TIME = 128 + signal.SIGXCPU


@pytest.fixture
def truth():
    return workloads.build("truth.c")


@pytest.fixture
def tasks():
    return workloads.build("tasks.c")


@pytest.mark.parametrize("options", [(), ("-z",), ("--call-graph", "fp"), ("--call-graph", "dwarf,1024")])
def test_perf_reads_the_profile(truth, options):
    done = sonde("record", *CLOCK, *options, "--", *ONE_CPU_SECOND, truth, status=OUT_OF_CPU_TIME)
    found = samples()
    assert summary(done.stderr)[0] == len(found)
    assert_split(found)
    if "--call-graph" in options:
        assert sum("main" in sample.stack for sample in found) > 0.95 * len(found)


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_pipe_mode_keeps_the_commands_output_out_of_the_recording(tasks, options):
    done = sonde("record", "-e", "faults,cs", "-c", "1", *options, "-o", "-", "--", "sh", "-c",
                 f"echo hello; {tasks} faults 500", text=False)
    assert b"hello" in done.stderr
    text = perf("script", "-i", "-", "-F", "event,ip,sym", input=done.stdout, text=False).stdout.decode()
    assert len(text.splitlines()) == summary(done.stderr.decode())[0]
    assert len(re.findall(r"faults(:u)?:.* work$", text, re.M)) == 500


def test_the_default_event_and_rate(truth):
    done = sonde("record", truth, "split", "0.1")
    listed = perf("evlist", "-v").stdout
    has_cycles = "cycles" in sonde("list", "hw").stdout
    assert ("cycles" in listed) == has_cycles and ("sampling cpu-clock" in done.stderr) != has_cycles
    assert 60 <= abs(int(re.search(r"sample_freq }: (\d+)", listed)[1]) - 4000) <= 160


def test_an_ordinary_user_needs_no_set_up(truth):
    sonde_as_user("record", *CLOCK, "--", *ONE_CPU_SECOND, truth, status=OUT_OF_CPU_TIME)
    assert_split(samples("perf.data", perf, "-f"))


@pytest.mark.parametrize("flag, ending", [("-p", signal.SIGINT), ("-t", signal.SIGTERM)])
def test_attaching_until_a_signal(truth, flag, ending):
    with background(truth, "split", "100") as target, recorder(*CLOCK, flag, target.pid) as recording:
        let_run(target.pid, 0.7)
        recording.send_signal(ending)
        assert recording.wait() == 0
        assert target.poll() is None
    found = samples()
    assert_split(found)
    assert {sample.comm for sample in found} == {"truth"}


def test_attaching_until_the_target_exits_or_the_time_is_up(truth):
    with background(truth, "split", "100") as target:
        sonde("record", *CLOCK, "-p", target.pid, "--duration", "300ms")
        times = [sample.time for sample in samples()]
        assert times and target.poll() is None
        with recorder("-p", target.pid, output="second.data") as recording:
            target.kill()  # it stays a zombie
            assert recording.wait(30) == 0


def test_duration_ends_the_command_and_is_a_success():
    sonde("record", "--duration", "0.2", "--", "sleep", "100", timeout=30)


def test_children_are_followed_unless_told_otherwise(tasks):
    command = ("-e", "faults", "-c", "1", "--", "sh", "-c", f"{tasks} faults 300; true")
    sonde("record", *command)
    assert sum(sample.stack == ["work"] and sample.comm == "tasks" for sample in samples()) == 300
    sonde("record", "-i", *command)
    assert {sample.comm for sample in samples()} == {"sh"}


def test_a_delayed_start_still_knows_the_maps(truth):
    sonde("record", *CLOCK, "-k", "monotonic", "-D", "300", "--", truth, "split", "1.2")
    began = re.search(r"([\d.]+): PERF_RECORD_COMM exec", perf("script", "--show-task-events").stdout)
    found = samples()
    assert found[0].time - float(began[1]) > 0.2
    assert any(sample.stack == ["heavy"] for sample in found)
    assert re.fullmatch(r"cpu-clock(:u)?", perf("evlist").stdout.strip())


def test_the_header_and_groups(truth):
    sonde("record", "-e", "{cpu-clock,faults}:u", "-k", "boottime", "--", truth, "split", "0.2")
    header = perf("report", "--header-only").stdout
    for line in (f"hostname : {os.uname().nodename}", f"os release : {os.uname().release}", "split 0.2",
                 "group: {cpu-clock,faults}", "clockid: boottime", "time of first sample", "nrcpus online"):
        assert line in header
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", truth).stdout)[1]
    assert f"{build_id} {truth}" in perf("buildid-list").stdout


def test_addresses_cpus_and_switches(tasks):
    sonde("record", "-e", "faults:u", "-c", "1", "-d", "--sample-cpu", "--switch-events", "--", "sh", "-c",
          f"{tasks} faults 100; sleep 0.01")
    rows = re.findall(r"\[\d+\] +([0-9a-f]+) .* work$", perf("script", "-F", "cpu,addr,ip,sym").stdout, re.M)
    addresses = [int(address, 16) for address in rows]
    assert addresses == list(range(addresses[0], addresses[0] + 100 * 4096, 4096))
    assert "PERF_RECORD_SWITCH OUT" in perf("script", "--show-switch-events").stdout


@needs_root
def test_tracepoints_with_wildcards_and_filters(truth):
    sonde("record", "-e", "syscalls:sys_enter_pwrite6*", "--filter", "pos >= 7000", "-e", "syscalls:sys_exit_write",
          "--", truth, "files", ".")
    text = perf("script").stdout
    assert [int(pos, 0) for pos in re.findall(r"sys_enter_pwrite64: .* pos(?:: |=)(\w+)", text)] == [7000, 8000, 9000]
    assert text.count("sys_exit_write: 0x1000") == 1000
    assert "rejects the filter" in sonde("record", "-e", "sched:sched_switch", "--filter", "no_such == 1", "true",
                                         status=2).stderr


def test_a_tiny_rings_loss_is_counted_exactly(tasks):
    script = f"kill -STOP $PPID; {tasks} faults 5000; kill -CONT $PPID"
    done = sonde("record", "-e", "faults:u", "-c", "1", "-m", "1", "--", "sh", "-c", script)
    kept, lost = summary(done.stderr)
    assert lost > 4800 and 5000 < kept + lost < 5500
    apart = re.search(r"([\d,]+) samples and (\d+) map and task records were lost", done.stderr)
    samples, others = int(apart[1].replace(",", "")), int(apart[2])
    assert samples + others == lost and 0 < others < 20 and "-m " in done.stderr
    report = json.loads(sonde("report", "--json").stdout)
    assert (report["lost_samples"], report["lost_task_records"]) == (samples, others)
    stored = re.findall(r"PERF_RECORD_LOST lost (\d+)", perf("script", "--show-lost-events").stdout)
    assert sum(map(int, stored)) == lost


def test_the_file_is_private_and_its_predecessor_kept():
    Path("perf.data").write_text("first")
    Path("broken").write_text("#!/no/such/interpreter\n")
    Path("broken").chmod(0o755)
    assert "cannot run 'no-such-program'" in sonde("record", "no-such-program", status=127).stderr
    assert "interpreter" in sonde("record", "./broken", status=127).stderr
    assert sorted(os.listdir()) == ["broken", "perf.data"] and Path("perf.data").read_text() == "first"
    sonde("record", "sh", "-c", "exit 7", status=7)
    assert Path("perf.data.old").read_text() == "first"
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600


def test_a_predecessor_that_is_slow_to_give_way_costs_no_samples():
    """The ring lasts for half as long as the renaming does."""
    Path("perf.data").write_text("first")
    slow_disk = {**os.environ, "LD_PRELOAD": str(workloads.build("slow_rename.c", "-shared", "-fPIC"))}
    done = sonde("record", *CLOCK, "-F", "4000", "-m", "128K", "--", workloads.build("truth.c"), "split", "2",
                 env=slow_disk)
    assert summary(done.stderr)[0] > 1000 and "nothing lost" in done.stderr
    assert Path("perf.data.old").read_text() == "first"


def test_an_unwritable_output_stops_the_command_from_running():
    assert "cannot create none/x" in sonde("record", "-o", "none/x", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_a_signal_reaches_the_command_and_the_file_is_finished():
    with recorder("--", "sleep", "100") as recording:
        recording.terminate()
        assert recording.wait(30) == 128 + signal.SIGTERM
    assert "cmdline" in perf("report", "--header-only").stdout


@pytest.mark.parametrize("tool, ending", [("record", "nothing lost"), ("stat", "seconds time elapsed")])
def test_sigquit_ends_it_in_good_order(tool, ending):
    done = sonde(tool, "--", "sh", "-c", "kill -QUIT $PPID; exec sleep 99", status=128 + signal.SIGTERM)
    assert ending in done.stderr


def test_a_hangup_ends_the_recording_unless_it_is_ignored():
    command = (SONDE, "record", "--", "sh", "-c", "kill -HUP $PPID; sleep 1; exit 5")
    run("nohup", *command, status=5)
    run(*command[:-1], "kill -HUP $PPID; exec sleep 99", status=128 + signal.SIGTERM,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))


def test_quiet_and_verbose():
    assert sonde("record", "-q", "true").stderr == ""
    assert "rings of" in sonde("record", "-v", "true").stderr


def test_a_rate_above_the_limit_is_lowered_or_refused():
    assert "perf_event_max_sample_rate" in sonde("record", *CLOCK, "-F", "900000000", "true").stderr
    assert "-F max" in sonde("record", *CLOCK, "-F", "900000000", "--strict-freq", "true", status=1).stderr
    assert "warning: sampling at" not in sonde("record", *CLOCK, "-F", "max", "true").stderr


def test_a_ring_too_large_to_lock_is_shrunk():
    done = sonde_as_user("record", "-m", "256M", "true",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (1 << 20, 1 << 20)))
    assert "no more memory can be locked" in done.stderr


def test_the_descriptor_limit_is_raised_or_explained(tasks):
    def limit(hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))
    with background(tasks, "threads", "100", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        arguments = ("record", "-p", target.pid, "--duration", "10ms")
        sonde(*arguments, preexec_fn=limit(resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        assert "ulimit -Hn" in sonde(*arguments, preexec_fn=limit(64), status=1).stderr


@needs_root
def test_another_users_process_is_refused():
    with background("sleep", "100") as target:
        wait_until(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "sleep\n")
        assert "another user" in sonde_as_user("record", "-p", target.pid, status=1).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("-e cpu-clok", 2, "did you mean 'cpu-clock'"),
    ("-F 0", 2, "above 0"),
    ("-F 10 -c 10", 2, "exclude each other"),
    ("-m 0", 2, "one page"),
    ("--call-graph lbs", 2, "auto[,SIZE]"),
    ("--call-graph dwarf,1M", 2, "64K"),
    ("--call-graph dwarf -m 1", 1, "does not fit"),
    ("-k sundial", 2, "monotonic"),
    ("--filter x", 2, "must follow"),
    ("-e cs --filter x", 2, "needs a tracepoint"),
    ("-p 4194304", 1, "no process 4194304"),
    ("-a -p 4194304", 2, "cannot be combined"),
    ("-u no-such-user", 2, "no user"),
    ("-z23", 2, "1 to 22"),
    ("--kcore", 2, "--kcore"),
    ("-b -e cpu-clock", 1, "cannot record those branches"),
    ("--switch-output=10", 2, "100M"),
    ("--switch-max-files 2", 2, "needs --switch-output"),
    ("--overwrite -o -", 2, "name a file"),
])
def test_refusals(arguments, status, message):
    assert message in sonde("record", *arguments.split(), "--", "true", status=status).stderr
    assert not os.listdir()


def test_real_counters_where_there_are_any(truth):
    if "instructions" in sonde("list", "hw").stdout:
        sonde("record", "-e", "instructions:u", "--", truth, "split", "0.3")
        assert any(sample.stack == ["heavy"] for sample in samples())
    else:
        assert "-e cpu-clock" in sonde("record", "-e", "instructions:u", "true", status=1).stderr


def test_list_by_kind_and_pattern():
    def names(text):
        return {line.split()[0] for line in text.splitlines() if "[Software event]" in line}
    private = ("unshare", "-m") if os.geteuid() == 0 else ()  # perf would leave tracefs mounted
    assert names(sonde("list", "sw").stdout) == names(run(*private, "perf", "list", "sw").stdout)
    assert sonde("list", "sw", "FAULTS", "--raw-dump").stdout.split() == [
        "alignment-faults", "emulation-faults", "major-faults", "minor-faults", "page-faults"]
    assert "no events for" in sonde("list", "no-such-event").stderr
    assert "task-clock" in sonde_as_user("list").stdout
    if os.geteuid() == 0:
        assert "sched:sched_switch " in sonde("list", "sched:*").stdout


def test_vendor_names_come_from_libpfm():
    forced = {**os.environ, "LIBPFM_FORCE_PMU": "skl"}
    if os.uname().machine != "x86_64":
        pytest.skip("the forced PMU is Intel's")
    assert "skl::UOPS_RETIRED:ALL" in run(SONDE, "list", "vendor", env=forced).stdout
    text = sonde("stat", "-v", "-e", "skl::UOPS_RETIRED:ALL:u", "true", env=forced).stderr
    assert int(re.search(r"UOPS_RETIRED:ALL:u: type 4, config (\w+)", text)[1], 16) & 0xffff == 0x1c2
