"""Who may use a traced process's socket, and what a client can cost it."""
import errno
import os
import socket
import struct
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import address_of, children, collector_of, evtap, run, totals, wait_for
from hosting import finish, needs_root, plain_build, resume, start_host, status_field, work_count

REQUEST = struct.Struct("=QQ")
REPLY = struct.Struct("=QQiIQ8x")
TOTALS, VIEW = REQUEST.pack(0, 0), REQUEST.pack(0, 2)
OWNER, STRANGER, NOBODY = 54321, 54322, 65534


def connect(address):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(30)
    client.connect(address)
    return client


def read_reply(client):
    """The error, whether it is the last reply, and the snapshot."""
    def read(size):
        data = b""
        while len(data) < size:
            data += (part := client.recv(size - len(data)))
            assert part
        return data

    *_, err, last, size = REPLY.unpack(read(REPLY.size))
    return -err, last, read(size)


@contextmanager
def acting_as(uid):
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def error_of(client):
    with suppress(BrokenPipeError):  # a refusal may come before the question
        client.send(TOTALS)
    return read_reply(client)[0]


def error_for(uid, address):
    with acting_as(uid), connect(address) as client:
        return error_of(client)


def test_an_answer_takes_in_every_event_before_the_question(spawn):
    host = start_host(spawn, *["spans", 10, "rest"] * 20)
    for count in range(10, 200, 10):
        assert work_count(host.pid) == count
        resume(host)


@needs_root
@pytest.mark.parametrize("step, owner, for_owner", [
    ("setuid", OWNER, 0), ("setuid", NOBODY, 0), ("seteuid", OWNER, errno.EACCES)])
def test_only_the_owner_and_root_are_answered(spawn, step, owner, for_owner):
    if owner == NOBODY and "4294967295" not in Path("/proc/self/uid_map").read_text():
        pytest.skip("in a user namespace, nobody may be anybody")
    host = start_host(spawn, "spans", 2, step, owner, "rest")
    address = address_of(host.pid)
    assert [error_for(uid, address) for uid in (owner, STRANGER)] == [for_owner, errno.EACCES]
    assert work_count(host.pid) == 2


@needs_root
@plain_build
def test_a_user_namespace_does_not_make_strangers_look_like_the_owner(spawn):
    if run(["unshare", "--user", "true"], status=None).returncode:
        pytest.skip("there are no user namespaces")
    host = start_host(spawn, "rest", before=["unshare", f"--map-user={NOBODY}"])
    assert error_for(STRANGER, address_of(host.pid)) == errno.EACCES


def test_a_squatter_cannot_pose_as_a_process(spawn):
    host = start_host(spawn, "spans", 6, "rest")
    untraced = spawn(["sleep", "60"])
    version = address_of(host.pid).split(".")[1]
    squatters = [socket.socket(socket.AF_UNIX) for _ in range(10)]
    for nonce, squatter in enumerate(squatters):
        squatter.bind(f"\0evtap.{version}.{(host.pid, untraced.pid)[nonce % 2]}.{nonce}")
        squatter.listen()
    assert work_count(host.pid) == 6
    assert "not traced" in evtap("totals", untraced.pid, status=1).stderr


@needs_root
@plain_build
def test_a_process_in_a_pid_namespace_is_found_by_its_outer_pid(spawn):
    if run(["unshare", "--pid", "--fork", "true"], status=None).returncode:
        pytest.skip("there are no pid namespaces")
    host = start_host(spawn, "spans", 8, "rest", before=["unshare", "--pid", "--fork"])
    assert host.resting == 1
    assert work_count(*children(host.pid)) == 8


@plain_build
def test_a_viewer_that_never_reads_costs_nothing_more(spawn):
    host = start_host(spawn, "names", 900, "spans", 1, "rest")
    viewer = connect(address_of(host.pid))
    work_count(host.pid)
    before_kb = int(status_field(collector_of(host.pid), "VmRSS"))
    viewer.send(VIEW * 5000)
    for _ in range(20):
        assert work_count(host.pid) == 1
    assert int(status_field(collector_of(host.pid), "VmRSS")) - before_kb < 8000
    assert finish(host) == ""


def test_clients_are_bounded_and_their_slots_come_back(spawn):
    host = start_host(spawn, "spans", 1, "rest")
    address = address_of(host.pid)
    clients = [connect(address) for _ in range(32)]
    assert read_reply(connect(address))[:2] == (errno.EBUSY, 1)
    for client, request in zip(clients, [VIEW, REQUEST.pack(1, 2**64 - 1), b"cut", b""] * 8):
        client.send(request)
        client.close()
    admitted = []
    while len(admitted) < 32:
        admitted.append(wait_for(lambda: error_of(client := connect(address)) == 0 and client))
    assert finish(host) == ""


def test_nonsense_is_refused(spawn):
    host = start_host(spawn, "rest")
    client = connect(address_of(host.pid))
    for request in (REQUEST.pack(0, 1 << 20), REQUEST.pack(7, 0), b"GET / HTTP/1.0\r\n"):
        client.send(request)
        assert read_reply(client) == (errno.EINVAL, 0, b"")


@pytest.mark.parametrize("request_bytes", [b"", REQUEST.pack(1, 10**15)])
def test_a_viewer_gets_the_final_figures(spawn, request_bytes):
    host = start_host(spawn, "rest", "spans", 1)
    viewer = connect(address_of(host.pid))
    viewer.send(request_bytes)
    evtap("totals", host.pid)  # by now the viewer has been heard
    finish(host)
    err, last, snapshot = read_reply(viewer)
    assert (err, last) == (0, 1) and b"work\0" in snapshot


def test_a_period_is_exactly_as_long_as_asked(spawn):
    host = start_host(spawn, "emitters", 1, "rest")
    figures = totals(host.pid, "--for", "150ms")
    assert figures["end_ns"] - figures["start_ns"] == 150_000_000
