"""trace, lock, wakers, --tree and filerw's syncs on Debian's kernels, and on a whole machine."""
import calls
import guest
from calls import ROUNDS


def programs():
    narrow = calls.calls_program(*calls.NARROW, "-static")
    folder = narrow.parent / "narrow"  # the guest knows its inputs by their names
    folder.mkdir(exist_ok=True)
    (folder / "calls").write_bytes(narrow.read_bytes())
    (folder / "calls").chmod(0o755)
    return [calls.calls_program(), calls.contend_program(), folder]


results = guest.fixture({
    "threads": "sonde trace --json -a -s -e getppid -- calls threads",
    "stack": "sonde trace --json -g -e read --duration 100 -- calls slow",
    "sockets": "ip link set lo up; sonde trace --json -- calls sockets",
    "syncs": "sonde script filerw calls --json -- /work/narrow/calls files",
    "locks": f"""sonde lock record -a -- sh -c 'for mode in mutex shared kernel; do contend $mode {ROUNDS}; done' &&
                 sonde lock contention -l --json -Y futex,mutex""",
    "container": f"unshare -pf --mount-proc sonde lock contention -l --json -Y futex -- contend mutex {ROUNDS}",
    "wakers": f"sonde script wakers --json -- contend pipe {ROUNDS}",
    # The server's child is there before sonde, and sleeps and wakes until it is killed.
    "tree": """mkfifo quiet
        sh -c 'sh -c "printf child > /proc/self/comm; echo > ready; while :; do read -t 0.05 x; done" <>quiet & wait' &
        await test -e ready; server=$!
        for tree in '' --tree; do
          sonde ftrace -t function -T do_sys_poll -p $server $tree -- sleep 1 > out/ftrace$tree 2>&1 &&
          sonde systrace -p $server $tree -t 1 -o out/systrace$tree.txt 2> out/systrace$tree || exit
        done; killall child""",
}, inputs=programs)


def test_the_summary_of_a_whole_machine_is_exact(results):
    calls.assert_threads_counted(results["threads"].ok().stdout)


def test_locks_have_their_releasers_in_a_pid_namespace(results):
    calls.assert_mutexes(results["container"].ok().stdout)


def test_a_slow_call_has_its_stack(results):
    calls.assert_slow_read_has_its_stack(results["stack"].ok().stdout)


def test_sockets_have_their_peers(results):
    calls.assert_sockets_have_peers(results["sockets"].ok().stdout)


def test_filerw_sees_a_32_bit_program_and_its_syncs(results):
    calls.assert_files_and_syncs(results["syncs"].ok().stdout, "/tmp/syncs")


def test_the_locks_of_a_whole_machine_are_exact(results):
    text = results["locks"].ok().stdout
    for check in (calls.assert_mutexes, calls.assert_shared_semaphore, calls.assert_pipe_mutex):
        check(text)


def test_wakers_are_threads_or_interrupts(results):
    calls.assert_wakers(results["wakers"].ok().stdout)


def test_the_kernels_tracers_take_in_a_servers_children_with_tree(results):
    text = {path.name: path.read_text() for path in results["tree"].ok().out.iterdir()}
    assert "child-" in text["ftrace--tree"] and "child-" not in text["ftrace"]
    assert "prev_comm=child" in text["systrace--tree.txt"] and "prev_comm=child" not in text["systrace.txt"]
    for command in ("ftrace", "systrace"):
        assert "left out" in text[command] and "left out" not in text[f"{command}--tree"]
