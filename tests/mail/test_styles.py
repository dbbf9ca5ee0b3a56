"""Generated pages, read by us and painted by Chromium. A word is seen if its pixels matter."""

import functools
import io
import random
import re
import shutil

import pytest
from support import need

from bayesift import Message
from bayesift.mail.html.colours import NAMED
from bayesift.mail.html.properties import longhands

WIDTH, HEIGHT, COLUMNS, ROWS = 160, 120, 8, 6
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND"]
DECLARATIONS = """
display:none | display:block | display:inline | DISPLAY : None | display:nothing | d\\69splay:none
visibility:hidden | visibility:visible | visibility:collapse | visibility:inherit
opacity:0 | opacity:1 | opacity:0% | opacity:.8 | filter:opacity(0) | content-visibility:hidden
font-size:0 | font-size:0px | font-size:14px | font-size:1em | font-size:120% | font-size:1rem
font-size:small | font-size:-1px | font-size:initial | font-size:calc(10px + 4px) | font-size:13
font:0/0 a | font:bold 14px/1.2 monospace | font:0 | font:400 0px monospace
color:#fff | color:white | color:#000 | color:rgba(255,255,255,1) | color:rgba(0,0,0,0) | color:fff
color:hsl(0,0%,100%) | color:hsl(0 0% 0%) | color:rgb(100% 100% 100%) | color:#ffffff00 | color:navy
color:transparent | color:inherit | color:currentcolor | color:wihte | color:var(--ink) | color:snow
color:var(--none,white) | --ink:white | --ink:black | -webkit-text-fill-color:white | color:initial
background:#000 | background:white | background-color:navy | background:none | background:black 0 0
background-color:rgba(0,0,0,.02) | background:linear-gradient(gray,gray) | background:currentcolor
height:0;overflow:hidden | max-height:0;overflow:hidden | max-height:none | overflow:visible
width:0;overflow:hidden | height:0;min-height:60px;overflow:hidden | overflow:hidden | height:auto
position:absolute;clip:rect(0,0,0,0) | clip:rect(0,0,0,0) | clip:auto | clip-path:inset(50%)
position:absolute;left:-9999px | position:relative;top:-9999px | left:-9999px | position:static
margin-left:-9999px | margin:0 | text-indent:-9999px | text-indent:0 | transform:scale(0)
transform:none | text-shadow:1px 1px gray | /* display:none; */ | content:'a;display:none;'
"""
SELECTORS = """
.a | .b | .c | .A | #x | p | div | span | td | font | b | .a.b | p.a | span.b | div .c | .a > .b
section > * | .a p | body section .a * | [title] | [class~=c] | .a, .c | .a, :nonsense | p:not(.a)
.b:first-child | .a:hover | a:link | table .b | #x .a | :is(.a,.c) | section + section .c
"""
AROUND = ["%s"] * 8 + ["@media screen{%s}", "@media print{%s}", "@media (min-width:1px){%s}"]
TAGS = ["div", "p", "span", "b", "font", "table", "a href=#"]
ATTRIBUTES = ["class=a", "class=b", "class='a b'", "class=c", "id=x", "title=t", "", "", "", ""]
RARE_ATTRIBUTES = ["hidden", "color=white", "color=ffffff", "bgcolor=#000", "size=3"]


def choices(table):
    return [each.strip() for each in table.strip().replace("\n", "|").split("|")]


