"""Usage: servers.py BUILD [SECONDS]

The CPU time that nginx, Redis and PostgreSQL take for a request when they are preloaded, against a
copy that is not. Both copies run at once on one core, so that a change in the machine's speed falls
on both alike. Their clients and the collector have the other cores. Each server gets SECONDS.
"""
import contextlib
import glob
import json
import os
import pwd
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from common import Build, collector_beside, collector_cpu_ns, free_port, print_table, run

CORES = sorted(os.sched_getaffinity(0))
SERVER_CORES, OTHER_CORES = CORES[:1], CORES[1:] or CORES
USER = pwd.getpwnam("nobody").pw_uid if not os.geteuid() else None  # PostgreSQL refuses root


class Server(NamedTuple):
    name: str
    command: Callable[[Path, int], list[str]]  # it also prepares the folder
    load: str  # PORT stands for the port
    counted: str  # finds the number of requests in the load's output


def nginx(folder: Path, port: int, processes: str = "master_process off",
          log_format: str = "combined") -> list[str]:
    """It answers every path with a file of 1 KB. `log_format` may also be "pid"."""
    (folder / "page").write_text("x" * 1000)
    paths = "".join(f"{kind}_temp_path .;" for kind in
                    ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "conf").write_text(
        f"daemon off; {processes}; pid pid; error_log stderr; events {{}} http {{ {paths} "
        f"sendfile on; log_format pid $pid; access_log log {log_format}; "
        f"server {{ listen 127.0.0.1:{port} reuseport; root {folder}; try_files /page =404; }} }}")
    return ["/usr/sbin/nginx", "-p", str(folder), "-c", "conf", "-e", "stderr"]


def redis(folder: Path, port: int) -> list[str]:
    return ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]


def postgres(folder: Path, port: int) -> list[str]:
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    subprocess.run([programs / "initdb", "--no-sync", "-Ubench", "-Atrust", "data"], cwd=folder,
                   user=USER, check=True, stdout=subprocess.DEVNULL)
    return [str(programs / "postgres"), "-Ddata", f"-p{port}", "-h127.0.0.1", f"-k{folder}", "-F"]


PGBENCH = "pgbench -h127.0.0.1 -pPORT -Ubench postgres"
SERVERS = [
    Server("nginx", nginx, "wrk -t1 -c32 -d1 http://127.0.0.1:PORT/page", r"(\d+) requests in"),
    Server("Redis", redis, "redis-benchmark -p PORT -t set -n 50000", r"(\d+) requests completed"),
    Server("PostgreSQL", postgres, f"{PGBENCH} -nS -c4 -T1", r"processed: (\d+)"),
]


class Copy(NamedTuple):
    pid: int
    port: int

    def start(self, load: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(load.replace("PORT", str(self.port)).split(), text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def cpu_ns(self) -> float:
        """With that of the children that it has reaped, which comes in clock ticks."""
        own = sum(int(path.read_text().split()[0])
                  for path in Path(f"/proc/{self.pid}/task").glob("*/schedstat"))
        children = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")")[-1].split()[13:15]
        return own + sum(map(int, children)) * 1e9 / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def serving(build: Build, server: Server, is_traced: bool) -> Iterator[Copy]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.chown(folder, USER or -1, -1)
        port = free_port()
        env = {**build.preloaded(folder), "LD_PRELOAD": shutil.copy(build.library, folder)}
        with subprocess.Popen(server.command(folder, port), cwd=folder, user=USER,
                              env=env if is_traced else None, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: os.sched_setaffinity(0, SERVER_CORES)) as process:
            try:
                time.sleep(0.5)
                copy = Copy(process.pid, port)
                if server.command is postgres:
                    copy.start(f"{PGBENCH} -i").communicate()
                collector = collector_beside(process.pid)
                for task in os.listdir(f"/proc/{collector}/task") if collector else ():
                    os.sched_setaffinity(int(task), OTHER_CORES)
                yield copy
            finally:
                process.send_signal(signal.SIGINT)


def compare(server: Server, plain: Copy, traced: Copy) -> tuple[float, float, float]:
    """The ns for a request: untraced, traced, and the collector's."""
    before = plain.cpu_ns(), traced.cpu_ns(), collector_cpu_ns(traced.pid)
    loads = [copy.start(server.load) for copy in (plain, traced)]
    counts = [int(re.findall(server.counted, load.communicate()[0])[0]) for load in loads]
    time.sleep(0.05)
    return ((plain.cpu_ns() - before[0]) / counts[0], (traced.cpu_ns() - before[1]) / counts[1],
            (collector_cpu_ns(traced.pid) - before[2]) / counts[1])


def measure(build: Build, server: Server, seconds: float) -> list[str]:
    deadline = time.monotonic() + seconds
    turns: list[tuple[float, float, float]] = []
    while time.monotonic() < deadline:
        with serving(build, server, False) as plain, serving(build, server, True) as traced:
            turns += [compare(server, plain, traced) for _ in range(3)]
            totals = run([build.evtap, "totals", "--json", "--children", traced.pid])
            if json.loads(totals)["lost_events"]:
                sys.exit("servers.py: events were lost, so the costs would mean nothing")
    low, median, high = statistics.quantiles(ours / plain - 1 for plain, ours, _ in turns)
    plain_ns, _, collector_ns = (statistics.median(column) for column in zip(*turns))
    return [server.name, f"{plain_ns / 1000:.1f} us", f"{median:+.1%}",
            f"{low:+.1%} to {high:+.1%} of {len(turns)}", f"{collector_ns:.0f} ns"]


if __name__ == "__main__":
    os.sched_setaffinity(0, OTHER_CORES)
    each_s = float(sys.argv[2]) if len(sys.argv) > 2 else 20
    print_table(["CPU time for a request", "Untraced", "Preloaded (target: +2%)", "Middle half",
                 "The collector"], [measure(Build(sys.argv[1]), one, each_s) for one in SERVERS])
