"""What probes on tests/workloads/probed.c must give, on any kernel."""
import re

import workloads

# Arguments of place(), and their values in `probed once`.
PLACE_ARGUMENTS = ("order->number order->urgent order->size order->amounts[1] order->label order->owner->name:string "
                   "order->heir.id note=note:string change total")
PLACE_FIELDS = 'number=12 urgent=1 size=21 amounts=-200 label="crate" name="alice" id=8 note="first" change=-3 total=77'
SALE_ARGUMENTS = "note=arg1:string arg2 arg3 arg4 arg5"
SALE_FIELDS = 'note="first" arg2=-3 arg3=-200 arg4=42 arg5=77'


def probed(*flags, **options):
    return workloads.build("probed.c", "-g", *(flags or ["-O2"]), **options)


def hits(text):
    """(event, fields) of each line of `script -F event,trace`, without the probe's address."""
    return re.findall(r"(?m)^\s*(\w+:\w+): \([^)]*\) ?(.*?)\s*$", text)


def counts(text):
    """Each event's count in the output of `stat -x';'`."""
    rows = (line.split(";") for line in text.splitlines() if ";" in line)
    return {row[2]: int(row[0]) for row in rows}
