"""Each flow, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from bayesift import Message
from bayesift.review import reading
from bayesift.samples import sample_mail

NEW = sample_mail("new")
VIEWS = ("try", "review", "learned", "overview")

expect.set_options(timeout=20_000)


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name).first.click()


def visit(open_page, site, view, **options):
    page = open_page(site.link(), **options)
    page.goto(f"{site.url}/{view}")
    return page


def shown(page):
    return page.locator("input[name=id]").input_value()


def test_sign_in_and_out_by_keyboard(site, open_page):
    page = open_page(f"{site.url}/learned")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_have_text("That token is not known.")
    page.get_by_label("Token").fill(site.token("li"))
    press(page, "Enter")
    expect(page.locator(".who bdi")).to_have_text("li")
    assert page.evaluate("document.cookie") == ""
    click(page, "Sign out")
    assert page.goto(f"{site.url}/learned").status == 401


def test_try_a_text_learn_it_and_forget_it(site, open_page):
    text = "本公司可代开发票。\nsee you at the meeting tomorrow"
    page = visit(open_page, site, "try")
    page.get_by_role("textbox").fill(text)
    press(page, "Control+Enter")
    assert page.locator(".text").inner_text() == text
    style = "mark => getComputedStyle(mark).textDecorationStyle"
    assert page.locator(".text mark.spam").first.evaluate(style) == "solid"
    assert page.locator(".text mark.ham").first.evaluate(style) == "dotted"
    assert site.counts() == (70, 60)

    click(page, "Learn as spam")
    moved = page.locator(".moved").inner_text().replace("−", "-")
    before, after = map(float, re.findall(r"[+-][\d.]+", moved))
    assert after > before
    assert site.filter.learn(text, "spam") == "known"
    click(page, "Forget")
    assert site.counts() == (70, 60)


def test_try_a_dropped_a_chosen_and_a_pasted_message(site, open_page):
    page = visit(open_page, site, "try")
    dropped = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "mail.eml"));
            return transfer;
        }""",
        list(NEW[0]),
    )
    with page.expect_navigation():
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator(".mail h2")).to_have_text(Message.parse(NEW[0]).subject)
    click(page, "Learn as ham")
    assert site.filter.learn(NEW[0], "ham") == "known"

    gbk = "Subject: 周末聚会\nContent-Type: text/plain; charset=gbk\n\n一起吃饭\n".encode("gbk")
    with page.expect_navigation():
        file = {"name": "a.eml", "mimeType": "message/rfc822", "buffer": gbk}
        page.set_input_files("input[type=file]", file)
    expect(page.locator(".text")).to_have_text("一起吃饭")

    page.get_by_role("textbox").fill(gbk.decode("gbk"))
    click(page, "Check")
    expect(page.locator(".mail h2")).to_have_text("周末聚会")
    expect(page.locator(".text")).to_have_text("一起吃饭")


def test_review_by_keys(site, open_page):
    site.queue(NEW[:3])
    page = visit(open_page, site, "review")
    order = []
    for key in "shk":
        order.append(shown(page))
        press(page, key)
    assert len(set(order)) == 3 and site.counts() == (71, 61)
    assert site.filter.label_of(bytes.fromhex(order[0])) == "spam"
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    for identity in reversed(order):
        press(page, "u")
        assert shown(page) == identity
    assert site.counts() == (70, 60)
    expect(page.locator("#waiting")).to_contain_text("3 waiting")

    press(page, "k")
    click(page, "Bring back 1 skipped")
    expect(page.locator("#waiting")).to_contain_text("3 waiting")
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Erase the queue")
    expect(page.get_by_text("Nothing to review")).to_be_visible()


def test_review_needs_no_script(site, open_page):
    site.queue(NEW[:1])
    click(visit(open_page, site, "review", java_script_enabled=False), "Ham")
    assert site.counts() == (71, 60)


def test_search_relabel_and_forget(site, open_page):
    site.filter.learn("犀牛角優惠 special", "spam")
    page = visit(open_page, site, "learned")
    page.keyboard.press("/")
    page.keyboard.type("犀牛角优惠")
    press(page, "Enter")
    rows = page.locator(".entries li")
    expect(rows).to_have_count(1)
    click(page, "Mark as ham")
    assert site.counts() == (71, 60)
    expect(rows.locator("a")).to_be_focused()

    press(page, "Enter")
    expect(page.locator(".text")).to_have_text("犀牛角優惠 special")
    press(page, "s")
    page.get_by_role("button", name="Forget").click()  # the question is dismissed
    assert site.counts() == (70, 61)
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Forget")
    assert site.counts() == (70, 60)

    newest = rows.first.inner_text()
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#coverage")).to_contain_text("80 of 130")
    assert rows.first.inner_text() != newest


