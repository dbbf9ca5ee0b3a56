import pytest

from bayesift import Message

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
                *("max-height:0;overflow:hidden", "position:absolute;left:-9999px"),
            )
        ),
    ],
)
def test_hidden_text_is_left_out_and_the_hiding_is_noted(hiding):
    sheet = "<style>/* a */ .gone{display:none} p, #away {font-size:0}</style>"
    message = read(f"{sheet}<font {hiding}>good <b>words</b></font>seen")
    assert (message.text, message.extract.hidden) == ("seen", "good words")
    assert "hidden" in message.extract.field("html").split()


def test_links_give_their_hosts():
    page = '<a href="HTTP://bank.example@Evil.example:80/a">x</a><img src="//img.example/a">'
    assert read(page).extract.head.startswith("link:evil.example\nlink:img.example\n")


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
