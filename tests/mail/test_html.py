import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.mail.budget import WORK, Budget
from bayesift.mail.html.properties import PROPERTIES, SIZES
from bayesift.mail.html.reader import PageReader
from bayesift.mail.html.syntax import declarations
from bayesift.mail.links import Links

CARD = '<table><tr><td style="{style}"><a href="https://shop.example/{n}">item {n}</a></table>'


def read(page):
    return Message.parse(b"Content-Type: text/html; charset=utf-8\n\n" + page.encode())


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>fr<b>e</b><!-- x -->e&nbsp;&#x53D1;票", "free 发票"),
        ("<p>one<br>two</p><div>three</div><table><td>4<td>5</table>", "one\ntwo\nthree\n4\n5"),
        ("<title>t</title><style>p{}</style><script>s()</script>seen", "seen"),
        ('vi<div style="display:none">x</div>agra', "viagra"),
        ("before<!-- never closed <p>after", "before"),
        ('<td style="font-size:0"><span style="font-size:14px">seen</span>', "seen"),
        ('<div style="background:#123"><font color="white">seen</font></div>!', "seen\n!"),
        ('<div style="background:url(a.png);color:#fff">seen</div>!', "seen\n!"),
        ("<style>@media(max-width:9px){.a{display:none}}</style><p class=a>seen</p>!", "seen\n!"),
        ('<p style="color:white">all there is', "all there is"),
    ],
)
def test_the_text_is_what_a_reader_sees(page, text):
    assert read(page).text.startswith(text)


@pytest.mark.parametrize(
    "hiding",
    [
        "hidden",
        "class='x gone'",
        "id=away",
        "color=#FFFFFF",
        *(
            f'style="{style}"'
            for style in (
                *("DISPLAY: none !important", "visibility:hidden", "opacity:0", "font-size:1px"),
                *("color:#fefefe", "color:rgb(255, 255, 255)", "color:transparent"),
                *("display:block;max-height:0;overflow:hidden", "position:absolute;left:-9999px"),
            )
        ),
    ],
)
def test_hidden_text_is_kept_apart(hiding):
    sheet = "<style>/* a */ .gone{display:none} p, #away {font-size:0}</style>"
    message = read(f"{sheet}<font {hiding}>good <b>words</b></font>seen")
    assert (message.text, message.extract.hidden) == ("seen", "good words")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("vi<div style='display:inline'>ag</div>ra<b style='display:block'>now</b>", "viagra\nnow"),
        ("pay<font color=white>x</font>now, vi<b style='font-size:0'> </b>agra", "pay now, viagra"),
        ("<img alt='half price' src=a><img alt=no width=1><img alt=no hidden>", "half price"),
        ("<input value='Sign in'><input type=hidden value=no>", "Sign in"),
        ("<style>p::before{content:'pay '}p:after{content:'!'}</style><p>now", "pay now!"),
        ("<bdo dir=rtl>won <b>yap</b></bdo>!", "pay now!"),
        ("<p style='unicode-bidi:bidi-override;direction:rtl'>yap</p>now", "pay\nnow"),
        ("<p>&#x202e;yap<p>now", "pay\nnow"),
        (
            "<style>p{display:none}@media (max-width:480px){p{display:block}}</style>1<p>2",
            "1\n2",
        ),
        ("<style>@media (min-width:1px),(max-width:0){p{display:none}}</style>1<p>no", "1"),
        ("<style>@supports (a:b){p{display:none}}</style>1<p>2", "1\n2"),
        ("<style media=print>p{display:none}</style>1<p>2", "1\n2"),
        ("1<p>no</p><style><!-- @import 'a;b'; p{display:none} --></style>", "1"),
        ("<style>body div i ~ b u{display:none}</style><div><i>1</i><b><u>no</u></b><u>2", "12"),
        ("<style>.s\\:h{display:none}</style>1<p class='s:h'>no", "1"),
        ("<style>p:has(b){color:black!important}</style>1<p style='color:#fff'><b>2", "1\n2"),
        ("<style>p{display:none;&.a{display:block}}</style>1<p class=a>2<p>no", "1\n2"),
        ("<style>p,i{color:#fff;@media screen{color:#000}}</style>1<p>2", "1\n2"),
        ("<style>p{color:#fff;b{color:#000}}</style>1<p>no<b>2", "1\n2"),
        ("<style>p{content:'/*';background:url(/*);display:/* x */none}</style>1<p>no", "1"),
        ("1<p style='color:#fff;box-shadow:inset 0 0 0 99px #000'>2", "1\n2"),
        ("1<p style='color:#fff;box-shadow:0 0 1px #000'>no", "1"),
        ("1<p style='color:#fff;filter:invert(1)'><b>2", "1\n2"),
        ("1<p style='color:#fff;mix-blend-mode:difference'>2", "1\n2"),
        ("&#x2067;&#x202e;yap&#x2069; now", "pay now"),
        ("&#x202e;won &#x2066;pay&#x2069;", "pay now"),
        ("<style>.\\31 a,a:hover,[x] b{display:none}</style>1<p class=1a>no</p><a>2</a>", "12"),
        ("<style>.1a{display:none}.2b,i{display:none}</style>1<b class=1a>2</b><i>3", "123"),
        ("<style>p{height:0}.a{overflow:hidden}</style>1<p class=a>no<p>2", "1\n2"),
        ("<style>p{margin-left:-999px}.a{margin:0}</style>1<p>no<p class=a>2", "1\n2"),
        ("<style>.a p{display:none}</style><p>1</p><div class=a><p>no</div><p>2", "1\n2"),
        ("<style>.a p{display:none}</style><p>1</p><i class=a></i><p>2<div class=a><p>no", "1\n2"),
        ("1<p style='background:black odd'>2<p style='background:black top 0 / cover'>no", "1\n2"),
        ("1<p style='display:no/**/ne'>2<p style='display:\xa0none'>3", "1\n2\n3"),
        ("1<p style='color:#fff,'>2<p style='color:rgb(255,255 255)'>3", "1\n2\n3"),
        ("1<!--[if mso]><p>Outlook</p><![endif]-->", "1"),
    ],
)
def test_styles_and_attributes_change_the_text(page, text):
    assert read(page).text == text


