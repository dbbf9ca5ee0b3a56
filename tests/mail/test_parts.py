import shutil
import subprocess

import pytest
from mail_files import HEAD, multi, part, read
from support import need

from bayesift import Message
from bayesift.mail.body import Body
from bayesift.mail.budget import Budget
from bayesift.mail.enclosed import enclosed_messages, unwrapped
from bayesift.mail.extract import PASSAGE_BREAK

PLAIN, HTML = part("text/plain", "plain"), part("text/html", "<p>page")
BROKEN = b"Content-Transfer-Encoding: quoted-printable\n\n" + "é".encode()
INVITATION = part(
    "text/calendar",
    "BEGIN:VEVENT\r\nUID:1\r\nSUMMARY;LANGUAGE=en:Re\r\n fund\r\n"
    'DESCRIPTION;ALTREP="cid:a":Call\\, now\\nplease\r\nEND:VEVENT\r\n',
)


@pytest.mark.parametrize(
    ("alternatives", "words"),
    [
        ((PLAIN, HTML), "page"),
        ((HTML, PLAIN), "page"),
        ((HTML, part("text/plain", "")), "page"),
        ((part("text/plain", "decoy"), PLAIN), "plain"),
        ((part("text/html", "decoy"), HTML), "page"),
        ((HTML, part("text/x-amp-html", "decoy"), part("application/x-a", "decoy")), "page"),
        ((PLAIN, multi("related", HTML, part("image/png", b"1"))), "page"),
        ((multi("mixed", HTML, HTML), multi("alternative", HTML, PLAIN)), "page"),
        ((PLAIN, HTML, INVITATION), "page Refund Call, now please"),
        ((PLAIN, part("text/html", "<p> ")), "plain"),
    ],
)
def test_the_last_of_the_richest_alternatives_counts_also_in_damaged_mail(alternatives, words):
    entity = multi("alternative", *alternatives) + b"a list's footer, which nobody sees"
    assert read(entity).text.split() == words.split()
    if "<p> " not in entity.decode():
        assert read(multi("mixed", entity, BROKEN)).text.split() == [*words.split(), "é"]


@pytest.mark.parametrize("kind", ["text/enriched", "text/plain"])
def test_an_alternative_that_only_some_programs_show_can_only_count_against_it(kind):
    extract = read(multi("alternative", HTML, part(kind, "pay now"))).extract
    assert (extract.text.strip(), extract.hidden.strip()) == ("page", "pay now")


def test_an_empty_alternative_leaves_hidden_text_hidden():
    page = part("text/html", "<p>pay now<p hidden>minutes")
    extract = read(multi("alternative", page, part("text/plain", ""))).extract
    assert (extract.text.strip(), extract.hidden.strip()) == ("pay now", "minutes")


@pytest.mark.parametrize("name", ["base64 ", "BASE64;", "(a) base64", '"base64"', "\n base64"])
@pytest.mark.parametrize("content", ["cGF5IG5vdyEh", "cGF5\nIG5v\ndyEh"])
def test_short_base64_is_decoded_however_it_is_named(name, content):
    entity = f"Content-Transfer-Encoding: {name}\n\n{content}\n".encode()
    assert read(entity).text == read(multi("mixed", entity)).text == "pay now!!"


@pytest.mark.parametrize(
    ("kind", "before", "codec"),
    [
        ("text/plain; name=charset.txt; charset=koi8-r", "", "koi8-r"),
        ("text/plain; charset*=us-ascii'en'koi8-r", "", "koi8-r"),
        ("text/plain; charset=utf16", "", "utf-16-be"),
        ("text/plain; charset=unicode-1-1-utf-7", "", "utf-7"),
        ("text/html", "<!-- <meta charset=gbk> --><meta charset=koi8-r>", "koi8-r"),
    ],
)
def test_the_charset_is_found(kind, before, codec):
    assert read(part(kind, f"{before}да, ok".encode(codec))).text == "да, ok"


def test_the_domains_of_links_and_pictures_are_gathered():
    def domains(entity):
        body = Body(unwrapped(HEAD + entity, Budget())[2], entity, Budget())
        return body.link_domains, body.picture_domains

    written = part("text/plain", "see https://www.shop.example/a.")
    page = part("text/html", '<a href="http://a.bank.example"><img src="http://b.cdn.example/a">')
    assert domains(PLAIN) == (set(), set())
    assert domains(multi("mixed", written, page)) == (
        {"shop.example", "bank.example"},
        {"cdn.example"},
    )
    assert not read(written).extract.field("link")


