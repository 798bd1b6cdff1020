"""The rows for the commands that read a recording. The files are those of perf_options.make_recordings."""
import re
import shlex

from harness import CORPUS, needs_corpus, needs_root
from perf_options import SOURCES, Row, lines, matching, rows


def corpus(name):
    return f"--force -i {shlex.quote(str(CORPUS / 'perfdata' / name))}"


def table(text):
    """A report without the comments above its column headings."""
    return [line for line in lines(text) if re.match("[^#]|.*(Overhead|Children|Baseline)", line)]


def dump(text):
    """perf puts the comment that begins a report before the records too."""
    return [line for line in lines(text) if not line.startswith("#")]


def tied(text):
    """For real recordings, where rows may tie."""
    return sorted(table(text))


def levels_once(text):
    """perf 6.1 says "L1 or L1 hit" where a sample gives its level in both encodings. Later ones do not."""
    return lines(re.sub(r"LVL (\S+) or \1 ", r"LVL \1 ", text))


def widths(text):
    return [line.rstrip() for line in text.splitlines() if "%" in line]


def colours(text):
    return re.findall(r"\x1b\[(3\d)m *(\d+\.\d+)", text)


ON_CORPUS = {"marks": (needs_corpus,)}
FOREIGN = "--kallsyms /dev/null"  # Otherwise perf applies this machine's kallsyms to other machines' kernels.
LBR = f"{corpus('quipper-perf.data.callgraph_and_branch-3.8')} {FOREIGN}"
HYBRID = corpus("quipper-perf.data.hybrid_topology")
TOPOLOGY = matching(r"^# (?:sibling|CPU \d|node\d).*")
INLINED = matching(r".*(?:churn|outer).*")
FILTERS = ("--comms second", "--dsos inlined_loop", "--symbols heavy,light", "--cpu 0,2", "--time 1.05,1.2",
           "--time 50%/2")
TASK_FILTERS = ("--pid 20", "--tid 8")
SWITCHES = ("--switch-on task-clock", "--switch-on cpu-clock --switch-off task-clock")

REPORT = [
    Row("--input later"),
    # perf keeps or drops a whole row by its first sample, so what is filtered by has to be a key.
    *rows(*TASK_FILTERS, beside="-i flat -s pid,sym"),
    *rows(*FILTERS, "-n", "--show-total-period", "--percent-limit 5", "-t ,", "-q", "--symbol-filter ea",
          "--showcpuutilization", "--show-cpu-utilization", "--hierarchy -s dso,sym",
          "--hierarchy -n --percent-limit 3",
          "-F overhead,sample,period,sym", "-F sym,overhead", "-F period,comm -s dso", "-s sym,overhead",
          "-s overhead,sym", "-s sym,period", "-s period,sym", "-s comm,sample", "-s pid", "-s cpu", "-s time",
          "-s srcline", "-s srcfile", "--tasks", "--mmaps", "--stats", beside="-i flat"),
    Row("-H", "-i flat", for_perf="--hierarchy"),
    *rows("--stdio", "--force", "--modules", "--no-itrace", "--no-group", "--ignore-vmlinux", beside="-i flat",
          inert=True),
    Row("--skip-empty", "-i flat --stats", inert=True),
    Row("-w 12,3,20", "-i flat", view=widths),
    Row("--stdio-color always", "-i flat", view=colours),
    *rows("--header", "--header-only", beside="-i flat", view=matching(r"^(?:# (?:hostname|arch|nrcpus).*|.*heavy)")),
    Row("--percentage relative", "-i flat --comms second"),
    *rows("--time-quantum 200ms", "--ns", beside="-i flat -s time"),
    Row("--full-source-path", "-i flat -s srcline"),
    Row("-D", "-i flat", view=dump),
    Row("--disable-order", "-i shuffled -D", view=matching(r".*PERF_RECORD_SAMPLE.*")),
    *rows("--no-children", "-g none", "-g flat", "-g flat,callee", "-g folded", "-g fractal", "-g callee",
          "-g graph,10", "-g graph,0.5,caller,function,period", "-g graph,0.5,caller,function,count", "--max-stack 2",
          "--max-stack 1", "--percent-limit 10", beside="-i stacks --percent-limit 0.01"),
    *rows("-G", "-g flat", "-g fractal", "-g folded", "--max-stack 2", "--ignore-callees burn", "--hierarchy",
          beside="-i stacks --no-children"),
    *rows("-s parent -p burn", "-p 'nap|descend'", beside="-i stacks --no-children -g none"),
    Row("-x", "-i stacks --no-children -g none -p burn"),
    Row("--no-inline", "-i inlined --no-children", view=INLINED),
    Row("-s cgroup", "-i cgroups"),
    Row("-U", "-i unresolved"),
    Row("--no-demangle", "-i mangled"),
    Row("--symfs root", "-i moved"),
    Row("--kallsyms kallsyms", "-i kernel"),
    Row("--vmlinux image", "-i in-image -s sym --demangle-kernel"),
    Row("--demangle-kernel", "-i in-image -s sym -k image", inert=True),
    Row("--showcpuutilization", "-i kernel -s comm"),
    *rows(*SWITCHES, beside="-i two-events", view=table),
    Row("--show-on-off-events", "-i two-events --switch-on task-clock", view=table),
    *rows("--no-branch-stack", "-b -s dso_to", "-b -s dso_from,mispredict", beside="-i branches", view=tied),
    Row("-b", "-i branches --no-branch-stack", view=tied),
    *rows("-b -s dso_from,dso_to", "-b -s comm,mispredict", beside=f"{LBR} --no-children -g none -w 0,40,40",
          view=tied, **ON_CORPUS),
    Row("-I", f"{corpus('quipper-perf.data.numatopology-3.2')} --header-only", view=TOPOLOGY, **ON_CORPUS),
    Row("-T", "-i counted"),
]

