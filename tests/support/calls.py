"""What trace, lock and filerw must say of tests/workloads/calls.c and contend.c, on any kernel."""
import json
import re

import workloads

# Debian keeps the kernel's headers, which serve both, in a folder that -m32 does not search.
NARROW = ("-m32", "-O2", "-idirafter", "/usr/include/x86_64-linux-gnu")
FAR = 5 << 30
ROUNDS = 10


def calls_program(*flags):
    return workloads.build("calls.c", *(flags or workloads.PLAIN))


def contend_program():
    return workloads.build("contend.c", *workloads.PLAIN)


def lines_of(text):
    """The objects before the last, which says that nothing was lost."""
    *lines, end = map(json.loads, text.splitlines())
    assert (end["type"], end["lost"]) == ("end", 0)
    return lines


def summary_of(text):
    """For each thread, its calls by name."""
    end = json.loads(text.splitlines()[-1])
    assert end["lost"] == 0
    return [{call["name"]: call for call in thread["calls"]} for thread in end["threads"]]


def assert_threads_counted(text):
    assert sorted(calls["getppid"]["calls"] for calls in summary_of(text) if "getppid" in calls) == [
        5000, 10000, 15000, 20000]


def assert_slow_read_has_its_stack(text):
    (read,) = [line for line in lines_of(text) if "read_one" in line["stack"] and line["duration_ns"] >= 300e6]
    assert re.fullmatch(r"pipe:\[\d+]", read["decoded"]["fd"]) and read["result"] == 1
    assert "main" in read["stack"] and read["stack"][-1] == "_start"


def assert_datagrams_have_peers(lines):
    sent, received = [line["decoded"] for line in lines if line["name"] in ("sendmsg", "recvmsg")]
    for own, other in ((sent, received), (received, sent)):
        port = re.fullmatch(r"UDP:\[[\d.]+:(\d+)]", other["fd"]).group(1)
        assert own["msg"] == f"{{ .msg_name: {{ .family: INET, port: {port}, addr: 127.0.0.1 }} }}"


def assert_sockets_have_peers(text):
    lines = lines_of(text)
    assert_datagrams_have_peers(lines)
    tcp, unix = [line["decoded"] for line in lines if line["name"] == "sendto"]
    client, server = re.fullmatch(r"TCP:\[(127\.0\.0\.1:\d+)->(127\.0\.0\.1:\d+)]", tcp["fd"]).groups()
    own, peer = re.fullmatch(r'UNIX-STREAM:\[(\d+)->(\d+),"here"]', unix["fd"]).groups()
    assert [line["decoded"]["result"] for line in lines if line["name"] == "accept"] == [
        f"TCP:[{server}->{client}]", f'UNIX-STREAM:[{peer}->{own},"here"]']
    assert [line["decoded"]["uservaddr"] for line in lines if line["name"] == "connect"] == [
        f"{{ .family: INET, port: {server.split(':')[1]}, addr: 127.0.0.1 }}", "{ .family: LOCAL, path: here }"]
    assert tcp["flags"] == "NOSIGNAL"


def assert_files_and_syncs(text, folder):
    """Of `script filerw --json calls`, for `calls files`."""
    report = json.loads(text)

    def own(kind, *keys):
        return [(row["file"].removeprefix(folder), *(row[key] for key in keys)) for row in report[kind]["accesses"]
                if row["file"].startswith(folder) or kind == "sync"]
    assert own("write", "position", "bytes") == [("/a", 0, 100), ("/a", FAR, 10), ("/a", FAR + 10, 30), ("/b", 0, 50)]
    assert own("read", "position", "bytes") == [("/a", FAR + 1, 7), ("/a", 20, 50)]
    assert own("sync", "call", "errno") == (
        3 * [("/a", "fsync", 0)] + 2 * [("/b", "fdatasync", 0)] + [("", "fsync", 0), ("/dev/null", "fsync", 22)])


def locks_waited_in(text, function):
    return [row for row in json.loads(text)["rows"] if any(function in entry["stack"] for entry in row["waiters"])]


def assert_lock(row, waits, waiter, releaser):
    """Each wait lasts 2 ms or more."""
    assert row["waits"] == waits and row["min_ns"] >= 2e6 and row["total_ns"] >= waits * row["min_ns"]
    for side, function in (("waiters", waiter), ("releasers", releaser)):
        assert sum(entry["waits"] for entry in row[side] if function in entry["stack"]) == waits, row[side]


def assert_mutexes(text):
    table, heap = sorted(locks_waited_in(text, "look_up"), key=lambda row: -row["waits"])
    assert (table["symbol"], table["type"], heap["symbol"]) == ("table_lock", "futex:mutex", "")
    assert_lock(table, ROUNDS, "look_up", "rebuild")
    assert_lock(heap, ROUNDS // 2, "look_up", "rebuild")


def assert_shared_semaphore(text):
    (row,) = locks_waited_in(text, "take_turn")
    assert re.fullmatch(r"\[shared \d+]\+0x1040", row["symbol"]) and "pid" not in row
    assert_lock(row, ROUNDS, "take_turn", "give_turn")


def assert_pipe_mutex(text):
    (row,) = locks_waited_in(text, "pipe_ioctl")
    assert row["type"] == "mutex" and row["address"].startswith("0xffff")
    assert_lock(row, ROUNDS, "peek", "forward")


def assert_wakers(text, may_miss_interrupts=False):
    """Of `script wakers --json`, for `contend pipe`. Some kernels run no BPF program while certain tasks have the CPU,
    and a timer that fires then has no known waker."""
    rows = json.loads(text)["rows"]
    (read,) = [row for row in rows if "consume" in row["sleeper"]["stack"] and "produce" in row["waker"]["stack"]]
    assert (read["sleeps"], read["sleeper"]["comm"], read["waker"]["comm"]) == (ROUNDS, "waiter", "contend")
    assert read["total_ns"] >= ROUNDS * 2e6 and "main" in read["waker"]["stack"]
    kinds = {row["waker"]["kind"] for row in rows if "doze" in row["sleeper"]["stack"]}
    assert (kinds - {"unknown"} if may_miss_interrupts else kinds) == {"interrupt"}