def test_a_stray_line_before_few_headers_is_passed_over():
    assert Message.parse(b"stray line\nSubject: a\n" + part("text/plain", b"pay")).text == "pay"


def test_a_decoy_beside_a_picture_can_only_count_against_it():
    extract = read(multi("alternative", PLAIN, part("text/html", "<img src=a>"))).extract
    assert (extract.text.strip(), extract.hidden) == ("", "plain")
    assert extract.field("unreadable") == "picture"


@pytest.mark.parametrize(
    "attached",
    [
        part("text/html", b"<p>sign in", "a.html"),
        part("application/octet-stream", b"<p>sign in", "A.HTM"),
        part("image/svg+xml", b'<svg><desc>no</desc><text fill="red">sign in</text></svg>', "a"),
        part("application/octet-stream", b"Subject: sign\n\nin", "a.eml"),
        part("message/rfc822", "Subject: sign\nContent-Type: text/html\n\n<p>in"),
        part("message/global", b"Subject: sign\n\nin"),
        part("application/xhtml+xml", b"<html><title/><script src='a'/><body>sign in"),
    ],
)
def test_an_attached_page_or_message_is_a_passage(attached):
    passages = read(multi("mixed", PLAIN, attached)).text.split(PASSAGE_BREAK)
    assert [passage.split() for passage in passages] == [["plain"], ["sign", "in"]]


@pytest.mark.parametrize(
    "pieces",
    [
        "filename*0*=utf-8''%E8%B4%A6%E5;\n filename*1*=%8D%95.pdf",
        "filename*1*=%CB%B5%A5; filename*0*=gb2312'zh'%D5; filename*2=\".pdf\"",
        "filename*=UTF-8''%E8%B4%A6%E5%8D%95.pdf",
    ],
)
def test_the_pieces_of_a_file_name_are_joined_first(pieces):
    attached = f"Content-Type: application/pdf\nContent-Disposition: attachment; {pieces}\n\n1"
    assert read(multi("mixed", PLAIN, attached.encode())).extract.field("attachment") == "账单.pdf"


@pytest.mark.parametrize(
    ("entity", "kind"),
    [
        (PLAIN, ""),
        (b"\n", ""),
        (multi("mixed", PLAIN, part("application/pdf", b"1")), ""),
        (multi("mixed", part("text/plain", ""), part("application/pdf", b"1")), "application/pdf"),
        (part("application/ms-tnef", b"damaged"), "application/ms-tnef"),
        (part("text/calendar", "damaged"), "text/calendar"),
        (multi("encrypted", part("application/pgp-encrypted", "Version: 1")), "encrypted"),
        (part("text/plain", "-----BEGIN PGP MESSAGE-----\n\nAAAA"), "encrypted"),
        (multi("mixed", part("application/pkcs7-mime", b"0\x80"), PLAIN), "encrypted"),
    ],
)
def test_a_body_that_cannot_be_read_is_noted(entity, kind):
    assert read(entity).extract.field("unreadable") == kind


