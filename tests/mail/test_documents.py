import pickle
import sys
import zlib

import pytest
from mail_files import HEAD, doc, docx, multi, part, pdf, read, saved_message
from support import run

from bayesift import Filter, Message
from bayesift.filter import WouldWait
from bayesift.mail.parts import confined
from bayesift.samples import sample_mail

LINK = "https://pay.example.net/a"
NOTE = part("text/plain", "See the file.")
FILES = {
    "a.pdf": pdf("pay", "now", link=LINK),
    "a.docx": docx("<w:p><w:t>p</w:t><w:t>ay</w:t></w:p><w:p><w:t>now</w:t></w:p>", LINK),
    "a.docm": docx(f'<w:instrText>HYPERLINK "{LINK}"</w:instrText><w:t>pay now</w:t>'),
    "a.doc": doc("pay\r", f'\x13HYPERLINK "{LINK}"\x14now\x15'),
    "a.msg": saved_message({0x37: "pay", 0x1013: f"<a href={LINK}>now</a>"}),
    "a.rtf": rb'{\rtf1 pay now{\field{\*\fldinst HYPERLINK "%s"}}}' % LINK.encode(),
}


def attached(data, name="a.pdf"):
    return part("application/octet-stream", data, name)


@pytest.mark.parametrize("name", FILES)
def test_a_documents_text_and_links_are_judged_and_not_kept(name):
    message = read(multi("mixed", NOTE, attached(FILES[name], name)))
    assert " ".join(message.text.split()).startswith("See the file. pay now")
    assert "example.net" in message.extract.judged.field("link") + message.text
    kept = message.extract.unpack(message.extract.pack())
    assert "pay" not in kept.head + kept.text
    assert message.extract.kept().judged.text == kept.text


def test_only_the_first_pages_are_read():
    assert read(attached(pdf("one", "two", "three", "four"))).text.split() == [
        "one",
        "two",
        "three",
    ]


def test_a_message_with_text_of_its_own_is_judged_by_that():
    letter = part("text/plain", "We meet at noon. " * 50)
    assert "pay" not in read(multi("mixed", letter, attached(FILES["a.pdf"]))).text


def test_an_extract_can_be_sent_to_another_process():
    extract = pickle.loads(pickle.dumps(read(attached(FILES["a.pdf"])).extract))
    assert extract.judged.field("link") == "pay.example.net"
    assert not extract.judged.field("unreadable")


def repeated(drawing, megabytes):
    packer = zlib.compressobj(1)
    block = drawing * ((1 << 20) // len(drawing))
    return b"".join([packer.compress(block) for _ in range(megabytes)]) + packer.flush()


UNREADABLE = {
    "not a document": lambda: b"%PDF-1.7\n",
    "cut short": lambda: FILES["a.docx"][:-30],
    "encrypted": lambda: FILES["a.pdf"].replace(
        b"trailer<<",
        b"trailer<</Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"a" * 32, b"b" * 32),
    ),
    "a drawing that fills the memory": lambda: pdf(repeated(b" ", 600)),
    "a drawing that takes for ever": lambda: pdf(repeated(b"BT /F 9 Tf(a)Tj ET ", 60)),
    "endless markup": lambda: docx("<a/>" * 10_000_000),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_is_an_unread_attachment(name):
    extract = read(attached(UNREADABLE[name]())).extract.judged
    assert (extract.text.strip(), extract.field("unreadable")) == ("", "application/octet-stream")


def test_the_pages_before_a_costly_one_are_read():
    assert read(attached(pdf("pay now", repeated(b"BT /F 9 Tf(a)Tj ET ", 60)))).text.split() == [
        "pay",
        "now",
    ]


def test_a_reader_that_cannot_start_is_an_error_that_learning_does_not_meet(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    raw = HEAD + attached(FILES["a.pdf"])
    with Filter(":memory:") as spam_filter:
        spam_filter.learn(raw, "spam")
        with pytest.raises(OSError, match="reads attachments"):
            spam_filter.check(raw)


def test_a_document_sways_the_verdict_and_a_persons_label_still_holds():
    def wrapped(label):
        texts = [Message.parse(raw).text for raw in sample_mail(label)]
        text = max(filter(str.isascii, texts), key=len)
        markup = f"<w:t><![CDATA[{text}]]></w:t>"
        return HEAD + multi("mixed", NOTE, attached(docx(markup), f"{len(text)}.docx"))

    with Filter(":memory:") as spam_filter:
        spam_filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x))
        spam, ham = wrapped("spam"), wrapped("ham")
        assert spam_filter.check(spam).log_odds > spam_filter.check(ham).log_odds + 3
        explanation = spam_filter.explain(spam)
        assert explanation.verdict == spam_filter.check(spam)
        assert any("\f" in passage.text for passage in explanation.passages)
        spam_filter.learn(spam, "ham")
        assert spam_filter.check(spam).rule == "labelled"


def test_documents_are_read_before_the_lock_and_never_by_a_check_that_cannot_wait(monkeypatch):
    raw, held, read_files = HEAD + multi("mixed", NOTE, attached(FILES["a.pdf"])), [], confined.run

    def noting(*arguments):
        held.append(spam_filter._live._guard.lock._is_owned())
        return read_files(*arguments)

    monkeypatch.setattr(confined, "run", noting)
    with Filter(":memory:") as spam_filter:
        with pytest.raises(WouldWait):
            spam_filter.internal.check(raw, wait=False)
        spam_filter.check(raw)
        spam_filter.explain(raw)
    assert held == [False, False]


def test_neither_the_ledger_nor_the_review_queue_holds_a_documents_text(tmp_path):
    raw = HEAD + multi("mixed", NOTE, attached(FILES["a.pdf"]))
    with Filter(tmp_path / "store", review={"queue": True}) as spam_filter:
        message, recorder = Message.parse(raw), spam_filter.internal.recorder()
        recorder.record(message, spam_filter.check(message), None)
        recorder.close()
        (waiting,) = spam_filter.internal.review().queue().front(9).items
        spam_filter.learn(message, "spam")
    assert "pay" in message.text
    run("export", "--db", tmp_path / "store", tmp_path / "lessons")
    for kept in (waiting.extract.head + waiting.extract.text, (tmp_path / "lessons").read_text()):
        assert "See the file" in kept
        assert "pay" not in kept
