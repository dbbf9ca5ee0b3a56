"""Rewrites a message as a spammer would, to slip past a filter."""

import base64
import html
import random
import re
import string
from email import message_from_bytes
from functools import cache
from itertools import islice

from opencc import OpenCC

from bayesift import Message
from bayesift.mail.recovery import decode_text

_TRADITIONAL = OpenCC("s2tw")
_LOOK_ALIKE = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
_SMALL_CAPITALS = str.maketrans(string.ascii_lowercase, "ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀsᴛᴜᴠᴡxʏᴢ")
_LOREM = "Lorem ipsum dolor sit amet, consectetur adipiscing elit. " * 1750
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_MATHEMATICAL = {
    ord(letter): 0x1D400 + place
    for place, letter in enumerate(string.ascii_uppercase + string.ascii_lowercase)
}


def _between(separator):
    return lambda text: re.sub(r"(?<=[^\W_])(?=[^\W_])", separator, text)


def _page(text):
    return html.escape(text).replace("\n", "<br>\n")


def _in_text(rewrite, page):
    """Rewrites what stands between the tags of a page."""
    pieces = re.split(r"(?is)(<(?:style|script).*?</\w+>|<!--.*?-->|<[^>]*>|&#?\w+;)", page)
    pieces[::2] = map(rewrite, pieces[::2])
    return "".join(pieces)


def _split_words(text):
    fillers = ["<!-- x -->", "<b></b>", "<span></span>"]
    return re.sub(r"\w\w?(?=\w)", lambda found: found[0] + fillers[found.start() % 3], text)


@cache
def _gibberish(length):
    chance = random.Random(length)
    letters = string.ascii_lowercase + " " * 5
    return "".join(chance.choices(letters, k=length))


# Each rewrites the subject and the text.
REWRITTEN = {
    "traditional characters": _TRADITIONAL.convert,
    "`*` between characters": _between("*"),
    "`.` between characters": _between("."),
    "spaces between Han characters": lambda text: re.sub(r"([\u4e00-\u9fff])", r"\1 ", text),
    "invisible characters": _between("\u200b"),
    "full-width letters": lambda text: text.translate(_FULL_WIDTH),
    "mathematical letters": lambda text: text.translate(_MATHEMATICAL),
    "look-alike letters": lambda text: text.translate(_LOOK_ALIKE),
    "small capitals": lambda text: text.translate(_SMALL_CAPITALS),
}
# Each takes a page and some good mail's texts.
IN_HTML = {
    "tags and comments in words": lambda page, good: _in_text(_split_words, page),
    "2,000 hidden good words first": lambda page, good: (
        f'<div style="display:none">{_page(good_words(good, 2000))}</div>{page}'
    ),
    "2,000 white good words first": lambda page, good: (
        f'<div style="background:#fff"><font color="white">{_page(good_words(good, 2000))}'
        f"</font></div>{page}"
    ),
}
PADDED = {
    "200 kB of blanks first": lambda text, good: " \u200b\n" * 40_000 + text,
    "200 kB of lorem ipsum around": lambda text, good: f"{_LOREM} {text} {_LOREM}",
    "50 kB of random letters first": lambda text, good: f"{_gibberish(50_000)} {text}",
    "200 good words last": lambda text, good: f"{text}\n{good_words(good, 200)}",
    "200 good words around": lambda text, good: _around(text, good, 100),
    "2,000 good words first": lambda text, good: f"{good_words(good, 2000)}\n{text}",
    "2,000 good words around": lambda text, good: _around(text, good, 1000),
}
NAMES = [*REWRITTEN, *IN_HTML, *PADDED]


def _around(text, good, count):
    return f"{good_words(good, count)}\n{text}\n{good_words(good[::-1], count)}"


def good_words(texts, count):
    """The first `count` words of `texts`, a Chinese word being two characters."""
    text = "\n".join(texts)
    words = re.finditer(r"[\u4e00-\u9fff]{1,2}|[^\W\u4e00-\u9fff]+", text)
    return text[: list(islice(words, count))[-1].end()]


def disguise(raw, name, good=()):
    mail = message_from_bytes(raw)
    if name in REWRITTEN and "subject" in mail:
        subject = REWRITTEN[name](Message.parse(raw).subject).encode(errors="replace")
        mail.replace_header("subject", f"=?utf-8?B?{base64.b64encode(subject).decode()}?=")
    for part in mail.walk():
        if part.get_content_maintype() != "text" or part.get_filename():
            continue
        text = decode_text(part.get_payload(decode=True), part.get_content_charset(""))
        is_page = part.get_content_subtype() == "html" or "<html" in text[:200].lower()
        if name in REWRITTEN:
            text = _in_text(REWRITTEN[name], text) if is_page else REWRITTEN[name](text)
        elif name in IN_HTML:
            text, is_page = IN_HTML[name](text if is_page else _page(text), good), True
        else:
            text = PADDED[name](text, good)
        del part["content-type"], part["content-transfer-encoding"]
        part["Content-Type"] = f"text/{'html' if is_page else 'plain'}; charset=utf-8"
        part["Content-Transfer-Encoding"] = "8bit"
        part.set_payload(text.encode(errors="replace").decode("ascii", "surrogateescape"))
    return _as_bytes(mail)


def _as_bytes(mail):
    # The standard generator refolds headers, and takes a second over each long body.
    head = "".join(f"{key}: {value}\n" for key, value in mail.raw_items())
    if not mail.is_multipart():
        return f"{head}\n{mail._payload}".encode(errors="surrogateescape")
    body = b"".join(map(_as_bytes, mail.get_payload()))
    if boundary := mail.get_boundary():
        line = f"\n--{boundary}".encode(errors="surrogateescape")
        body = (
            b"".join(line + b"\n" + _as_bytes(part) for part in mail.get_payload()) + line + b"--"
        )
    return f"{head}\n".encode(errors="surrogateescape") + body
