"""Wall and off-CPU time on the flame graph page."""
import re

import pytest

from flame_page import colour, place, press, show, show_folded, table, tooltip
from harness import needs_root

WAITS = [
    "main;nap;sys_nanosleep_[k];__schedule_loop_[i];schedule_[k];[sleeping]_[k] 40",
    "main;lock;spin_[i];irq_exit_[k];preempt_schedule_irq_[k];[waiting for a CPU]_[k] 30",
    "kthread_[k];rcu_gp_kthread_[k];schedule_timeout_[k];schedule_[k];[sleeping]_[k] 20",
    "main;nap;sys_nanosleep_[k];schedule_[k] 10",
]


def test_waiting_has_its_own_colour(page):
    show_folded(page, WAITS)
    for name, weakest in ("schedule", "r"), ("[sleeping]", "g"), ("[waiting for a CPU]", "g"):
        channels = colour(page, name)
        assert "rgb"[channels.index(min(channels))] == weakest
    assert "waiting" in page.innerText("#legend") and "waiting Total 40.00%" in tooltip(page, "[sleeping]")


def test_self_goes_to_the_function_that_waited(page):
    show_folded(page, WAITS)
    assert "Total 50.00% 50 Self 40.00% 40" in tooltip(page, "nap")
    press(page, "3")
    rows = table(page, "#list tbody")
    assert {row[0]: row[1] for row in rows if row[2] != "0"} == {
        "nap": "40.00%", "spin": "30.00%", "rcu_gp_kthread": "20.00%", "schedule": "10.00%"}
    assert {row[0]: row[3] for row in rows}["[sleeping]"] == "60.00%"
    press(page, "2")
    assert place(page, "spin")["share"] == pytest.approx(0.3) and place(page, "[sleeping]") is None


@needs_root
@pytest.mark.parametrize("option", ["--wall", "--off-cpu"])
def test_shares_have_seconds_beside_them_at_any_width(page, option):
    show(page, [option, "--", "sleep", "0.2"])
    page.open("flamegraph.html", "#view=functions&search=[sleeping]", viewport={"width": 480, "height": 800})
    share_and_time = r"[\d.]+%,?\s+[\d.]+ m?s"
    assert re.fullmatch(f"Matched {share_and_time}", page.innerText("#matched"))
    assert re.fullmatch(rf"\[sleeping\]\s+0.00%\s+0 ns\s+{share_and_time}", page.innerText("#list tbody").strip())
