"""Each flow, in Chromium."""

import re
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect
from web.driving import choose_file, click, confirm, follow, go, pause, press, shown, visit

from bayesift import Message
from bayesift.review import reading
from bayesift.samples import sample_mail

NEW = sample_mail("new")
SPAM = next(raw for raw in NEW if b"X-Sample-Label: spam" in raw)
VIEWS = ("try", "review", "learned", "history", "senders", "overview")


def test_sign_in_and_out_by_keyboard(site, open_page):
    page = open_page(f"{site.url}/learned?q=发票")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_have_text("That token is not known.")
    page.get_by_label("Token").fill(site.token("li"))
    press(page, "Enter")
    expect(page.locator(".who bdi")).to_have_text("li")
    expect(page.get_by_role("searchbox")).to_have_value("发票")
    assert page.evaluate("document.cookie") == ""
    cookies = page.context.cookies()
    click(page, "Sign out")
    page.context.add_cookies(cookies)
    assert go(page, "learned").status == 401


def test_another_port_never_gets_the_cookie(site, open_page):
    heard = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_error(404)

    # The neighbour chose the path of the link at which the person signs in.
    page = open_page(f"{site.url}/~chosen/review")
    page.get_by_label("Token").fill(site.token("li"))
    press(page, "Enter")
    (cookie,) = page.context.cookies()
    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever).start()
        try:
            for path in ("", "review", "~chosen/review"):
                page.goto(f"http://127.0.0.1:{neighbour.server_port}/{path}")
                assert page.evaluate("localStorage.length") == 0
        finally:
            neighbour.shutdown()
    assert len(heard) >= 3
    assert not any(x in text for x in (cookie["value"], cookie["path"]) for text in heard)


def test_the_plain_address_leads_to_the_sign_in_that_a_browser_has(site, open_page):
    page = open_page(site.link("li"))
    page.goto(f"{site.url}/learned?q=invoice", wait_until="commit")
    expect(page.get_by_role("searchbox")).to_have_value("invoice")
    expect(page.locator(".who bdi")).to_have_text("li")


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
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"its verdict is:\s*Spam"))
    assert "→" not in page.locator(".verdict").inner_text()
    assert site.filter.learn(text, "spam") == "known"
    assert "that copy stays" in confirm(page, "Forget")
    assert site.counts() == (70, 60)
    expect(page.get_by_role("status")).to_contain_text("Forgotten and erased")
    assert "meeting" not in page.content()
    with page.expect_event("load"):
        page.go_back()
    assert "meeting" not in page.content() + page.get_by_role("textbox").input_value()


def test_try_learns_what_is_in_the_box(site, open_page):
    page = visit(open_page, site, "try")
    page.get_by_role("textbox").fill("the first text")
    click(page, "Check")
    page.get_by_role("textbox").fill("the second text")
    click(page, "Learn as spam")
    expect(page.locator(".text")).to_have_text("the second text")
    expect(page.locator("#no-sender")).to_contain_text("No sender was found")
    choose_file(page, "a.eml", NEW[0])
    page.get_by_role("textbox").fill("the third text")
    click(page, "Learn as spam")
    assert site.counts() == (70, 62)
    assert site.filter.forget("the second text") and site.filter.forget("the third text")


@pytest.mark.parametrize(
    "head",
    [
        "From: Lee, Ann <ann@parts.example>\nSent: Monday, 4 January 2027 09:12\n"
        "To: Li <li@example.org>\nSubject: Invoice 17\n\n",
        "发件人：安 <ann@parts.example>\n发送时间：1月4日\n收件人：李\n主题：Invoice 17\n",
    ],
    ids=["English", "Chinese"],
)
def test_a_copied_message_that_is_learned_as_ham_protects_its_sender(site, open_page, head):
    invoice = Message.parse(sample_mail("spam")[0]).text * 2
    later = f"From: ann@parts.example\nSubject: 代开发票\n\n{Message.parse(SPAM).text}".encode()
    assert site.filter.check(later).label == "spam"
    page = visit(open_page, site, "try")
    page.get_by_role("textbox").fill(head + invoice)
    click(page, "Check")
    expect(page.locator(".mail h2")).to_have_text("Invoice 17")
    expect(page.locator("#no-sender")).to_have_count(0)
    click(page, "Learn as ham")
    verdict = site.filter.check(later)
    assert verdict.label != "spam" and verdict.rule == "correspondent"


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
    choose_file(page, "a.eml", gbk)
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
    assert site.filter.internal.label_of(bytes.fromhex(order[0])) == "spam"
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    for identity in reversed(order):
        press(page, "u")
        assert shown(page) == identity
    assert site.counts() == (70, 60)
    expect(page.locator("#waiting")).to_contain_text("3 waiting")

    press(page, "k")
    click(page, "Bring back 1 skipped")
    expect(page.locator("#waiting")).to_contain_text("3 waiting")
    confirm(page, "Erase the queue")
    expect(page.get_by_text("Nothing to review")).to_be_visible()


