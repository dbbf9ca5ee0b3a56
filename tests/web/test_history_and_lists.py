"""History and Senders, in Chromium."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from web.driving import choose_file, click, confirm, follow, go, press, visit

from bayesift import Message
from bayesift.model.verdict import Verdict
from bayesift.samples import sample_mail

ADVERT = Message.parse(sample_mail("spam")[0]).text
FAILED = "Authentication-Results: mx.example.org; dmarc=fail header.from=parts.example\n"


def mail(sender="sales@parts.example", more=""):
    return f"{more}From: Sales <{sender}>\nSubject: Offer\n\n{ADVERT}".encode()


def rows(page):
    return page.locator(".entries li")


def test_history_shows_the_sum_and_allows_the_sender(site, open_page):
    terms = site.filter.explain(mail(), user="li").terms
    site.judge(mail(), "li", queue_id="4F2AB91")
    site.judge(mail(), "wang")
    page = visit(open_page, site, "history?q=parts", "li")
    expect(rows(page)).to_contain_text(re.compile(r"Spam.*li.*evidence decided.*4F2AB91", re.S))
    assert len(terms) > 1
    shown = [f"{name} {weight:+.2f}".replace("-", "−") for name, weight in terms]
    expect(page.locator(".terms > span")).to_have_text(shown)
    click(page, "Allow sender")
    expect(page.get_by_role("status")).to_contain_text("Allowed from now on")
    expect(rows(page)).to_contain_text("sales@parts.example is on your allow list")
    expect(page.get_by_role("searchbox")).to_have_value("parts")
    assert [site.filter.check(mail(), user=x).label for x in ("li", "wang")] == ["ham", "spam"]

    go(page, "try")
    choose_file(page, "junk.eml", mail())
    expect(page.locator(".verdict")).to_contain_text("Its sender is on the allow list")


def test_an_address_is_found_however_it_is_pasted(site, open_page):
    site.judge(mail(), "li")
    site.judge(mail("ann@other.example"), "sales")
    page = visit(open_page, site, "history")
    for pasted, count in [
        ("Parts Desk <sales@parts.example>", 1),
        ("mailto:sales@parts.example", 1),
        ("sales＠parts.example;", 1),
        ("sales\u200b@parts.example", 1),
        ("sales", 2),
    ]:
        page.get_by_role("searchbox").fill(pasted)
        press(page, "Enter")
        expect(rows(page)).to_have_count(count)
        expect(rows(page).last).to_contain_text("sales@parts.example")


def test_overview_leads_to_a_days_verdicts_and_history_pages_through_them(site, open_page):
    def record(numbers, label):
        recorder = site.filter.internal.recorder()
        for number in numbers:
            message = Message.parse(mail(f"n{number}@parts.example"))
            recorder.record(message, Verdict(label, 0.5, 0.0, 3.0), "li")
        recorder.close()

    record(range(100, 103), "spam")
    site.move_history_back(days=1)
    record(range(60), "spam")
    record(range(60, 64), "ham")
    page = visit(open_page, site, "overview", timezone_id="Asia/Kathmandu", locale="en-GB")
    follow(page, "60", page.locator("#recent"))
    expect(rows(page).locator(".badge")).to_have_text(["Spam"] * 50)
    then = datetime.fromtimestamp(site.filter.history("n59@")[0].time, ZoneInfo("Asia/Kathmandu"))
    expect(rows(page).first.locator("time")).to_contain_text(f"{then:%H:%M}")
    record([70], "spam")  # new mail must not shift the next page
    follow(page, "Older")
    expect(rows(page).locator("b bdi")).to_have_text([f"n{9 - n}@parts.example" for n in range(10)])
    click(page, "Block sender")
    expect(rows(page).first).to_contain_text("n9@parts.example is on the site's block list")
    follow(page, "Newer")
    expect(rows(page).first).to_contain_text("n70@")
    page.get_by_role("combobox").select_option("ham")
    click(page, "Search")
    expect(rows(page)).to_have_count(4)
    go(page, "overview")
    follow(page, "3", page.locator("#recent"))
    expect(rows(page)).to_have_count(3)
    follow(page, "Show all days")
    expect(rows(page)).to_have_count(50)


def test_a_recipients_block_is_named_and_the_administrator_can_overrule_it(site, open_page):
    site.filter.senders.block("@parts.example", user="li")
    page = visit(open_page, site, "senders")
    page.get_by_label("Allow list").fill("sales@parts.example")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("can still be junked")
    expect(page.locator("#exceptions")).to_contain_text("@parts.example is on li's block list")

    assert site.judge(mail(), "li").rule == "blocked"
    go(page, "history")
    expect(rows(page)).to_contain_text("@parts.example is on li's block list")
    click(page, "Allow for li")
    expect(page.get_by_role("status")).to_contain_text("Allowed from now on")
    assert site.filter.check(mail(), user="li").rule == "allowed"
    click(page, "Remove")
    click(page, "Remove @parts.example")
    expect(rows(page)).to_contain_text("sales@parts.example is on the site's allow list")
    assert not site.filter.senders.list(user="li")


def test_a_user_overrules_the_sites_entry_and_cannot_remove_it(site, open_page):
    site.filter.senders.block("*.example")
    site.judge(mail(), "li")
    page = visit(open_page, site, "history", "li")
    expect(rows(page)).to_contain_text(".example is on the site's block list")
    expect(rows(page).get_by_role("button")).to_have_text(["Allow sender"])
    click(page, "Allow sender")
    assert site.filter.check(mail(), user="li").rule == "allowed"


@pytest.mark.parametrize("more", ["", "List-Id: <news.lists.example>\n"], ids=["direct", "list"])
def test_a_sender_that_fails_authentication_is_offered_the_waiver(site, open_page, more):
    raw = mail(more=FAILED + more)
    site.judge(raw, "li")
    page = visit(open_page, site, "history", "li")
    click(page, "Allow sender")
    assert site.filter.check(raw, user="li").label == "spam"
    expect(page.get_by_role("status")).to_contain_text("can still be junked")
    expect(rows(page)).to_contain_text("as its sender failed authentication")
    assert "by forging" in confirm(page, "Allow without authentication", rows(page))
    expect(page.get_by_role("status")).to_contain_text("Allowed from now on")
    assert site.filter.check(raw, user="li").rule == "allowed"
    follow(page, "Senders")
    expect(page.locator("#allow li")).to_contain_text("without authentication")


def test_a_user_is_told_if_their_mail_is_checked_without_their_lists(site, open_page):
    site.judge(mail(more="To: li@example.org\n"))
    page = visit(open_page, site, "history", "li@example.org")
    click(page, "Allow sender")
    expect(page.get_by_role("status")).to_contain_text("can still be junked")
    expect(rows(page)).to_contain_text("only the site's lists count")


def test_enter_adds_a_sender_to_the_list_whose_box_it_is_in(site, open_page):
    site.filter.senders.block("site@example.net")
    page = visit(open_page, site, "senders", "li")
    for who, name in (("Ann <ANN@example.com>", "Allow list"), ("@example.org", "Block list")):
        page.get_by_label(name).fill(who)
        press(page, "Enter")
    expect(page.locator("#allow li bdi")).to_have_text(["ann@example.com"])
    expect(page.locator("#block li bdi")).to_have_text(["@example.org"])
    click(page, "Remove", page.locator("#block"))
    assert [entry.who for entry in site.filter.senders.list(user="li")] == ["ann@example.com"]
    page.get_by_label("Allow list").fill("ann")
    click(page, "Allow")
    expect(page.get_by_role("alert")).to_contain_text("“ann” is not an address")
