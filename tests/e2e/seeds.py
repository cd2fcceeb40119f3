"""Usage: seeds.py TARGET FOLDER      Writes the inputs from which a fuzz target starts."""
import gzip
import json
import lzma
import random
import struct
import subprocess
import sys
from pathlib import Path

from elf_files import elf, in_a_row
from profiles import TREE, ProfilerLog, json_profile, ticked
from simulation import Simulation
from synthetic import GLOBAL, VARIABLE, Log

WAYS = 21  # An input's first byte picks a command line or a drawing, of which there are fewer.

HP = ('JOB "shop 5 +RTS -hy"\nDATE "Fri Jan  1 07:28 2027"\nSAMPLE_UNIT "seconds"\n'
      'VALUE_UNIT "bytes"\nMARK 0.1\n' + "".join(
          f"BEGIN_SAMPLE {n / 4}\nMap\t{100 * n}\n(12)main/λ\t8\nEND_SAMPLE {n / 4}\n"
          for n in range(6)))

NINJA = "".join(f"{n}\t{n * 3 + 9}\t{10**18 + n * 10**6}\tsrc/a{n % 4}.o\t{n // 2:x}\n"
                for n in range(8))

SCRIPTS = [
    'GC section "A \\"b\\" \\955\\x41\\SOH\\  \\" all user by total sum user as "all" uncovered',
    '{- a {- b -} -} "a" #1 as "x" -- c\n1 all [label "a", thread "-^I.*"] except runtime by start',
    'all thread "(a|b)+" except [1, "b"] by name sum [GC, [thread]]',
]

SYMBOLS = ["main", "Main_zdwgo1_info", "Main_f1_info", "Main_f_info", "_Main_sat_s1_entry",
           "_Main_z3bbU_r2_entry", "a_B_zdfEqZ3Tzuzdczeze_info", "a_B_T_con_info", "stg_gc_fun"]

SETTINGS = ["off", "on", "1.5ms", "100", "8MB", "USR1", "RTMIN+2", "unix:s", "tcp:[::1]:80",
            "request>250ms, GC>50ms, live>2GB", "EVTAP_EVERY=1s", "trigger=a b>1us"]


def logs():
    made = Simulation(1, steps=60, native=True, losses=True).log
    other = Log().label(1, 1, "main").run(2, 1).span(3, 9, "a").gc(10, 20)
    other.event(21, 30, b"\0\0\0\0shop\0-x\0", GLOBAL).event(22, 53).event(23, 51, bytes(11) + b"d")
    other.event(24, 169, bytes(8) + b"a\0b\0c\0d\0e\0f\0", GLOBAL)
    runs = (Path(__file__).parents[1] / "recordings" / "version-2-c.eventlog").read_bytes()
    return [runs, made.bytes(per_block=9), other.bytes() + other.bytes()[:-9]]


def sampled_logs():
    yield ticked().bytes()
    for old in (False, True):
        log = ProfilerLog(old).run(1, 1).say(2, "START a")
        for time in range(3, 7):
            log.sample(time, 1, [log.table("main"), log.note("λ"), log.note("b", "B.hs", time)], 2)
        yield log.bytes()


def recipes():
    """Steps of every kind with tame fields, and then anything. See tests/fuzz/recipe.c."""
    for seed, wild in enumerate((0.03, 0.1, 0.1, 0.2, 0.5)):
        chance = random.Random(seed)
        yield bytes(chance.randrange(128) + 128 * (chance.random() < wild) for _ in range(700))


def ghc_hosts():
    """Mostly events, flushes and polls, and then any step. See tests/fuzz/ghc_host.c."""
    for seed, wild in enumerate((0, 0.01, 0.03, 0.1, 0.3) * 4):
        chance = random.Random(seed)
        yield bytes(2) + bytes(chance.randrange(256) if chance.random() < wild
                               else 8 * chance.randrange(24) + chance.choice((0, 0, 0, 1, 2))
                               for _ in range(600))


def traces():
    events = [{"ph": "M", "name": "thread_name", "args": {"name": "main"}},
              {"ph": "X", "name": "a", "cat": "c", "ts": 1.5, "dur": 9, "args": {"detail": "é"}},
              {"ph": "C", "name": "n", "ts": 2, "args": {"x": 1, "y": -2.5e3}},
              *({"ph": phase, "name": "b", "ts": 3 + n, "id": "0x1", "s": "t"}
                for n, phase in enumerate("BbniIeEsf"))]
    events = [{"pid": 1, "tid": 2, **event} for event in events]
    whole = {"traceEvents": events, "displayTimeUnit": "ns", "beginningOfTime": 10**15}
    return [json.dumps(whole).encode(), json.dumps(events)[:-1].encode()]


def compressed():
    for plain in (logs()[2], traces()[0], HP.encode()):
        yield gzip.compress(plain[:99]) + gzip.compress(plain[99:])
        yield lzma.compress(plain, preset=0)
        yield subprocess.run(["zstd", "--no-check"], input=plain, capture_output=True,
                             check=True).stdout


def dialects():
    """Attributes as text, GHC's phases, and the `opentelemetry` package's two formats."""
    said = ["START a", "@n=12", '@id="1"', "@error=late", "#queue=3", "STOP a",
            "GHC:started: Parser [A.B]", "GHC:allocs:-4", "GHC:finished: Parser [A.B]",
            "ot2 begin span 1 a", "ot2 set tag 1 k v", "ot2 add event 1 k v",
            "ot2 set traceid 1 00000000000000ff", "ot2 set spanid 1 00000000000000fe",
            "ot2 begin span 2 b", "ot2 set parent 2 00000000000000ff 00000000000000fe",
            "ot2 end span 2", "ot2 end span 1"]
    texts, binary = (Log({181: VARIABLE}).create(0, 1).run(0, 1) for _ in range(2))
    for time, text in enumerate(said):
        texts.say(time + 1, text)
    for time, kind in enumerate((1, *range(3, 10), 2)):
        binary.event(time + 1, 181, b"OT\3" + struct.pack("<Bq", kind, 1) + b"key\0" + b"v" * 13)
    return [texts.bytes(), binary.bytes()]


