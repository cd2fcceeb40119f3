"""A Python host. It first calls the library late, from a thread, through ctypes."""
import ctypes
import multiprocessing
import os
import subprocess
import sys
import threading

trace = getattr(ctypes.CDLL(None), "evtap_trace", len)


def work() -> None:
    for _ in range(100):
        trace(b"START work")
        trace(b"STOP work")
    print("worked", flush=True)


for kind in (threading.Thread, multiprocessing.Process):
    worker = kind(target=work)
    worker.start()
    worker.join()
print(sorted(os.listdir("/proc/self/fd")))
sys.exit(subprocess.call(["sh", "-c", "exit 7"]))