SCRIPT = [
    Row("--input later"),
    *rows(*FILTERS, *TASK_FILTERS, "--ns", "--reltime", "--deltatime", "-F comm,pid,tid,time", "-F +pid,-period",
          "-F ip,sym,srcline", "-F comm,misc", beside="-i flat"),
    *rows("--force", "--no-itrace", "-v", beside="-i flat", inert=True),
    *rows("--header", "--header-only", beside="-i flat", view=matching(r"^(?:# (?:hostname|arch|nrcpus).*|.*heavy)")),
    Row("--full-source-path", "-i flat -F ip,sym,srcline"),
    # sonde-perf(7): perf also prints each sample's usual line.
    Row("-D", "-i flat", view=lambda text: dump(re.sub(r"(?m)^.* cpu-clock: .*", "", text))),
    Row("--dump-unsorted-raw-trace", "-i shuffled", view=matching(r".*PERF_RECORD_SAMPLE.*")),
    *rows("-G", "--max-stack 2", "--stop-bt burn,nap", beside="-i stacks"),
    Row("--no-inline", "-i inlined -F tid,ip,sym", view=INLINED),
    *rows("--show-task-events", "--show-mmap-events", "--show-switch-events", "--show-lost-events",
          "--show-namespace-events", "--show-bpf-events", beside="-i sideband"),
    Row("--show-cgroup-events", "-i cgroups"),
    Row("-s each.py", "-i flat"),
    *rows(*(f"-F tid,{field}" for field in "uregs iregs addr weight phys_addr data_page_size code_page_size".split()),
          "-F tid,addr,data_src", beside="-i rich"),
    *rows("-F tid,brstack", "-F tid,brstacksym", "-F ip,dso,brstack", beside="-i branches"),
    Row("--no-demangle", "-i mangled"),
    Row("--symfs root", "-i moved"),
    Row("--kallsyms kallsyms", "-i kernel"),
    Row("--vmlinux image", "-i in-image --demangle-kernel"),
    Row("--demangle-kernel", "-i in-image -k image", inert=True),
    *rows(*SWITCHES, beside="-i two-events"),
    Row("--show-on-off-events", "-i two-events --switch-on task-clock"),
    Row("-F tid,brstack", LBR, **ON_CORPUS),
    Row("-F tid,brstackoff", corpus("quipper-perf.data.branch_stack_hw_index"), **ON_CORPUS),
    Row("-F tid,addr,weight,data_src", corpus("quipper-perf.data.weight_struct"), view=levels_once, **ON_CORPUS),
    Row("-I", f"{corpus('quipper-perf.data.numatopology-3.2')} --header-only", view=TOPOLOGY, **ON_CORPUS),
]

