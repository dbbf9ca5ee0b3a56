import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.errors import InputError
from bayesift.mail.addresses import addresses
from bayesift.mail.message import as_message


def extract(head):
    return Message.parse(head.encode() + b"\n\nhello").extract


@pytest.mark.parametrize(
    ("sender", "address"),
    [
        ("Li@Example.org", "li@example.org"),
        ("Li\n <li@example.org> (at home)", "li@example.org"),
        ("li@example.org (boss@corp.example (really))", "li@example.org"),
        ('"Boss <boss@corp.example>" <li@example.org>', "li@example.org"),
        ('"a\\" <boss@corp.example>, "<li@example.org>', "li@example.org"),
        ("boss@corp.example <li@example.org>", "li@example.org"),
        ("Li, Ming <li@example.org>", "li@example.org"),
        ("=?utf-8?q?=3Cboss=40corp.example=3E?= <li@example.org>", "li@example.org"),
        ("=?utf-8?q?boss@corp.example?=", ""),
        ("=?utf-8?q?<boss@corp.example>?=", ""),
        ('"boss@corp.example"', ""),
        ('"x"boss@corp.example', ""),
        ("boss@corp.example <>", ""),
        ("boss@corp.example <li>", ""),
        ("<boss@corp.example> <li@example.org>", ""),
        ("boss@corp.example li@example.org", ""),
        ("boss@corp.example, li@example.org", ""),
        ("boss@corp.example\nFrom: li@example.org", ""),
    ],
)
def test_the_address_is_the_real_one_or_none(sender, address):
    assert extract(f"From: {sender}").field("address") == address


def test_lists_and_groups_give_each_address():
    found = addresses('"Li, M" <a@x.example>, team: b@x.example, C@x.example;, nobody')
    assert found == ["a@x.example", "b@x.example", "c@x.example"]


@given(st.text('a@.<>()"\\,;: ', max_size=20))
def test_an_address_is_always_a_plain_piece_of_its_header(value):
    for address in addresses(value):
        assert address in value
        assert address.count("@") == 1
        assert not set(address) & set('<>()"\\,;: ')


def test_long_routes_crowd_out_nothing_about_the_sender():
    signatures = "".join(f"\n dkim=pass (a; b) header.d=d{n}.example;" for n in range(200))
    found = extract(
        f"Received: from {'a' * 500}\n" * 30
        + "Authentication-Results: mx.example; spf=pass\n"
        + f"Authentication-Results: mx.example;{signatures} dmarc=fail header.from=x.example\n"
        + f"References: {''.join(f'<{n}@x>' for n in range(5000))}\n"
        + "In-Reply-To: <9@x>\nList-Id: <l.example>\nList-Post: <mailto:l@x>\nFrom: li@x.example"
    )
    first, second = (line for line in found.head.split("\n") if line.startswith("authentication"))
    assert first == "authentication-results:mx.example; spf=pass"
    assert "mx.example; dmarc=fail header.from=x.example; dkim=pass header.d=d0.example;" in second
    assert found.field("references") == "<0@x> <4996@x> <4997@x> <4998@x> <4999@x>"
    wanted = {"in-reply-to": "<9@x>", "list-id": "<l.example>", "list-post": "<mailto:l@x>"}
    assert {name: found.field(name) for name in wanted} == wanted


def test_results_after_a_line_that_ends_the_headers_for_a_server_do_not_count():
    found = extract("From: li@x.example\nstray\nAuthentication-Results: mx.example; dmarc=pass")
    assert "dmarc" not in found.head


@pytest.mark.parametrize("charset", ["iso-8859-1", "gb2312", "big5", "koi8-r", "utf-8"])
@pytest.mark.parametrize("name", ["陳偉", "W\N{CYRILLIC SMALL LETTER IE}i Chen", "José Li"])
def test_a_header_in_utf8_is_read_so_whatever_the_bodys_charset(name, charset):
    found = extract(f"From: {name} <a@x.example>\nContent-Type: text/plain; charset={charset}")
    assert found.field("from") == f"{name} <a@x.example>"


def test_reading_it_so_leaves_the_identity_as_it_was_released():
    raw = "From: 陳偉 <a@x.example>\nContent-Type: text/plain; charset=gb2312\n\nhi".encode()
    assert Message.parse(raw).identity.hex() == "f48f132c152ffc3fa2d4343cb878252c"


def test_a_gbk_name_that_is_valid_utf8_too_stays_gbk():
    raw = "From: 毛伟 <a@x.example>\nContent-Type: text/plain; charset=gbk\n\nhi".encode("gbk")
    assert raw.decode() and Message.parse(raw).extract.field("from") == "毛伟 <a@x.example>"


def test_any_header_can_be_had_as_written():
    message = Message.parse(b"X-A: =?utf-8?q?a?=\r\n b\r\nTo: c\r\nx-a : d\r\n\r\nX-A: body")
    assert message.header("x-a") == ["=?utf-8?q?a?= b", "d"]
    assert message.header("cc") == Message.from_text("Cc: a").header("cc") == []


def test_a_mapping_is_a_text_with_fields():
    item = {"text": "hi", "Posted by": "Li\nfrom:x", "tags": ["b", 1], "ip": None, "url": ""}
    message = as_message(item)
    assert (message.text, message.extract.head) == ("hi", ".posted_by:Li from:x\n.tags:1\n.tags:b")
    assert message.identity == as_message(dict(reversed(item.items()))).identity
    assert message.identity != as_message({**item, "ip": "::1"}).identity
    assert as_message({"text": "hi"}).identity == as_message("hi").identity


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"body": "hi"}, "key 'text'"),
        ({"text": b"hi"}, "has bytes"),
        ({"text": "hi", 3: "a"}, "name"),
        ({"text": "hi", "author": {"name": "Li"}}, "'author' holds dict"),
        ({"text": "hi", "tags": list(range(41))}, "40 further values"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_cause(item, cause):
    with pytest.raises(InputError, match=cause):
        as_message(item)
