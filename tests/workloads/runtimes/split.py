"""Python with a known answer: split.py MODE SECONDS. It prints "ready" first. Tests find lines by their comments.

split     heavy, medium and light take 60%, 30% and 10% of the time under `one_round`
kinds     works in turn in a thread, a generator, a coroutine, a forked child, and a function that C calls back
fleeting  runs code that is compiled and freed again and again, under a name that says which file it is from
deep      works 1,500 calls deep
nap       sleeps under `rest`, and has a thread that waits for ever under `wait_for_ever`
"""
import asyncio
import os
import sys
import threading
import time
import warnings


def spin(turns):
    total = 0
    for turn in range(turns): total += turn % 7  # noqa: E701 spins
    return total


def heavy():
    for _ in range(6):
        spin(20000)  # calls spin


def medium():
    for _ in range(3):
        spin(20000)


def light():
    spin(20000)


def one_round():
    heavy()  # calls heavy
    medium()
    light()


def in_thread():
    spin(300000)


def in_generator():
    for _ in range(3):
        yield spin(100000)


async def in_coroutine():
    await asyncio.sleep(0)
    spin(300000)


async def awaiting():
    await in_coroutine()


def in_child():
    spin(300000)


def größe_λ(_):
    return spin(100000)


def kinds():
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    sum(in_generator())
    asyncio.run(awaiting())
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()
    sorted(range(3), key=größe_λ)


def fleeting():
    for name in "abc":
        text = f"def from_{name}(): work_{name}()\nfrom_{name}()"
        exec(compile(text, f"{name}.py", "exec"), {f"work_{name}": globals()[f"work_{name}"]})


def work_a():
    spin(20000)


def work_b():
    spin(20000)


def work_c():
    spin(20000)


def descend(depth=1500):
    return descend(depth - 1) if depth else spin(300000)


def rest():
    time.sleep(0.02)


def wait_for_ever(lock):
    lock.acquire()


def main(mode, seconds):
    sys.setrecursionlimit(2000)
    warnings.simplefilter("ignore")  # of a fork beside a thread
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=wait_for_ever, args=(lock,), daemon=True).start()
    time.sleep(0.01)
    print("ready", flush=True)
    work = {"split": one_round, "kinds": kinds, "fleeting": fleeting, "deep": descend, "nap": rest}[mode]
    clock = time.monotonic if mode == "nap" else time.process_time
    end = clock() + float(seconds)
    while clock() < end:
        work()


main(*sys.argv[1:])