def generate(seed):
    """A page with one word in each cell of a grid, and those words."""
    chance = random.Random(seed)

    def style():
        some = chance.choices(choices(DECLARATIONS), k=chance.randint(1, 2))
        return ";".join(each + " !important" * (chance.random() < 0.1) for each in some)

    def wrapped(inside):
        tag = chance.choice(TAGS)
        attributes = chance.choice(ATTRIBUTES)
        attributes += f" {chance.choice(RARE_ATTRIBUTES)}" * (chance.random() < 0.15)
        attributes += f' style="{style()}"' * (chance.random() < 0.4)
        inside = f"<tr><td>{inside}</td></tr>" if tag == "table" else inside
        return f"<{tag} {attributes}>{inside}</{tag.split()[0]}>"

    sheet = "".join(
        chance.choice(AROUND) % f"{chance.choice(choices(SELECTORS))}{{{style()}}}"
        for _ in range(chance.randint(2, 7))
    )
    words = [f"WORD{number:02}" for number in range(COLUMNS * ROWS)]
    cell = f"float:left;width:{WIDTH}px;height:{HEIGHT}px;contain:paint"
    cells = "".join(
        f'<section style="{cell}">{wrapped(wrapped(wrapped(word)))}</section>' for word in words
    )
    doctype = chance.choice(["", "<!doctype html>"])
    paper = chance.choice(["", "", "body{background:#000}"])
    return f"{doctype}<style>body,p{{margin:0}}{paper}{sheet}</style>{cells}", words


def painted(tab, page):
    from PIL import Image

    tab.set_content(page)
    return Image.open(io.BytesIO(tab.screenshot())).convert("RGB")


def seen_in_chromium(tab, page, words):
    from PIL import ImageChops

    # The same letters in another order take the same room.
    change = ImageChops.difference(painted(tab, page), painted(tab, page.replace("WORD", "DROW")))
    change = functools.reduce(ImageChops.lighter, change.split())
    corners = [(x * WIDTH, y * HEIGHT) for y in range(ROWS) for x in range(COLUMNS)]
    cells = [change.crop((x, y, x + WIDTH, y + HEIGHT)).histogram() for x, y in corners]
    return {word for word, cell in zip(words, cells, strict=True) if sum(cell[40:]) > 20}


@pytest.fixture
def tab():
    need(shutil.which("chromium"), "Debian's chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield browser.new_page(viewport={"width": WIDTH * COLUMNS, "height": HEIGHT * ROWS})
        browser.close()


def test_all_that_chromium_shows_is_read_and_little_else(tab):
    unseen = read_though_unseen = 0
    for seed in range(15):
        page, words = generate(seed)
        seen = seen_in_chromium(tab, page, words)
        message = Message.parse(b"Content-Type: text/html\n\n" + page.encode() + b"<img>")
        read = {word for word in words if word in message.text}
        assert seen <= read, seed
        assert all(word in message.extract.hidden for word in set(words) - read), seed
        unseen += len(words) - len(seen)
        read_though_unseen += len(read - seen)
    assert unseen > 150
    assert read_though_unseen < 0.1 * unseen


SPELLINGS = """#abc | #ABCD | #a1b2c3 | #a1b2c380 | #abcde | #ggg | #ab cd | lightgrey | no-colour
rgb(1,2,3) | rgba(1, 2, 3, .5) | rgb(1 2 3 / 50%) | rgb(10%,20%,30%) | rgb(1,2 3) | rgb(1,2%,3)
rgb(300,-5,1e2) | rgb(1,2) | rgb(1 2 3 4) | rgb(1_0,2,3) | hsl(120,50%,40%) | hsl(400deg 50 40 / .2)
wh\\69te | red, | red blue | transparent"""


def test_colours_are_chromiums(tab):
    spellings = [*NAMED, *choices(SPELLINGS)]
    computed = """all => all.map(colour => {
        document.body.style.color = colour;
        return CSS.supports("color", colour) ? getComputedStyle(document.body).color : "";
    })"""
    for spelling, theirs in zip(spellings, tab.evaluate(computed, spellings), strict=True):
        parts = [float(part) for part in re.findall(r"[\d.]+", theirs)]
        expected = [*[part / 255 for part in parts[:3]], *parts[3:], 1][:4] if parts else []
        ours = longhands("color", spelling, False).get("color", ())
        assert list(ours) == pytest.approx(expected, abs=0.004), spelling
