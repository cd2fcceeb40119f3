"""Counts the instructions that decoding and analysing one event takes, with callgrind.

Usage: instructions.py BUILD

It fails if a count is over 10% above its budget. The budgets hold for one compiler; lower one when
its count falls.
"""
import json
import platform
import re
import sys
import tempfile
from pathlib import Path

from common import Build, print_table, run
from logs import Log, make_log

# For each kind of log, the command that writes it, given a number of rounds.
PROGRAMS = {
    "pool": "pool {}",
    "plain": "workload {} 8 plain",
    "subscripts": "workload {} 8 subscripts",
}
BUDGETS = {
    ("pool", "totals"): 300,
    ("pool", "report --totals"): 401,
    ("plain", "totals"): 267,
    ("plain", "report --totals"): 269,
    ("subscripts", "totals"): 278,
}
SLACK = 1.1


def count(build: Build, command: str, log: Path) -> tuple[int, int]:
    """Instructions and events."""
    with tempfile.TemporaryDirectory() as folder:
        run(["env", "-C", folder, "valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=out",
             build.evtap, *command.split(), log])
        instructions = re.findall(r"^totals: (\d+)", Path(folder, "out").read_text(), re.M)[0]
    return int(instructions), json.loads(run([build.evtap, "totals", "--json", log]))["events"]


def per_event(build: Build, style: str, command: str) -> float:
    """The difference between a short and a long log leaves out what is done once."""
    logs = (Log(f"{style}-{rounds}", PROGRAMS[style].format(rounds), 1, ())
            for rounds in (10000, 60000))
    short, long = (count(build, command, make_log(build, log)) for log in logs)
    return (long[0] - short[0]) / (long[1] - short[1])


def main() -> int:
    build = Build(sys.argv[1])
    made_by = run(["readelf", "--string-dump=.comment", build.evtap])
    is_ours = "clang" not in made_by and re.search(r"GCC: \(.*\) 12\.", made_by)
    counts = {case: per_event(build, *case) for case in BUDGETS}
    print_table(["Log", "Command", "Instructions an event", "Budget"],
                [[style, f"`{command}`", f"{counts[style, command]:.0f}", str(budget)]
                 for (style, command), budget in BUDGETS.items()])
    if not is_ours or platform.machine() != "x86_64":
        print("The budgets are for gcc 12 on x86-64, and do not apply to this build.")
        return 0
    return any(counts[case] > SLACK * budget for case, budget in BUDGETS.items())


if __name__ == "__main__":
    sys.exit(main())
