"""The seccomp filter of a hardened systemd unit, made from systemd's own lists of system calls."""
import ctypes
import errno
import mmap
import socket

from harness import need, run

KILL_PROCESS, ALLOW, FAIL_WITH = 0x80000000, 0x7FFF0000, 0x00050000
EQUAL, MASKED_EQUAL = 4, 7

# Docker's default profile refuses these too.
DOCKER_REFUSES = {"unshare", "setns", "kcmp", "userfaultfd", "get_mempolicy", "pidfd_getfd",
                  "add_key", "keyctl", "request_key", "io_uring_setup", "personality"}


class Comparison(ctypes.Structure):
    _fields_ = [("argument", ctypes.c_uint), ("operator", ctypes.c_int),
                ("first", ctypes.c_uint64), ("second", ctypes.c_uint64)]


def calls_in(group):
    words = run([need("systemd-analyze"), "syscall-filter", group]).stdout.splitlines()[1:]
    names = {word.strip() for word in words if word.strip() and "#" not in word}
    return {call for name in names for call in (calls_in(name) if name[0] == "@" else [name])}


def hardened(*also):
    """A function that confines its process as these do, but kills it for anything they forbid:

    SystemCallFilter=@system-service, then ~@ipc @privileged @resources, then pipe pipe2, which
    GHC's runtime needs, and `also`; MemoryDenyWriteExecute=yes; RestrictAddressFamilies=AF_UNIX.
    """
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ctypes.c_uint32(KILL_PROCESS)))

    def add(action, call, *comparisons):
        number = seccomp.seccomp_syscall_resolve_name(call.encode())
        if number >= 0:
            assert not seccomp.seccomp_rule_add_array(
                rules, ctypes.c_uint32(action), number, len(comparisons),
                (Comparison * len(comparisons))(*comparisons))

    forbidden = calls_in("@ipc") | calls_in("@privileged") | calls_in("@resources")
    checked = {"mmap", "mprotect", "socket", "clone3"}
    for call in calls_in("@system-service") - forbidden - DOCKER_REFUSES - checked:
        add(ALLOW, call)
    for call in ("pipe", "pipe2", *also):
        add(ALLOW, call)
    add(FAIL_WITH | errno.ENOSYS, "clone3")  # as Docker does
    add(ALLOW, "socket", Comparison(0, EQUAL, socket.AF_UNIX))
    add(ALLOW, "mprotect", Comparison(2, MASKED_EQUAL, mmap.PROT_EXEC, 0))
    for permission in (mmap.PROT_EXEC, mmap.PROT_WRITE):
        add(ALLOW, "mmap", Comparison(2, MASKED_EQUAL, permission, 0))

    def confine():
        assert not seccomp.seccomp_load(rules)

    return confine
