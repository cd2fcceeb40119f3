"""Writes what other profilers do: GHC's ticks, its -pj files, and ghc-stack-profiler's messages."""
import json
import struct

from synthetic import GLOBAL, MS, VARIABLE, Log, as_bytes

MAIN, GC, SYSTEM, IDLE, TOP, PARSE, RENDER = range(1, 8)
CENTRES = {
    MAIN: ("MAIN", "MAIN", "<built-in>"), GC: ("GC", "GC", "<built-in>"),
    SYSTEM: ("SYSTEM", "SYSTEM", "<built-in>"), IDLE: ("IDLE", "IDLE", "<built-in>"),
    TOP: ("main", "Main", "Main.hs:(3,1)-(9,20)"), PARSE: ("parse", "Json", "src/Json.hs:12:1-30"),
    RENDER: ("render", "Report", "C:\\Report.hs:7:1"),
}

# Each is a cost centre, its own ticks and its children.
TREE = (MAIN, 1, [(GC, 20, []), (IDLE, 500, []), (SYSTEM, 4, []),
                  (TOP, 5, [(PARSE, 40, []), (RENDER, 0, [(PARSE, 30, [])])])])


class TickLog(Log):
    def __init__(self, tick_ns=MS, centres=CENTRES):
        super().__init__({161: VARIABLE, 167: VARIABLE, 168: 8, 961: VARIABLE, 962: VARIABLE})
        if tick_ns:
            self.event(0, 168, struct.pack(">Q", tick_ns), GLOBAL)
        for number, strings in centres.items():
            text = b"".join(as_bytes(string) + b"\0" for string in strings)
            self.event(0, 161, struct.pack(">I", number) + text + b"\0", GLOBAL)

    def ticks(self, numbers, stack, cap=0, interval=MS):
        """The stack starts with the outermost."""
        for number in numbers:
            self.event(number * interval + 1, 167, struct.pack(
                f">IQB{len(stack)}I", cap, number, len(stack), *reversed(stack)), GLOBAL)
        return self


def ticked():
    """60 ticks in span `a`, of which 20 are in `b` too; 30 in none; and 10 in a collection."""
    log = TickLog().run(0, 1).say(0, "START a").span(40 * MS, 60 * MS, "b").say(60 * MS, "STOP a")
    log.stop(90 * MS, 1).gc(90 * MS, 100 * MS).run(0, 2, cap=1).stop(0, 2, cap=1)
    log.ticks(range(40), [TOP, PARSE]).ticks(range(40, 60), [TOP, RENDER, PARSE])
    return log.ticks(range(60, 90), [TOP, RENDER]).ticks(range(90, 100), [GC])


def json_profile(tree, tick_us=1000):
    """`tree` may also be JSON already."""
    def node(number, ticks, children):
        return {"id": number, "entries": 1, "alloc": 0, "ticks": ticks,
                "children": [node(*child) for child in children]}

    head = json.dumps({
        "program": "shop", "arguments": ["./shop", "secret"], "rts_arguments": ["-pj"],
        "total_time": 0.6, "tick_interval": tick_us,
        "cost_centres": [{"id": number, "label": label, "module": module, "src_loc": place,
                          "is_caf": False} for number, (label, module, place) in CENTRES.items()]})
    return f'{head[:-1]}, "profile": {tree if isinstance(tree, str) else json.dumps(node(*tree))}}}'


class ProfilerLog(Log):
    """As ghc-stack-profiler 0.3 and 0.4 write it, or if `old`, 0.1 and 0.2."""

    def __init__(self, old=False):
        super().__init__({181: VARIABLE, 961: VARIABLE, 962: VARIABLE})
        self.old, self.last_id = old, 0

    def define(self, tag, payload):
        self.last_id += 1
        self.event(0, 181, struct.pack(">HQ", tag, self.last_id) + payload, GLOBAL)
        return self.last_id

    def string(self, text):
        return self.define(0xFFCC, struct.pack(">H", len(text)) + text.encode())

    def table(self, label, module="Main"):
        """The item for a frame that has an info table entry."""
        self.last_id += 1
        address = struct.pack(">Q", 0x400000 + 8 * self.last_id)
        strings = f"sat_info\0{30}\0\0{label}\0{module}\0{module}.hs:5:1-9\0".encode()
        self.event(0, 169, address + strings, GLOBAL)
        return b"\1" + address

    def note(self, text, file=None, line=0):
        """The item for an annotation."""
        name = self.string(text)
        if not file:
            return struct.pack(">BQ", 2, name)
        ids = [name, self.string(file)] if self.old else [self.string(file)]
        place = self.define(0xFFCD, struct.pack(f">II{len(ids)}Q", line, 1, *ids))
        return struct.pack(">BQ", 3, place) if self.old else struct.pack(">BQQ", 3, name, place)

    def sample(self, time, thread, items, per_part=100):
        """The items start with the outermost."""
        items = items[::-1] if self.old else items
        parts = [items[at:at + per_part] for at in range(0, len(items) or 1, per_part)]
        for number, part in enumerate(parts, 1):
            head = struct.pack(">HIIH", 0xFFCA if number == len(parts) else 0xFFCB, 0, thread,
                               len(part))
            self.event(time, 181, head + b"".join(part), GLOBAL)
        return self
