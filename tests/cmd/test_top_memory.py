import re
import subprocess
from pathlib import Path

import workloads
from harness import SONDE, wait_until


def test_memory_stays_level_while_processes_come_and_go():
    sizes = []
    with open("tables", "w") as tables, \
         subprocess.Popen(workloads.build("come_and_go.c"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as parent:
        top = subprocess.Popen([SONDE, "top", "-g", "-s", "comm", "-p", str(parent.pid), "-d", "0.2"], stdout=tables)
        wait_until(lambda: Path("tables").stat().st_size)
        for _ in range(8):
            parent.stdin.write(b"\n")
            parent.stdout.readline()
            sizes.append(int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{top.pid}/status").read_text())[1]))
    assert top.wait(timeout=30) == 0 and "come_and_go" in Path("tables").read_text()
    # The first rounds load symbols and reach the balance of decay. Then 40,000 processes get 5 MB.
    assert sizes[-1] - sizes[3] < 5000, sizes