def click_twice(page, button):
    """The second click comes when the answer to the first is shown, a third of a second later."""
    page.clock.set_fixed_time(0)
    box = button.bounding_box()
    place = box["x"] + 10, box["y"] + 10
    with page.expect_navigation():
        page.mouse.click(*place)
    page.clock.set_fixed_time(0.35)
    page.mouse.click(*place)
    page.wait_for_function("() => !isBusy")


def test_a_double_click_or_key_labels_one_message_and_the_notice_names_it(site, open_page):
    site.queue(NEW[:3])
    page = visit(open_page, site, "review")
    subject = page.locator(".mail h2").inner_text()
    click_twice(page, page.get_by_role("button", name="Spam"))
    assert site.counts() == (70, 61)
    expect(page.get_by_role("status")).to_contain_text(f"Learned as spam: {subject}")
    click(page, "Undo", page.get_by_role("status"))
    assert site.counts() == (70, 60)

    press(page, "h")
    for key in "hs":
        page.keyboard.press(key)
        page.wait_for_function("() => !isBusy")
    assert site.counts() == (71, 60)
    page.clock.set_fixed_time(2)
    with page.expect_navigation():
        page.keyboard.press("h")
    assert site.counts() == (72, 60)


def test_doubted_labels_are_changed_once_confirmed_and_undone(site, open_page):
    wrong = ["本公司优惠代开各类发票，立即点击", "Click now to claim your free prize, winner"]
    site.filter.learn_many((text, "ham") for text in wrong)
    page = visit(open_page, site, "learned?view=doubted")
    rows = page.locator(".entries li")
    expect(page.locator("#coverage")).to_contain_text("Looked at all")
    before, first = rows.count(), rows.first.locator("a").inner_text()
    assert first in wrong
    click_twice(page, rows.first.get_by_role("button", name="Mark as spam"))
    assert site.counts() == (71, 61)
    expect(page.get_by_role("status")).to_contain_text(first)
    press(page, "u")
    assert site.counts() == (72, 60)

    click(page, "Keep as ham", rows.filter(has_text=first))
    go(page, "learned?view=doubted")
    expect(rows).to_have_count(before - 1)
    assert first not in page.locator("main").inner_text() and site.counts() == (72, 60)


def test_undo_outlasts_another_view_and_is_not_lost_while_loading(site, open_page):
    site.queue(NEW[:3])
    page = visit(open_page, site, "review")
    first = shown(page)
    press(page, "s")
    for view in ("Overview", "Review"):
        follow(page, view)
    press(page, "u")
    assert (shown(page), site.counts()) == (first, (70, 60))

    go(page, "review")
    held = []
    page.route("**/review", lambda route: held.append(route), times=1)
    page.keyboard.press("h")
    page.keyboard.press("u")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert (shown(page), site.counts()) == (first, (70, 60))


def test_on_a_phone_the_next_message_is_in_sight(site, open_page):
    site.filter.expire(timedelta(0), keep=0)  # so that advice stands above it
    many = b"To: " + b", ".join(b"reader%d@example.org" % n for n in range(40)) + b"\n"
    site.queue([many + raw + b"\nmore words" * 200 for raw in NEW[:3]])
    page = visit(open_page, site, "review", viewport={"width": 320, "height": 480})
    page.evaluate("scrollTo(0, 900)")
    click(page, "Spam")
    for part in (page.locator(".mail h2"), page.get_by_role("status"), page.locator(".actions")):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".text")).to_be_in_viewport()
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=0.99)
    notice = page.get_by_role("status").bounding_box()
    assert notice["y"] + notice["height"] <= page.locator(".mail").bounding_box()["y"]
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_have_count(0)


def test_a_message_that_was_labelled_elsewhere_is_said_to_be(site, open_page):
    site.queue(NEW[:1])
    page = visit(open_page, site, "review")
    site.filter.learn(NEW[0], "ham")
    press(page, "s")
    subject = Message.parse(NEW[0]).subject
    expect(page.get_by_role("status")).to_contain_text(f"marked as ham elsewhere: {subject}")

    go(page, f"message?id={Message.parse(NEW[0]).identity.hex()}")
    press(page, "s")
    site.filter.learn(NEW[0], "ham")
    press(page, "u")
    expect(page.get_by_role("status")).to_contain_text("marked as ham elsewhere")
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_have_count(0)


