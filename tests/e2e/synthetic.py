"""Writes eventlogs whose every time is chosen, so that the right figures are known."""
import struct
from pathlib import Path

VARIABLE = 0xFFFF
GLOBAL = 0xFFFF
SIZES = {
    0: 4, 1: 4, 2: 10, 4: 6, 8: 6, 9: 0, 10: 0, 11: 0, 12: 0, 16: VARIABLE, 18: 14, 19: VARIABLE,
    29: VARIABLE, 30: VARIABLE, 31: VARIABLE, 34: 56, 43: 16, 44: VARIABLE, 45: 2, 49: 12, 50: 12,
    51: 12, 53: 58, 54: 0, 58: VARIABLE, 59: 0, 169: VARIABLE,
    901: VARIABLE, 902: VARIABLE, 903: 4, 904: 22, 910: 8, 911: 8, 912: 8, 913: 8, 914: 16,
    915: VARIABLE, 921: 45, 922: 13, 930: VARIABLE, 932: 20,
}
HEAP_OVERFLOW, YIELD, FINISHED, FOREIGN_CALL, MVAR, BLACK_HOLE, STM = 1, 3, 5, 6, 7, 8, 12
RING_FULL, BACKLOG, JOINED = 0, 1, 4
HEAP_SIZE, HEAP_LIVE = 50, 51
CARRIED_THREAD, CARRIED_SPAN = 907, 908
SPAN_BEGIN, SPAN_END, CACHE_HIT, MARK, COUNTER = range(910, 915)
SPAN_SKIPPED, RESIDENT = 919, 920
END = b"\xff\xff"
US, MS, S, MIB = 10**3, 10**6, 10**9, 1 << 20


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


class Log:
    """Events are kept for each capability, in the order in which they are added."""

    def __init__(self, sizes=None):
        self.sizes = {**SIZES, **(sizes or {})}
        self.buffers = {}

    def raw(self, time, data, cap=0):
        self.buffers.setdefault(cap, []).append((time, data))
        return self

    def event(self, time, kind, payload=b"", cap=0):
        size = self.sizes[kind]
        if size == VARIABLE:
            payload = struct.pack(">H", len(payload)) + payload
        else:
            payload = payload[:size].ljust(size, b"\0")
        return self.raw(time, struct.pack(">HQ", kind, time) + payload, cap)

    def cap_create(self, time, number=0):
        return self.event(time, 45, struct.pack(">H", number), GLOBAL)

    def create(self, time, thread, cap=0):
        return self.event(time, 0, struct.pack(">I", thread), cap)

    def run(self, time, thread, cap=0):
        return self.event(time, 1, struct.pack(">I", thread), cap)

    def stop(self, time, thread, status=YIELD, cap=0, detail=0):
        return self.event(time, 2, struct.pack(">IHI", thread, status, detail), cap)

    def wake(self, time, thread, cap=0, home=0):
        return self.event(time, 8, struct.pack(">IH", thread, home), cap)

    def label(self, time, thread, text, cap=0):
        return self.event(time, 44, struct.pack(">I", thread) + as_bytes(text), cap)

    def say(self, time, text, cap=0):
        return self.event(time, 19, as_bytes(text), cap)

    def span(self, start, end, name, cap=0):
        return self.say(start, b"START " + as_bytes(name), cap).say(
            end, b"STOP " + as_bytes(name), cap)

    def gc(self, start, end, cap=0):
        return self.event(start, 9, cap=cap).event(end, 10, cap=cap)

    def lost(self, time, cause, events=0, thread=0, cap=0):
        return self.event(time, 904, struct.pack(">HIQQ", cause, thread, events, 0), cap)

    def site(self, time, number, name, category=""):
        strings = f"{name}\0{category}\0main.c\0".encode()
        return self.event(time, 901, struct.pack(">II", number, 10 + number) + strings, GLOBAL)

    def native(self, time, kind, thread, site, extra=b""):
        return self.event(time, kind, struct.pack(">II", thread, site) + extra, GLOBAL)

    def header(self):
        entries = b"".join(b"etb\0" + struct.pack(">HHI", kind, size, 1) + b"?\0\0\0\0ete\0"
                           for kind, size in sorted(self.sizes.items()))
        return b"hdrbhetb" + entries + b"hetehdredatb"

    def blocks(self, per_block=1000):
        """In the order in which they would be flushed."""
        closed = []
        for cap, events in self.buffers.items():
            for at in range(0, len(events), per_block):
                times, parts = zip(*events[at:at + per_block])
                body = b"".join(parts)
                marker = struct.pack(">HQIQH", 18, min(times), 24 + len(body), max(times), cap)
                closed.append((max(times), marker + body))
        return [block for _, block in sorted(closed, key=lambda pair: pair[0])]

    def bytes(self, per_block=1000):
        return self.header() + b"".join(self.blocks(per_block)) + END

    def save(self, name="made.eventlog", per_block=1000):
        Path(name).write_bytes(self.bytes(per_block))
        return Path(name)