def test_opaque_signatures_of_openssl_are_opened(tmp_path):
    need(shutil.which("openssl"), "openssl")

    def openssl(arguments, given=b""):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, input=given, cwd=tmp_path, capture_output=True, check=True)

    openssl("req -x509 -newkey rsa:1024 -nodes -subj /CN=a -keyout key -out cert")
    entity = multi("alternative", PLAIN, part("text/html", "<p>pay now\n" * 2000 + "last"))
    for options in ("", "-stream"):
        signed = openssl(f"cms -sign -nodetach -signer cert -inkey key {options}", entity).stdout
        assert read(signed).text == "pay now\n" * 1999 + "pay now last"
        assert read(signed[: len(signed) // 2]).text.startswith("pay now")
    encrypted = read(openssl("cms -encrypt cert", entity).stdout)
    assert (encrypted.text, encrypted.extract.field("unreadable")) == ("", "encrypted")


ORIGINAL = HEAD + multi("alternative", PLAIN, HTML)
REPORT = "Spam detection software has found this.\n 3.5 BAYES_99   BODY: Bayes says so\n"


def wrapped(report=REPORT, head=HEAD, original=ORIGINAL, kind="message/rfc822", more=()):
    inner = part(f"{kind}; x-spam-type=original", original.decode())
    return head + multi("mixed", part("text/plain", report), inner, *more)


@pytest.mark.parametrize(
    "raw",
    [
        wrapped(),
        wrapped().replace(b"\n", b"\r\n"),
        wrapped(kind="text/plain"),
        wrapped(report=REPORT + f" 0.1 RULE_A   Says so\n{' ' * 28}and more\n" * 100),
        wrapped(head=HEAD.replace(b"offer", b"*WARNING 7.1* offer")),
        wrapped(original=wrapped()),
    ],
)
def test_a_filters_report_is_read_as_its_original(raw):
    message, original = Message.parse(raw), Message.parse(ORIGINAL)
    assert message.identity == original.identity
    assert (message.extract.head, message.text) == (original.extract.head, original.text)
    assert "Spam detection" in message.extract.hidden
    assert enclosed_messages(raw) == []


def test_the_report_of_spamassassin_itself_is_read_as_its_original():
    need(shutil.which("spamassassin"), "Debian's spamassassin")
    options = ["required_score -100", "use_bayes 0", "rewrite_header Subject [SPAM _SCORE_]"]
    command = ["spamassassin", "--local", "--nocreate-prefs", *(f"--cf={each}" for each in options)]
    report = subprocess.run(command, input=ORIGINAL, capture_output=True, check=True).stdout
    assert b"x-spam-type=original" in report
    assert Message.parse(report).identity == Message.parse(ORIGINAL).identity


@pytest.mark.parametrize(
    "raw",
    [
        wrapped(report="Spam detection, cheap pills"),
        wrapped(head=HEAD.replace(b"shop@", b"forger@")),
        wrapped(head=HEAD.replace(b"offer", b"pills")),
        wrapped(more=[PLAIN]),
        wrapped(report=REPORT + "cheap pills\n" * 200),
    ],
)
def test_a_faked_report_is_read_as_it_stands(raw):
    assert "Spam detection" in Message.parse(raw).text


def test_only_the_outer_headers_of_a_report_vouch_for_the_sender():
    results = b"Authentication-Results: mx.example; dmarc=%s\n"
    message = Message.parse(
        wrapped(head=results % b"fail" + HEAD, original=results % b"pass" + ORIGINAL)
    )
    assert message.header("authentication-results") == ["mx.example; dmarc=fail"]
    assert "dmarc=pass" not in message.extract.head


@pytest.mark.parametrize("other", [PLAIN, BROKEN])
def test_a_forward_gives_its_enclosed_messages(other):
    inline, file = part("message/rfc822", ORIGINAL.decode()), part("a/b", ORIGINAL, "spam.eml")
    found = enclosed_messages(HEAD + multi("mixed", other, inline, file))
    assert [raw.rstrip() for raw in found] == [ORIGINAL.rstrip()] * 2
    assert enclosed_messages(HEAD + multi("report", other, inline)) == []


@pytest.mark.parametrize("other", [PLAIN, BROKEN])
def test_text_is_read_after_more_parts_than_the_budget_pays_for(other):
    assert (
        "pay now"
        in read(multi("mixed", other, *[PLAIN] * 5000, part("text/plain", "pay now"))).text
    )


LARGE = HEAD + multi("mixed", part("image/png", bytes(500_000)), part("message/rfc822", "a"))


@pytest.mark.parametrize("kind", ["message/rfc822", "text/plain"])
def test_the_report_on_a_large_message_is_read_as_its_original(kind):
    report = wrapped(original=LARGE, kind=kind)
    assert Message.parse(report).identity == Message.parse(LARGE).identity


@pytest.mark.parametrize(
    "entity",
    [multi("mixed", part("message/rfc822", LARGE.decode())), multi("digest", b"\n" + LARGE)],
    ids=["mixed", "digest"],
)
def test_a_forward_gives_a_large_message_whole(entity):
    assert [raw.rstrip() for raw in enclosed_messages(HEAD + entity)] == [LARGE.rstrip()]