def test_a_server_that_does_not_answer_is_said_to(site, open_page):
    site.queue(NEW[:1])
    page = visit(open_page, site, "review")
    page.route("**/review", lambda route: route.abort())
    page.keyboard.press("s")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")


def test_review_needs_no_script(site, open_page):
    site.queue(NEW[:1])
    page = visit(open_page, site, "review", java_script_enabled=False)
    for name, counts in (("Ham", (71, 60)), ("Undo", (70, 60))):
        with page.expect_navigation():
            page.get_by_role("button", name=name).first.click()
        assert site.counts() == counts


def test_without_the_script_a_double_click_labels_one_message(site, open_page):
    site.queue(NEW[:2])
    page = visit(open_page, site, "review", java_script_enabled=False)
    session = page.context.new_cdp_session(page)
    session.send("Animation.enable")
    session.send("Animation.setPlaybackRate", {"playbackRate": 0})  # however slow the machine
    box = page.get_by_role("button", name="Spam").bounding_box()
    place = box["x"] + 10, box["y"] + 10
    with page.expect_navigation():
        page.mouse.click(*place)
    requests = []
    page.on("request", lambda request: requests.append(request.method))
    page.mouse.click(*place)
    go(page, "try")
    assert "POST" not in requests and site.counts() == (70, 61)


def test_search_relabel_and_forget(site, open_page):
    site.filter.learn("犀牛角優\n惠 ＶＩＰ 帳號", "spam")
    page = visit(open_page, site, "learned")
    page.keyboard.press("/")
    page.keyboard.type("「犀牛角优惠 vip」，账号")
    press(page, "Enter")
    rows = page.locator(".entries li")
    expect(rows).to_have_count(1)
    click(page, "Mark as ham")
    assert site.counts() == (71, 60)
    expect(rows.locator("a")).to_be_focused()

    press(page, "Enter")
    expect(page.locator(".text")).to_have_text("犀牛角優 惠 ＶＩＰ 帳號")
    press(page, "s")
    pause(page)
    page.get_by_role("button", name="Forget").click()  # the question is dismissed
    assert site.counts() == (70, 61)
    confirm(page, "Forget")
    assert site.counts() == (70, 60)

    newest = rows.first.inner_text()
    pause(page)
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
    expect(page.locator("#recent")).to_have_count(0)
    site.queue(NEW[:5])
    page.reload()
    for chart in ("#days", "#scores"):
        expect(page.locator(f"{chart} .totals")).to_have_text("Unsure 5")
    expect(page.locator(".cutoff")).to_have_count(2)
    site.filter.learn(NEW[0], "spam")
    page.reload()
    expect(page.locator(".ready")).to_contain_text("Ready")
    rows = page.locator("#recent tbody tr")
    expect(rows.filter(has_text="Unsure").locator("td")).to_have_text(["5", "100.0%", "0", ""])
    expect(rows.filter(has_text="said spam").locator("td")).to_have_text(["1", "20.0%", "0", ""])
    page.locator("#phrases-spam a").first.click()
    expect(page.locator(".entries .badge").first).to_have_text("Spam")


def test_a_correction_counts_on_the_day_of_its_verdict(site, open_page):
    site.queue(NEW[:2])
    site.move_history_back(days=1)
    site.queue(NEW[2:3])
    for raw in NEW[:2]:
        site.filter.learn(raw, "spam")
    page = visit(open_page, site, "overview")
    row = page.locator("#recent tbody tr", has_text="said spam")
    expect(row.locator("td")).to_have_text(["0", "0.0%", "2", "100.0%"])


def test_overview_and_try_give_the_advice_of_status(site, open_page):
    site.filter.learn_many((f"cheap pills, offer {n}", "spam") for n in range(200))
    page = visit(open_page, site, "overview")
    expect(page.locator(".advice")).to_contain_text("3 times more spam than ham")

    site.filter.expire(timedelta(0), keep=0)
    page = visit(open_page, site, "try", locale="zh-CN")
    expect(page.locator(".advice")).to_contain_text("20 封正常邮件和 20 封垃圾邮件")
    site.filter.learn_many((f"agenda for the meeting in room {n}", "ham") for n in range(60))
    site.filter.learn_many((raw, "spam") for raw in sample_mail("spam"))
    go(page, "overview")
    expect(page.locator(".advice")).to_contain_text("中文的正常邮件只学了 0 封")


def test_try_judges_the_text_after_a_file_and_goes_back_between_results(site, open_page):
    page = visit(open_page, site, "try")
    choose_file(page, "first.eml", NEW[0])
    expect(page.locator("#attached")).to_contain_text("first.eml")
    page.go_back()
    expect(page.locator(".mail")).to_have_count(0)
    for text in ("see you tomorrow", "click to win"):
        page.get_by_role("textbox").fill(text)
        click(page, "Check")
        expect(page.locator(".text")).to_have_text(text)
    page.go_back()
    expect(page.locator(".text")).to_have_text("see you tomorrow")
    expect(page.locator("#attached")).to_have_count(0)
    click(page, "Learn as ham")
    assert site.filter.learn("see you tomorrow", "ham") == "known"