@pytest.mark.parametrize(
    "costly",
    [
        "<p>" * 120_000,
        "".join(f"<p style='color:#{n:06};font:{n}px a'><img src=a>" for n in range(12_000)),
    ],
    ids=["tags", "styles"],
)
def test_text_past_the_limits_is_read_whatever_its_style(costly):
    assert read(f"first{costly}<p hidden>middle</p>{costly}last").text.split() == [
        "first",
        "middle",
        "last",
    ]


@pytest.mark.parametrize(
    "costly",
    [
        f"<style>*:before{{content:'{'pad ' * 90}'}}</style>" + "<p>x" * 20_000,
        f"<div style='--a:{'var(--a)' * 20}'>" + "<p style='font:var(--a)'>x" * 5000,
    ],
    ids=["content", "variables"],
)
def test_costly_styles_spend_the_budget_and_leave_the_text(costly):
    budget = Budget()
    shown, _ = PageReader(Links(budget), budget).read(f"{costly}<p>last".encode())
    assert 0 <= budget.work < WORK // 2
    assert len(shown) < 300_000
    assert shown.endswith("last")


def test_with_no_budget_left_a_pages_text_is_still_read():
    budget = Budget(work=0)
    assert PageReader(Links(budget), budget).read(b"<p>one</p><p hidden>two") == ("one two", "")


def test_what_only_outlook_shows_can_count_against_a_message():
    page = "a<!--[if mso]><xml>96</xml><p>pay now</p><![endif]--><!--[if mso]><td><![endif]-->"
    assert read(page).extract.hidden == "pay now"


def test_every_property_passes_the_quick_sieve():
    for name in PROPERTIES:
        kept = [f"{name.upper()} :-1px"]
        assert declarations(f"font-family:a; {kept[0]};border:0", True) == kept
        assert declarations(kept[0], False) == ([] if name in SIZES else kept)


PIECES = """<p> </p> <b> <style> </style> <table> <svg> { } ; : ( ) , " ' \\ /* @media "> color:
    font: clip: var(--a) --a: rect( rgb( color( 0 1e999 px % .a > ~ [ ] x !important
    background: margin: transform: scale( inset( all: unset ::before content: calc("""


@given(st.lists(st.sampled_from([" ", *PIECES.split()]), max_size=25).map("".join))
def test_any_style_is_survived(css):
    for page in (f"<style>{css}</style>", f"<style>p{{{css}}}</style>", f"<p style='{css}'>"):
        extract = read(f"<i>first</i>{page}<p class=a>second").extract
        assert "first" in extract.text + extract.hidden


def test_a_long_page_of_markup_is_read_whole():
    message = read("".join(CARD.format(style="padding:0;" * 8, n=n) for n in range(900)))
    assert "item 30" in message.extract.text
    assert "item 899" in message.extract.text
    assert message.text.endswith("item 898\nitem 899")


@pytest.mark.parametrize(
    "filler",
    [
        "<br>" * 20_000,
        "&nbsp;&zwnj;" * 20_000,
        f"<!--{'x' * 1_000_000}-->",
        f'<div style="display:none">{"good words " * 50_000}</div>',
        "<p>the same dull phrase</p>" * 8000,
        "".join(f"<p>paragraph number {n} of many</p>" for n in range(3000)),
    ],
    ids=["breaks", "blanks", "comment", "hidden", "repeated", "varied"],
)
def test_filler_does_not_use_up_the_reading(filler):
    assert "real text" in read(f"{filler}<p>real text</p>").extract.text


def test_a_flood_of_direction_marks_conceals_nothing():
    text = read("\u202e" * 60_000 + "won yap<p>today").text
    assert "pay now" in text
    assert "today" in text
