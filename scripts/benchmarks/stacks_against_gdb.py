"""How often `record -g` gives gdb's stack, frame for frame, in Debian's programs. It needs root, to attach."""
import gdb_oracle
import workloads
from measure import Bench

LARGE_FILE = "$(g++ -print-prog-name=cc1plus)"
PROGRAMS = {
    "python3": "/usr/bin/python3 -c 'import json, re, zlib\n"
               "while True: zlib.compress(json.dumps(sorted(dir(re))).encode())'",
    "perl": "perl -e 'while (1) { my %h = map { $_ => sprintf(\"%g\", sqrt) } 1..999;"
            " join(\",\", sort keys %h) =~ /9$/ }'",
    "ruby": "ruby -e 'loop { (1..999).map { |n| (n ** 40).to_s }.sort.join.scan(/12+/) }'",
    "bash": "bash -c 'f() { local a=$((RANDOM % 9)); [[ ${a/1/2} =~ 2 ]] || printf %q $a; }; while :; do f; done'",
    "sqlite3": "sqlite3 :memory: 'create table t(a unique);"
               " with recursive n(i) as (select 1 union all select i + 1 from n)"
               " insert or ignore into t select hex(randomblob(2)) from n'",
    "xz": f"xz -9 -c {LARGE_FILE}",
    "zstd": f"zstd -b1 -e5 {LARGE_FILE}",
    "openssl": "openssl speed -seconds 1 rsa2048 ecdsap256",
    "openssl cipher": "openssl speed -seconds 1 -evp chacha20-poly1305",
    "openssl hash": "openssl speed -seconds 1 sha512",
    "g++": f"{LARGE_FILE} -quiet -std=c++20 -O2 -D_GNU_SOURCE -imultiarch $(g++ -print-multiarch)"
           f" -I{workloads.ROOT}/include {workloads.ROOT}/lib/perfdata/reader.cpp -o /dev/null",
}
TARGET = 99.5


def run(bench: Bench) -> None:
    all_whole = all_agreed = 0
    for name, command in PROGRAMS.items():
        if bench.wants(name):
            stops, whole, agreed = gdb_oracle.compare(command)
            bench.figure(f"{name}: gdb has the root in {whole} of {stops}", 100 * agreed / max(whole, 1), "% agree")
            all_whole += whole
            all_agreed += agreed
    bench.figure(f"all {all_whole} stacks", 100 * all_agreed / max(all_whole, 1), "% agree", at_least=TARGET)