def test_a_long_text_is_one_lesson_however_often_it_is_checked(site, open_page):
    text = "Subject: notes\nPrice: low\nthird line \u202e\n\n" + "the agenda, again\n" * 1000
    page = visit(open_page, site, "try")
    page.get_by_role("textbox").fill(text)
    for label in ("spam", "ham"):
        click(page, "Check")
        expect(page.locator(".text")).to_contain_text("Price: low third line")
        click(page, f"Learn as {label}")
    assert site.counts() == (71, 60) and site.filter.learn(text, "ham") == "known"


def test_a_file_that_is_no_mail_is_refused_in_the_browsers_language(site, open_page):
    page = visit(open_page, site, "try", locale="zh-CN")
    for name, start in (("报价.pdf", b"%PDF-1.7\n%\xe2\xe3\n"), ("a.msg", b"\xd0\xcf\x11\xe0")):
        choose_file(page, name, start + b"1 0 obj stream" * 50)
        expect(page.get_by_role("alert")).to_contain_text(f"“{name}”不是邮件文件")
        expect(page.locator(".verdict")).to_have_count(0)


def test_the_passage_that_decided_is_shown(site, open_page):
    filler = "\n".join(Message.parse(raw).text for raw in sample_mail("ham")[:30])
    advert = "\n".join(Message.parse(raw).text for raw in sample_mail("spam")[:8])
    page = visit(open_page, site, "try")
    page.get_by_role("textbox").fill(f"{filler}\n{advert}\n{filler}")
    click(page, "Check")
    expect(page.locator(".deciding h3")).to_have_text("The passage that decided")
    assert page.locator(".deciding mark.spam.level3").first.inner_text() in advert


@pytest.mark.parametrize(
    ("locale", "scheme", "names"),
    [
        ("en-GB", "light", ["Try", "Review", "Learned", "History", "Senders", "Overview"]),
        ("zh-CN", "dark", ["试判", "复核", "已学习", "判定记录", "发件人", "概览"]),
        ("zh-TW", "light", ["試判", "複核", "已學習", "判定紀錄", "寄件者", "總覽"]),
    ],
)
def test_languages_and_themes_fit_a_phone(site, open_page, locale, scheme, names):
    long = f"Subject: {'w' * 300}\nFrom: {'f' * 300}\n\n{'x' * 900}".encode()
    site.queue([long])
    site.filter.learn(long + b"y", "spam")
    site.filter.senders.block(f"@{'d' * 60}.example")
    site.judge(f"From: {'b' * 60}@{'d' * 60}.example\n\nhello".encode(), "u" * 60)
    phone = {"width": 320, "height": 640}
    page = open_page(site.link(), locale=locale, color_scheme=scheme, viewport=phone)
    for view, name in zip(VIEWS, names, strict=True):
        go(page, view)
        expect(page.locator("h1")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view
    red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
    assert (int(red) < 60) == (scheme == "dark")


def test_mail_stays_text_and_loads_nothing(site, open_page):
    markup = f'<img src="{site.url}/pixel"><a href="{site.url}/lure">open</a><script>x=1</script>'
    escaped = markup.replace("<", "&lt;")
    raw = (
        f"Subject: {markup}\nFrom: \"'>{markup}\u202egpj.exe\n"
        f"Content-Type: text/html; charset=utf-8\n\n{markup} {escaped}"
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
    go(page, "learned")
    assert_inert()
    page.locator(".entries a").first.click()
    page.wait_for_selector(".mail")
    assert_inert()
    go(page, "history")
    assert_inert()
    go(page, "try")
    page.get_by_role("textbox").fill(f"</textarea>{markup}")
    click(page, "Check")
    assert_inert()
    own = rf"{site.url}/~[\w-]+/(static/|learned|message|history|try)"
    assert requests and all(re.match(own, url) for url in requests)


def test_a_form_on_another_origin_cannot_relabel(site, open_page):
    identity = Message.parse(sample_mail("ham")[0]).identity.hex()
    page = open_page(site.link())
    target = urljoin(page.url, "learned")
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    form = f'<form method=post action="{target}"><button name=act value=spam.{identity}>Go'
    page.route(f"{elsewhere}/*", lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(f"{elsewhere}/form")
    with page.expect_response(target) as response:
        page.get_by_role("button").click()
    assert response.value.status == 403 and site.counts() == (70, 60)
