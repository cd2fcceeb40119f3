"""A random program run, with its figures worked out one nanosecond at a time."""
import random
from collections import Counter, defaultdict

from synthetic import (BACKLOG, FINISHED, FOREIGN_CALL, MARK, MVAR, RING_FULL, SPAN_BEGIN, SPAN_END,
                       YIELD, Log)

STATE_AFTER = {YIELD: "runnable", MVAR: "blocked", FOREIGN_CALL: "foreign"}


class Simulation:
    """The figures that it works out take no account of `native` events and of `losses`."""

    def __init__(self, seed, steps=3000, caps=3, native=False, losses=False):
        self.random = random.Random(seed)
        self.log = Log()
        self.running = dict.fromkeys(range(caps))
        self.in_gc = set()
        self.states = {}
        self.stacks = defaultdict(list)
        self.spans = defaultdict(Counter)
        self.lengths = defaultdict(list)
        self.thread_run = Counter()
        self.stopped = 0
        self.now = 1
        self.native_stacks = defaultdict(list)
        self.log.cap_create(self.now)
        for site in range(1, 4) if native else ():
            self.log.site(self.now, site, f"native {site}")
        for _ in range(steps):
            self.pass_time(self.random.choice((1, 2, 7, 40)))
            if losses and self.random.random() < 0.01:
                self.lose(self.random.randrange(caps))
            elif native and self.random.random() < 0.3:
                self.step_native(100 + self.random.randrange(3), self.random.randrange(1, 4))
            else:
                self.step(self.random.randrange(caps))
        self.log.say(self.now, "the end")

    def pass_time(self, length):
        for _ in range(length):
            self.now += 1
            self.stopped += bool(self.in_gc)
            self.thread_run.update(thread for thread in self.running.values() if thread)
            for name in {span[0] for stack in self.stacks.values() for span in stack}:
                self.spans[name]["active_ns"] += not self.in_gc
            for thread, stack in self.stacks.items():
                doing = {"running": "run_ns", "foreign": "foreign_ns", "blocked": "blocked_ns",
                         "runnable": "gc_ns" if self.in_gc else "runnable_ns"}[self.states[thread]]
                for span in stack:
                    self.spans[span[0]].update(("total_ns", doing))
                if stack:
                    self.spans[stack[-1][0]]["self_ns"] += 1

    def some_thread(self, *states):
        found = [thread for thread, state in self.states.items() if state in states]
        return self.random.choice(found) if found else None

    def lose(self, cap):
        cause, thread = self.random.choice(((BACKLOG, 0), (RING_FULL, 100)))
        self.log.lost(self.now, cause, self.random.randrange(1, 9), thread, cap)

    def step_native(self, thread, site):
        stack, luck = self.native_stacks[thread], self.random.random()
        if luck < 0.1:
            self.log.native(self.now, MARK, thread, site)
        elif luck < 0.55 and stack:
            self.log.native(self.now, SPAN_END, thread, stack.pop())
        elif len(stack) < 6:
            stack.append(site)
            self.log.native(self.now, SPAN_BEGIN, thread, site)

    def step(self, cap):
        luck = self.random.random()
        if cap in self.in_gc:
            self.in_gc.remove(cap)
            self.log.event(self.now, 10, cap=cap)
        elif self.running[cap]:
            self.step_thread(cap, self.running[cap], luck)
        elif luck < 0.15:
            self.in_gc.add(cap)
            self.log.event(self.now, 9, cap=cap)
        elif thread := self.some_thread("runnable", "foreign"):
            self.running[cap], self.states[thread] = thread, "running"
            self.log.run(self.now, thread, cap)
        else:
            thread = len(self.states) + 1
            self.states[thread] = "runnable"
            self.log.create(self.now, thread, cap)

    def step_thread(self, cap, thread, luck):
        stack = self.stacks[thread]
        if luck < 0.25 and len(stack) < 12:
            stack.append((self.random.choice("abcd"), self.random.randrange(3), self.now))
            self.log.say(self.now, "START {1} {0}".format(*stack[-1]), cap)
        elif luck < 0.5 and stack:
            key = self.random.choice(stack)[:2]
            span = [span for span in stack if span[:2] == key][-1]
            stack.remove(span)
            self.lengths[span[0]].append(self.now - span[2])
            self.log.say(self.now, "STOP {1} {0}".format(*span), cap)
        elif luck < 0.7 and (sleeper := self.some_thread("blocked")):
            self.states[sleeper] = "runnable"
            self.log.wake(self.now, sleeper, cap)
        else:
            status = self.random.choice([*STATE_AFTER] + [FINISHED] * (not stack))
            self.running[cap], self.states[thread] = None, STATE_AFTER.get(status, "finished")
            if status == FINISHED:
                del self.stacks[thread]
            self.log.stop(self.now, thread, status, cap)