def saved_totals():
    return [path.read_bytes() for path in Path(__file__).parent.glob("../recordings/*.json")]


def requests():
    words = b"every=10ms\0window=a\0trigger=a>1ms\0tracing=off\0flight=1MB\0bucket=1ms\0"
    asked = [struct.pack("=QQ", kind, argument) for kind in range(5) for argument in (0, 2)]
    settings = struct.pack("=QQ", 5, len(words)) + words
    return [*asked, settings + asked[1], asked[0] + asked[8] + settings]


def replies():
    for shape in range(8):
        yield bytes([shape]) + random.Random(shape).randbytes(8 * (shape > 1))
        yield bytes([shape, shape, 0x80, shape, 0xE0])


def postgres(*messages):
    return b"".join(text[:1] + struct.pack(">I", len(text) + 3) + text[1:] for text in messages)


def traffic():
    """Conversations, from either end, whole and in pieces. See tests/fuzz/traffic.c."""
    empty = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
    chunked = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n"
    conversations = [
        [b"GET /a/1.js?b HTTP/1.1\r\nHost: h\r\ntraceparent: 00-" + b"a1" * 16 + b"-0\r\n\r\n",
         empty, b"HEAD http://h/a HTTP/1.1\r\n\r\nCONNECT h:1 HTTP/1.1\r\n\r\n", empty * 2],
        [b"PUT /" + b"a/" * 130 + b" HTTP/1.1\r\nExpect: 100-continue\r\n" + chunked,
         b"HTTP/1.1 100\r\n\r\nHTTP/1.1 404\r\n" + chunked,
         b"GET / HTTP/1.0\r\nContent-Length: 1\r\n\r\nx", b"HTTP/1.1 101\r\n\r\n",
         b"PRI * HTTP/2.0\r\n"],
        [struct.pack(">II", 8, 80877103), b"N", struct.pack(">IIx", 9, 3 << 16), postgres(b"ZI"),
         postgres(b"Qselect 'a', $x$b$x$, 1e3 /* c */ in (1, 2) -- d\0"),
         postgres(b"CSELECT 1\0", b"ZI"),
         postgres(b"Ps\0values ($1), (E'\\'')\0\0\0", b"Bp\0s\0", b"Ep\0\0\0\0\0", b"S"),
         postgres(b"1", b"2", b"ESERROR\0\0", b"ZI")],
        [b"*2\r\n$3\r\nget\r\n$1\r\nk\r\nPING\r\n",
         b"%1\r\n$-1\r\n:1\r\n-ERR unknown command\r\n",
         b"*1\r\n$9\r\nsubscribe\r\n", b">1\r\n+a\r\n"],
        [b"\x16\x03\x01", b"\x16\x03\x03"],
    ]
    for conversation in conversations:
        for asks, size in ((0, 255), (1, 255), (0, 7), (1, 20)):
            yield bytes([0, 12 + asks]) + b"".join(
                bytes([(turn + asks) % 2, len(said[at:at + size])]) + said[at:at + size]
                for turn, said in enumerate(conversation) for at in range(0, len(said), size))


def notes():
    """Notes of any type, with the texts of some. See tests/fuzz/traffic.c."""
    texts = [b"", b"GET /a/1.js", b"HGETALL", b"s\0select 'a' in (1, 2), $$b$$ /* c */\0",
             b"p\0s\0", bytes(8) + b"sh\0-c\0git -C a log\0"]
    for seed in range(20):
        chance = random.Random(seed)
        yield b"".join(bytes([chance.randrange(19), chance.randrange(128),
                              *(chance.randrange(4) for _ in range(6)), len(text)]) + text
                       for text in chance.choices(texts, k=60))


def each_way(inputs, ways=WAYS):
    return [bytes([way]) + data for data in inputs for way in range(ways)]


SEEDS = {
    "eventlog": lambda: each_way(logs()),
    "events": lambda: each_way(recipes()),
    "stream": lambda: each_way(logs(), 7),
    "live": lambda: [bytes([way]) + data for data in recipes() for way in range(0xE0, 0xE7)],
    "ghc_host": ghc_hosts,
    "hp": lambda: each_way([HP.encode()], 5),
    "pj": lambda: each_way([json_profile(TREE).encode()], 7),
    "samples": lambda: each_way(sampled_logs(), 7),
    "chrome": lambda: each_way(traces()),
    "ninja": lambda: each_way([f"# ninja log v{n}\n{NINJA}".encode() for n in (5, 7)]),
    "compressed": lambda: each_way(compressed(), 3),
    "dialects": lambda: each_way(dialects()),
    "protobuf": lambda: [b"\x0a\x07\x08\x03\x12\x03why", b"\x15abcd\x19abcdefgh\x08\x80\x01"],
    "totals": lambda: each_way(saved_totals(), 3),
    "script": lambda: each_way([script.encode() for script in SCRIPTS], 1),
    "rings": lambda: [random.Random(seed).randbytes(50 * seed) for seed in range(1, 40)],
    "traffic": traffic,
    "notes": notes,
    "symbols": lambda: [elf(in_a_row(SYMBOLS), stripped=way) for way in (False, True)],
    "settings": lambda: [text.encode() for text in SETTINGS],
    "requests": requests,
    "replies": lambda: each_way(replies(), 7),
}


def write(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(SEEDS[target]()):
        (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
