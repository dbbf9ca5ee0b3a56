"""The three protocols, fed arbitrary bytes in arbitrary pieces."""

import asyncio
import logging
import re
import shutil
import struct
import zlib
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import (
    FROM_OUTSIDE,
    NEGOTIATION,
    SENDER,
    SPAM,
    content_packets,
    packet,
    spamd_request,
)
from starlette.responses import Response

from bayesift import Filter
from bayesift.frontends.daemon.connections import Connections
from bayesift.frontends.daemon.http import HttpConnection
from bayesift.frontends.daemon.metrics import Metrics
from bayesift.frontends.daemon.milter import MilterConnection
from bayesift.frontends.daemon.options import read_setup
from bayesift.frontends.daemon.service import Service
from bayesift.frontends.daemon.spamd import COMMANDS, SpamdConnection
from bayesift.frontends.headers import our_names, verdict_headers
from bayesift.mail.stamp import stamp


class Wire:
    """Stands in for a transport."""

    def __init__(self):
        self.sent = b""
        self.is_closed = self.has_ended = False

    def write(self, data):
        assert not self.has_ended
        self.sent += data

    def writelines(self, pieces):
        self.write(b"".join(pieces))

    def write_eof(self):
        self.has_ended = True

    def close(self):
        self.is_closed = True

    def abort(self):
        pytest.fail("only a fault or a limit aborts")

    def get_extra_info(self, name):
        return None

    def get_write_buffer_size(self):
        return 0


@pytest.fixture(scope="module")
def converse(trained, tmp_path_factory):
    """Returns what a connection answers to `stream`, cut at `cuts`."""
    faults = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = faults.append

    async def run(kind, stream, cuts):
        connections = Connections(service)
        connection, wire = kind(connections), Wire()
        connection.connection_made(wire)
        edges = sorted({0, len(stream), *(cut % (len(stream) + 1) for cut in cuts)})
        for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
            if not wire.is_closed:
                connection.data_received(stream[start:end])
        if not wire.is_closed:
            connection.eof_received()
        while connections.tasks:
            await asyncio.wait(connections.tasks)
        connection.connection_lost(None)
        assert (len(connections), connections.held, faults) == (0, 0, [])
        return wire.sent

    logging.getLogger("bayesift").addHandler(handler)
    store = shutil.copytree(trained, tmp_path_factory.mktemp("fuzz") / "store")
    with Filter(store) as spam_filter, asyncio.Runner() as runner:
        service = Service(lambda: spam_filter, read_setup(spam_filter.settings, {}), Metrics())
        yield lambda kind, stream, cuts=(): runner.run(run(kind, stream, cuts))
        service.close()
    logging.getLogger("bayesift").removeHandler(handler)


@st.composite
def damaged(draw, streams):
    stream = draw(streams)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, min(len(stream), 120)) | st.integers(0, len(stream)))
        stream = stream[:at] + draw(st.binary(max_size=4)) + stream[at + draw(st.integers(0, 4)) :]
    return stream


cuts = st.lists(st.integers(0, 2000), max_size=8) | st.just(range(2000))
_pieces = [b"\n", b"\r\n", b"\0", b" ", b":", b"From ", b"X-Spam-Flag", b"Subject: a", b"\xff"]
messages = st.just(SPAM) | st.lists(st.sampled_from(_pieces) | st.binary(max_size=6)).map(b"".join)
_fields = ["User: li", "User: <>", "Compress: zlib", "Set: local", "Content-length: 3", ":"]
spamd_streams = st.builds(
    lambda command, message, fields: spamd_request(command, message, *fields),
    st.sampled_from(COMMANDS),
    messages | messages.map(zlib.compress),
    st.lists(st.sampled_from(_fields) | st.text(max_size=12).map("User: {}".format), max_size=3),
)
_packets = st.builds(packet, st.sampled_from([bytes([x]) for x in b"ODCHMRTLNBEAUQK"]), messages)
milter_streams = st.lists(
    _packets | st.sampled_from([FROM_OUTSIDE, SENDER]) | messages.map(content_packets), max_size=8
).map(lambda packets: NEGOTIATION + b"".join(packets))


@given(damaged(spamd_streams) | st.binary(min_size=1), cuts)
def test_spamd_answers_anything_once_however_it_arrives(converse, stream, cuts):
    reply = converse(SpamdConnection, stream)
    assert converse(SpamdConnection, stream, cuts) == reply
    head, _, body = reply.partition(b"\r\n\r\n")
    assert head.isascii() and head.startswith(b"SPAMD/1.")
    if b" 0 EX_OK" not in head:
        assert head.count(b"\n") == 1 and not body
    elif b"Content-length" in head:
        assert b"\r\nContent-length: %d\r\n" % len(body) in head


@given(messages)
def test_process_is_the_filter_command(converse, trained, message):
    with Filter(trained) as spam_filter:
        expected = stamp(
            message, verdict_headers(spam_filter.check(message), True), our_names(True)
        )
    reply = converse(SpamdConnection, spamd_request("PROCESS", message))
    assert reply.partition(b"\r\n\r\n")[2] == expected


@given(damaged(milter_streams) | st.binary(), cuts)
def test_the_milter_never_refuses_mail_however_it_arrives(converse, stream, cuts):
    replies = converse(MilterConnection, stream)
    assert converse(MilterConnection, stream, cuts) == replies
    while replies:
        length, command = struct.unpack_from("!Ic", replies)
        assert command in b"Oachim" and len(replies) >= 4 + length
        replies = replies[4 + length :]


async def echo(scope, receive, send):
    await Response((await receive())["body"].hex())(scope, receive, send)


def http_request(body, headers):
    return b"POST / HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


_headers = st.sampled_from([b"", b"Connection: upgrade\r\nUpgrade: h2c\r\n"])


@given(st.lists(st.tuples(messages, _headers), max_size=4), cuts)
def test_http_carries_each_body_whole_however_it_arrives(converse, requests, cuts):
    stream = b"".join(http_request(*request) for request in requests)
    replies = converse(partial(HttpConnection, app=echo), stream, cuts)
    bodies = re.findall(rb"\r\n\r\n([0-9a-f]*)", replies)
    assert bodies == [body.hex().encode() for body, _ in requests]


@given(damaged(st.builds(http_request, messages, _headers)), cuts)
def test_http_answers_or_refuses_a_damaged_request(converse, stream, cuts):
    replies = converse(partial(HttpConnection, app=echo), stream, cuts)
    assert replies[:12] in (b"", b"HTTP/1.1 200", b"HTTP/1.1 400")
