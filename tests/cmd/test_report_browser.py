"""The terminal browser of report and annotate, through tmux."""
import os
import re
import select
import signal
from pathlib import Path

import pytest

import scene
import workloads
from harness import sonde, wait_until
from terminal import Terminal


@pytest.fixture
def browser():
    with Terminal("report", *scene.standard()) as terminal:
        terminal.wait(r"heavy$")
        yield terminal


def body(screen):
    """The lines between the title and the hints, with their spacing evened."""
    return [" ".join(line.split()) for line in screen.splitlines()[1:-1] if line.strip()]


def find(terminal, symbol):
    terminal.press("/", symbol, "Enter").wait(f"Search: {symbol}")
    return terminal


def test_opens_with_the_table_and_leaves_the_warnings_behind(browser):
    screen = browser.screen()
    assert "Event 'cpu-clock' (1 of 2): 875 samples, count 1,000,000,000" in screen
    assert body(screen)[:4] == ["Children Self Command Shared Object Symbol", "+ 60.00% 60.00% app truth [.] heavy",
                                "+ 25.00% 25.00% worker truth [.] medium", "+ 10.00% 10.00% worker truth [.] leaf"]
    assert body(browser.press("S").wait("go by Children"))[1:4] == [
        "+ 60.00% 0.00% app truth [.] main", "+ 60.00% 0.00% app truth [.] burn", "+ 60.00% 60.00% app truth [.] heavy"]
    browser.press("w").wait("25 records were lost")
    browser.press("x", "?").wait("callers and callees of this function")
    assert browser.press("x", "q").exit_status() == 0
    browser.wait("25 records were lost")


def test_an_order_that_is_asked_for_holds():
    with Terminal("report", *scene.standard(), "--sort", "overhead_children,sym") as terminal:
        terminal.wait(r"Symbol\n.*main\n.*burn\n.*heavy")


def test_expand_and_fold(browser):
    find(browser.press("s", "Down", "Enter"), "burn")
    assert body(browser.press("Enter").wait("medium"))[1:] == [
        "- 88.00% 0.00% [.] burn", "- 88.00% burn", "60.00% heavy", "25.00% medium", "+ 3.00% light"]
    browser.press("End", "+").wait("kernel_work")
    browser.press("C").wait("burn", absent="heavy")
    browser.press("E").wait("kernel_work")
    assert body(browser.press("o").wait("main"))[2:] == ["- 88.00% burn", "main"]
    browser.press("C", "e").wait("main")


def test_callers_and_callees(browser):
    screen = find(browser, "burn").press("c").wait("Called by")
    assert body(screen) == ["Called by", "88.00% main truth", "Function (0.00% self)", "88.00% burn truth", "Calls",
                            "60.00% heavy truth", "25.00% medium truth", "3.00% light truth"]
    browser.press("Home", "Enter").wait(r"10.00%  descend")
    browser.press("Down", "Down", "Enter").wait(r"10.00%  leaf")
    assert body(browser.screen()).count("10.00% descend truth") == 3
    browser.press("Escape").wait("compiled")


def test_zoom_to_a_thread_and_an_object(browser):
    find(browser, "medium").press("t").wait(rf"Thread: worker\({scene.PID + 1}\)")
    browser.press("Escape").wait(r"25.00%.*medium[\s\S]*compiled", absent="heavy")
    browser.press("F").wait(r"62.50%.*medium")
    browser.press("d").wait("DSO: truth", absent="compiled")
    browser.press("d", "k").wait(r"\[k\] kernel_work", absent="medium")
    browser.press("Escape").wait("medium")
    browser.press("Escape").wait("heavy", absent="Thread:")


def test_a_row_of_several_threads_asks_which(browser):
    browser.press("S", "s", "Down", "Enter", "Home", "t").wait(rf"60.00%  app {scene.PID}[\s\S]*40.00%  worker")
    browser.press("Down", "Enter").wait("Thread: worker", absent="heavy")


def test_sort_and_event(browser):
    screen = browser.press("x", "s", "End", "Enter", "comm", "Enter").wait("Overhead +Command$")
    assert body(screen)[1:] == ["+ 60.00% app", "+ 40.00% worker"]
    browser.press("s", "End", "Enter", "colour", "Enter").wait("colour", absent="Sort keys")
    browser.press("Tab").wait(r"'page-faults' \(2 of 2\): 10 samples[\s\S]*100.00%  app")


