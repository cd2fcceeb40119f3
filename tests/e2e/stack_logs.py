"""Writes eventlogs of chosen stack samples."""
import struct

from synthetic import GLOBAL, MS, VARIABLE, Log

STACK_SAMPLE, CODE_OBJECT, FUNCTION = 962, 960, 961
TICK = 10 * MS


class Samples(Log):
    """One Haskell thread. A function's name is text, or an address in a stripped program."""

    def __init__(self, build_id="aa"):
        super().__init__({STACK_SAMPLE: VARIABLE, CODE_OBJECT: VARIABLE, FUNCTION: VARIABLE})
        self.ids, self.now = {}, 10
        self.create(1, 1).run(2, 1)
        self.event(3, CODE_OBJECT, b"\0\1program\0%s\0" % build_id.encode(), GLOBAL)

    def id_of(self, name):
        if name not in self.ids:
            self.ids[name] = len(self.ids) + 1
            text, address = ("", name) if isinstance(name, int) else (name, 0)
            fields = struct.pack(">IHBIQ", self.ids[name], 1, 1, 7, address)
            self.event(self.now, FUNCTION, fields + text.encode() + b"\0M.hs\0", GLOBAL)
        return self.ids[name]

    def take(self, count, *stack, span=None, tick=TICK, pace=1):
        """The outermost function comes first. With `span`, they are one instance of it.

        Each tick of CPU time takes `pace` times as long.
        """
        frames = b"".join(struct.pack(">I", self.id_of(name)) for name in reversed(stack))
        start = self.now
        for _ in range(count):
            self.now += tick * pace
            self.event(self.now, STACK_SAMPLE, struct.pack(">IIQB", 9, 1, tick, 0) + frames, GLOBAL)
        if span:
            self.span(start + 1, self.now + 1, span)
        self.now += 2
        return self


def service():
    """Of 200 samples, `parse` has 128 and `parseHeader` 38. One request is slow."""
    log = Samples().take(100, "M.main", "M.report", "M.parse", span="request")
    for _ in range(14):
        log.take(2, "M.main", "M.login", "M.parse", span="request")
    return log.take(38, "M.main", "M.parseHeader", span="upload").take(34, "M.main")