# The two have different disassemblers, so these are the headings, and each instruction's figure and address.
FIGURES = matching(r"^(?:\w+ \| Source code.*|[\d.]+ : [0-9a-f]+:)")
SHARES = matching(r"^[\d.]+ : [0-9a-f]+:")  # sonde-perf(7): the heading has another name for a vmlinux.
HAS_SOURCE = matching(r"SPIN\(600000\)")
ANNOTATE = [
    Row("--input spread", "--stdio -s heavy", view=FIGURES),
    *rows("-s medium", "medium", "--dsos inlined_loop", "--cpu 0,2", "--percent-limit 10", beside="--stdio -i spread",
          view=FIGURES),
    *rows("-n", "--show-total-period", "--percent-type local-hits", "-P", beside="--stdio -i spread heavy",
          view=FIGURES),
    Row("--percent-type global-period", "--stdio -i spread", view=FIGURES),
    Row("--vmlinux image", "--stdio -i in-image", view=SHARES),
    *rows("--force", "--modules", "--skip-missing", "--no-itrace", "--ignore-vmlinux", "--objdump objdump", "--stdio",
          "-v", beside="--stdio -i spread heavy", view=FIGURES, inert=True),
    Row("-q", "--stdio -i spread heavy", view=FIGURES, inert=True),
    Row("--no-source", "--stdio -i spread heavy", view=HAS_SOURCE),
    Row("--asm-raw", "--stdio -i spread heavy", view=matching(r": [0-9a-f]+: (48) ?([0-9a-f]{2})")),
    Row("-M intel", "--stdio -i spread heavy", view=matching(r"imul \w+, ?(\w+)$")),
    Row("--stdio-color always", "--stdio -i spread heavy", view=colours),
    Row("-D", "--stdio -i spread", view=matching(r".*PERF_RECORD_SAMPLE.*")),
    Row("--no-demangle _Z3mixl", "--stdio -i in-image -k image", view=SHARES),
    Row("--demangle-kernel mix", "--stdio -i in-image -k image", view=SHARES),
    Row("--print-line", "--stdio -i spread heavy", view=matching(r"^[\d.]+ truth\.c:\d+$")),
    Row(f"--prefix copy --prefix-strip {len(SOURCES.parts) - 1}", "--stdio -i spread heavy",
        view=matching(r"\w+\(600000\)")),
    Row("--symfs root", "--stdio -i moved", view=FIGURES),
]

DIFF = [
    *rows("--comms second", "-C second", beside="flat later -s comm,dso,sym"),
    *rows(*TASK_FILTERS, beside="flat later -s pid,sym"),
    Row("--percentage relative", "flat later -s comm,dso,sym --comms second"),
    *rows(*FILTERS[1:], "-b", "-p", "-F", "-c delta", "-c ratio", "-c wdiff:2,3", "-c ratio -F",
          "-s comm", "-s sym", "-t ,", "-q", "--order 0", "-o 0", "last", beside="flat later"),
    *rows("--force", "--modules", "-c delta-abs", beside="flat later", inert=True),
    Row("--symbols heavy", "flat later"),
    *(Row("--percentage relative", f"flat later {narrowing}") for narrowing in FILTERS[1:3]),
    Row("--order 2", "flat later last"),
    Row("--symfs root", "moved moved", view=tied),
    Row("--kallsyms kallsyms", "kernel kernel", view=tied),
]

EVLIST = [
    Row("--input two-events"),
    Row("--force", "-i flat", inert=True),
    *rows("-F", "-v", beside="-i two-events"),
    *(Row("-v", f"-i {name}") for name in ("rich", "branches", "cgroups")),
    Row("-g", corpus("quipper-perf.data.group_desc-4.14"), **ON_CORPUS),
    Row("-v", HYBRID, **ON_CORPUS),
    Row("--trace-fields", "-i tracepoints", marks=(needs_root,)),
]

BUILDID_LIST = [
    Row("--input tangle"),
    *rows("--force", "-v", beside="-i truth", inert=True),
    Row("-k", "-i truth"),
    Row("-H", corpus("quipper-perf.data.weight_struct"), view=lambda text: sorted(lines(text)), **ON_CORPUS),
]