def test_flame_view(browser):
    screen = browser.press("g").wait("100.00%  all")
    assert body(screen)[-6:-1] == ["heavy li medium descend", "burn burn descend", "main main", "app worker", "all"]
    assert next(line for line in screen.splitlines() if "worker" in line).index("worker") == 66
    browser.press("Up", "Right", "Up", "Up", "Up").wait("25.00%  medium")
    browser.press("Down", "Enter").wait("28.00%  burn", absent="heavy")
    browser.press("/", "light", "Enter").wait("Matched 3.00%")
    browser.press("Up", "a").wait("medium in truth")


def test_annotate(browser):
    find(browser, "heavy").press("a").wait(r"heavy in truth: 600 samples[\s\S]*SPIN\(600000\)")
    assert re.search(r"100.00% +[0-9a-f]+: +movq +%rdi, %rax", browser.screen())
    browser.press("s").wait("imulq", absent="SPIN")
    browser.press("/", "jne", "Enter").wait(r"-> +[0-9a-f]+: +imulq")
    find(browser.press("q"), "kernel").press("a").wait("--vmlinux")


def test_the_annotate_command_starts_at_its_function():
    with Terminal("annotate", *scene.standard(), "medium") as terminal:
        terminal.wait(r"medium in truth[\s\S]*SPIN\(300000\)")
        terminal.press("q").wait("Overhead")


@pytest.mark.parametrize("keys", [[], ["E"], ["g"], ["c"], ["a"], ["?"], ["s"]], ids=str)
def test_survives_resizing(browser, keys):
    browser.press("Down", *keys)
    for columns, rows in (1, 1), (7, 3), (300, 4), (140, 50):
        browser.tmux("resize-window", "-x", columns, "-y", rows)
        browser.press("C-l")
        wait_until(lambda: columns < 99 or browser.screen().splitlines()[rows - 1].find("w: 1") == columns - 13)
    assert browser.press("C-c").exit_status() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGSEGV])
def test_restores_the_terminal_on_a_signal(browser, number):
    os.kill(browser.pid(), number)
    assert browser.exit_status() == 128 + number


def test_ends_when_its_terminal_goes_even_if_hangups_are_ignored():
    with Terminal("report", *scene.standard(), before="trap '' HUP; exec") as terminal:
        terminal.wait("heavy")
        process = os.pidfd_open(terminal.pid())
    assert select.select([process], [], [], 30)[0]
    os.close(process)


def test_hostile_names_stay_text():
    with Terminal("report", *scene.hostile(), "--no-children", columns=200) as terminal:
        for keys, sign in ([], "Overhead"), (["E"], "main"), (["g"], "all"):
            screen = terminal.press(*keys).wait(sign)
            assert all(name[:12] in screen for name in scene.HOSTILE_SHOWN) and r"<i>a;\x1b[5m" in screen
        assert terminal.tmux("display", "-p", "#{pane_title}").strip() != "title"


def test_takes_a_piped_recording_and_keys_from_the_terminal():
    scene.Scene(workloads.build("truth.c"), stacks=False).sample(3, "heavy").save("piped")
    with Terminal("report", before="cat piped |") as terminal:
        terminal.wait(r"100.00% +app")
        terminal.press("c").wait("no call stacks")
        assert terminal.press("q").exit_status() == 0


@pytest.mark.parametrize("arguments, before", [(["--stdio"], ""), ([], "TERM=dumb"), ([], "TERM=unheard-of")])
def test_text_where_asked_for_or_where_the_terminal_is_too_plain(arguments, before):
    scene.Scene(workloads.build("truth.c"), stacks=False).sample(3, "heavy").save()
    with Terminal("report", "--no-pager", *arguments, before=before) as terminal:
        terminal.wait("# Overhead")
        assert terminal.exit_status() == 0


def test_the_text_of_perf_script_is_browsed_but_has_no_code():
    Path("text").write_text(sonde("script", *scene.standard()).stdout)
    with Terminal("report", "-i", "text") as terminal:
        terminal.wait(r"60.00% +60.00% +app +truth +\[.\] heavy$")
        find(terminal, "heavy").press("a").wait("it comes from text")