def test_a_long_walk_goes_on_to_the_oldest_wrong_label(site, open_page, monkeypatch):
    monkeypatch.setattr(reading, "BUDGET_SECONDS", 0)
    site.filter.learn("本公司优惠代开各类发票，立即点击", "ham")
    site.filter.learn_many((f"agenda for the meeting in room {n}", "ham") for n in range(220))
    page = visit(open_page, site, "learned")
    click(page, "Most doubted")
    expect(page.locator("#coverage")).to_contain_text("Looked at all 351")
    wrong = page.locator(".entries li", has_text="本公司优惠代开")
    click(page, "Mark as spam", wrong)
    expect(wrong).to_have_count(0)
    expect(page.locator("#coverage")).to_contain_text("Looked at all 351")
    assert site.counts() == (290, 61)


def test_overview(site, open_page):
    page = visit(open_page, site, "overview")
    expect(page.locator("#balance .score")).to_have_text(["70", "60"])
    expect(page.locator("#scores")).to_contain_text("130 learned messages")
    site.queue(NEW[:5])
    page.reload()
    for chart in ("#days", "#scores"):
        expect(page.locator(f"{chart} .totals")).to_have_text("Unsure 5")
    expect(page.locator(".cutoff")).to_have_count(2)
    page.locator("#phrases-spam a").first.click()
    expect(page.locator(".entries .badge").first).to_have_text("Spam")


@pytest.mark.parametrize(
    ("locale", "scheme", "names"),
    [
        ("en-GB", "light", ["Try", "Review", "Learned", "Overview"]),
        ("zh-CN", "dark", ["试判", "复核", "已学习", "概览"]),
        ("zh-TW", "light", ["試判", "複核", "已學習", "總覽"]),
    ],
)
def test_languages_and_themes_fit_a_phone(site, open_page, locale, scheme, names):
    long = f"Subject: {'w' * 300}\nFrom: {'f' * 300}\n\n{'x' * 900}".encode()
    site.queue([long])
    site.filter.learn(long + b"y", "spam")
    phone = {"width": 320, "height": 640}
    page = open_page(site.link(), locale=locale, color_scheme=scheme, viewport=phone)
    for view, name in zip(VIEWS, names, strict=True):
        page.goto(f"{site.url}/{view}")
        expect(page.locator("h1")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view
    red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
    assert (int(red) < 60) == (scheme == "dark")


def test_mail_stays_text_and_loads_nothing(site, open_page):
    markup = f'<img src="{site.url}/pixel"><a href="{site.url}/lure">open</a><script>x=1</script>'
    escaped = markup.replace("<", "&lt;")
    raw = (
        f"Subject: {markup}\nFrom: \"'>\u202egpj.exe\nContent-Type: text/html; charset=utf-8\n\n"
        f"{markup} {escaped}"
    ).encode()
    site.queue([raw])
    site.filter.learn(raw, "spam", id=markup, by_person=False)
    page = open_page(site.link())
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def assert_inert():
        assert markup in page.locator("main").inner_text()
        assert "\u202e" not in page.content()
        assert not page.locator("main img, main script, main a[href*=lure]").count()

    assert_inert()
    page.goto(f"{site.url}/learned")
    assert_inert()
    page.locator(".entries a").first.click()
    page.wait_for_selector(".mail")
    assert_inert()
    page.goto(f"{site.url}/try")
    page.get_by_role("textbox").fill(f"</textarea>{markup}")
    click(page, "Check")
    assert_inert()
    own = rf"{site.url}/(static/|learned|message|try)"
    assert requests and all(re.match(own, url) for url in requests)


def test_a_form_on_another_origin_cannot_relabel(site, open_page):
    identity = Message.parse(sample_mail("ham")[0]).identity.hex()
    page = open_page(site.link())
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    form = (
        f'<form method=post action="{site.url}/learned"><button name=act value=spam.{identity}>Go'
    )
    page.route(f"{elsewhere}/*", lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(f"{elsewhere}/form")
    with page.expect_response(f"{site.url}/learned") as response:
        page.get_by_role("button").click()
    assert response.value.status == 403 and site.counts() == (70, 60)
