import base64
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from publicsuffixlist import PublicSuffixList

from bayesift import Message
from bayesift.mail.budget import Budget
from bayesift.mail.domains import registered_domain
from bayesift.mail.html.reader import PageReader
from bayesift.mail.links import Links

REAL = "https://pay.shop.example/a?b=c"
QUOTED = quote(REAL, safe="")
GOOGLE = f"https://www.google.com/url?q={QUOTED}&sa=D"


def notes(body, name, kind="html"):
    head = Message.parse(f"Content-Type: text/{kind}\n\n{body}".encode()).extract.head
    return [line.partition(":")[2] for line in head.split("\n") if line.startswith(f"{name}:")]


def listed(characters):
    return base64.urlsafe_b64encode(characters.encode()).decode().rstrip("=")


WRAPPED = [
    f"https://eur02.safelinks.protection.outlook.com/?url={QUOTED}&data=05",
    f"https://gcc02.safelinks.protection.outlook.com/?url={quote(GOOGLE, safe='')}&data=05",
    f"https://cn01.safelinks.protection.partner.outlook.cn/?url={QUOTED}&data=05",
    GOOGLE,
    f"https://google.co.uk/url?sa=t&url={REAL}",
    "https://www.google.com/amp/s/pay.shop.example/a",
    "https://urldefense.proofpoint.com/v2/url?u=https-3A__pay.shop.example_a&d=Dw",
    "https://urldefense.com/v3/__https://pay.shop.example__;!!a$",
    f"https://urldefense.com/v3/__https://pay.shop.example*top__;{listed('#')}!!a$",
    f"https://urldefense.com/v3/__https://pay**Cp.example/a*b__;{listed('.sho+')}!!a$",
    f"https://www.google.com/url?hl=http://bank.example&q=%68{QUOTED[1:]}",
    "https://www.google.com/url?q=pay.shop.example",
    "https://protect-eu.mimecast.com/s/AbC?domain=pay.shop.example",
    "https://eu-west-1.protection.sophos.com/?d=pay.shop.example&u=aHR0",
    f"https://secure-web.cisco.com/1abc/{QUOTED}",
    "https://pay-shop-example.cdn.ampproject.org/c/s/pay.shop.example/a",
    f"https://l.facebook.com/l.php?u={QUOTED}",
    f"https://www.bing.com/ck/a?!&p=1&u=a1{base64.urlsafe_b64encode(REAL.encode()).decode()}",
]
SPELLED = [
    "HTTP://bank.example@Pay.Shop.example.:80/a",
    "http://%70ay.shop%2Eexample",
    "https:\\\\pay.shop.example\\@bank.example/",
    "http://pay.shop.example?@bank.example/",
    " ht\ntp:pay.shop.example",
    "//ｐａｙ。shop.example/",
]


@pytest.mark.parametrize("link", WRAPPED + SPELLED)
def test_a_link_gives_its_real_host_and_domain(link):
    page = f'<a href="{link}">open</a>'
    assert (notes(page, "link"), notes(page, "domain")) == (["pay.shop.example"], ["shop.example"])


@pytest.mark.parametrize("link", [*WRAPPED, SPELLED[0]])
def test_links_in_plain_text_count_too(link):
    assert notes(f"see <{link}>.", "link", "plain") == ["pay.shop.example"]


@pytest.mark.parametrize("path", ["search?q=shop.example", f"view/login?url={QUOTED}"])
def test_a_page_at_a_wrappers_domain_is_not_where_its_query_says(path):
    page = f'<a href="https://sites.google.com/{path}">www.shop.example</a>'
    assert notes(page, "link")[0] == "sites.google.com"
    assert notes(page, "link-text") == ["www.shop.example"]


def test_an_unknown_wrapper_counts_beside_its_target():
    page = f'<a href="https://go.evil.example/?next={QUOTED}">shop.example, www.shop.example</a>'
    assert notes(page, "link") == ["go.evil.example", "pay.shop.example"]


@pytest.mark.parametrize("host", ["аpple.com", "xn--pple-43d.com"])
def test_a_look_alike_is_the_same_however_it_is_spelled(host):
    page = f'<a href="http://{host}">apple.com</a>'
    found = [notes(page, name) for name in ("link", "link-name", "link-text")]
    assert found == [["xn--pple-43d.com"], ["аpple.com"], ["apple.com"]]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("https://<b>bank</b>.example/login", ["bank.example"]),
        ("Go to www.bank.example", ["www.bank.example"]),
        *((text, ["bank.com"]) for text in ("Bank.com", "Visit bank.com.", "ba&#x200b;nk.com")),
        *(
            (text, [])
            for text in ("www.shop.example", "invoice.pdf", "li@bank.com", "v1.20 is out")
        ),
    ],
)
def test_a_link_whose_text_names_another_domain_is_noted(text, named):
    assert notes(f'<a href="{GOOGLE}">{text}</a>', "link-text") == named


def test_forms_and_redirections_are_links_and_unseen_links_are_not():
    page = """<meta http-equiv=refresh content="0;url=http://a.example"><form action=//b.example>
        <script>location="https:\\/\\/c.example/"</script><a hidden href=//bank.example>a</a>
        <a href=mailto:a@d.example>a</a><a href=http://0xC0.0.2.1>a</a>"""
    assert notes(page, "link") == ["a.example", "b.example", "c.example", "192.0.2.1"]


def test_links_that_only_outlook_shows_are_links():
    page = """a<!--[if mso]><v:roundrect href="https://a.example/"><center>Pay</center></v:roundrect>
        <a href="https://b.example/">bank.com</a><![endif]--><!-- <a href=//c.example>c</a> -->"""
    assert notes(page, "link") == ["a.example", "b.example"]
    assert notes(page, "link-text") == ["bank.com"]


def test_a_later_link_to_the_same_site_may_pass_its_reader_on():
    page = f"<a href=https://a.example/1>a</a><a href=https://a.example/?to={QUOTED}>b</a>"
    assert notes(page, "link") == ["a.example", "pay.shop.example"]


SUFFIXES = PublicSuffixList()
LABELS = "a www co uk com cn ck kawasaki jp city github io example xn--55qx5d"


@given(st.lists(st.sampled_from(LABELS.split()), min_size=1, max_size=4).map(".".join))
def test_registered_domains_are_the_librarys(host):
    assert registered_domain(host) == (SUFFIXES.privatesuffix(host) or host)


def test_the_domains_of_links_and_of_pictures_are_told_apart():
    links = Links(Budget())
    page = f"""<a href="{GOOGLE}"><img src=https://i.cdn.example/a></a><img src=cid:a>
        <form action=//b.example></form><a href=mailto:a@d.example>a</a>"""
    PageReader(links, Budget()).read(page.encode())
    links.add_written("see https://www.plain.example/a. or <http:///c.example>")
    assert links.link_domains == {"shop.example", "b.example", "plain.example", "c.example"}
    assert links.picture_domains == {"cdn.example"}
