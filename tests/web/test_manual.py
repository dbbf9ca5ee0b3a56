"""The commands of docs/review.md, as a user runs them."""

import mailbox
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect
from support import BIN, ROOT, run
from web.driving import confirm, follow, pause, press

from bayesift import Filter, Message
from bayesift.samples import sample_mail

MANUAL = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")
UI, UI_ON_MAIL, SERVE, ADMIN_TOKEN, USER_TOKEN, HISTORY = re.findall(r"(?m)^bayesift (.*)", MANUAL)


@contextmanager
def running(command):
    arguments = [BIN / "bayesift", *command.split()]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
    assert process.returncode == 0


def line_with(text, process):
    return next(line.strip() for line in process.stdout if text in line)


def test_ui_signs_in_a_new_user_and_says_how_to_fill_the_queue(open_page):
    with running(UI) as process:
        link = line_with("http://127.0.0.1:", process)
        page = open_page(link)
        for view in ("Learned", "Overview"):
            page.get_by_role("link", name=view).click()
            page.get_by_text("Nothing is learned yet").first.wait_for()
        page.get_by_role("link", name="Review").click()
        page.get_by_text("queue = true").wait_for()
        (cookie,) = page.context.cookies()
        assert len(cookie["path"]) > 10 and cookie["path"] in page.url
        assert httpx.get(page.url, trust_env=False).status_code == 401
        assert httpx.get(f"{link}x", trust_env=False).status_code == 401


def test_ui_reviews_a_mailbox_and_stores_only_what_is_labelled(open_page, tmp_path):
    maildir = mailbox.Maildir(tmp_path / "Maildir")
    for raw in sample_mail("new"):
        maildir.add(raw)
    with running(UI_ON_MAIL.replace("~", str(tmp_path))) as process:
        page = open_page(line_with("http://", process))
        page.get_by_text("8 waiting").wait_for()
        for key in "shku":
            press(page, key)
        page.get_by_text("19 more ham and 19 more spam").wait_for()
        page.get_by_text("6 waiting").wait_for()
    with Filter() as spam_filter:
        assert spam_filter.internal.review(user="li").queue().front(1).waiting == 0
        assert [spam_filter.internal.review(user=x).sample().counts for x in (None, "li")] == [
            [0, 0],
            [1, 1],
        ]
    assert len(maildir) == 8


def test_ui_shows_no_forgotten_message_and_an_old_tab_is_told_what_to_do(open_page, tmp_path):
    private, other = sample_mail("new")[:2]
    maildir = mailbox.Maildir(tmp_path / "Maildir")
    for raw in (private, other):
        maildir.add(raw)
    with Filter() as spam_filter:
        spam_filter.learn(private, "ham", by_person=False)  # as `learn --mailbox` does
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running(f"ui {tmp_path}/Maildir --port {port}") as process:
        page = open_page(line_with("http://", process))
        expect(page.locator("#waiting")).to_contain_text("2 waiting")
        follow(page, "Learned")
        assert "your own mailbox or file" in confirm(page, "Forget")
        follow(page, "Review")
        expect(page.locator("#waiting")).to_contain_text("1 waiting")
        assert Message.parse(private).subject not in page.locator("main").inner_text()
        (tmp_path / "other.eml").write_bytes(other)
        run("forget", tmp_path / "other.eml")
        page.reload()
        expect(page.locator("main")).to_contain_text("dropped its copy")
        assert Message.parse(other).subject not in page.locator("main").inner_text()
    with running(f"ui --port {port}") as process:
        line_with("http://", process)
        for address in (page.url, f"http://127.0.0.1:{port}/"):
            page.goto(address)
            expect(page.get_by_role("alert").first).to_contain_text("prints a new link")


def test_ui_names_what_stops_it(tmp_path):
    assert b"cannot read" in run("ui", tmp_path / "absent", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert b"cannot listen" in run("ui", "--port", taken.getsockname()[1], status=1).stderr


def test_the_daemons_doubtful_mail_reaches_its_page(open_page, tmp_path):
    Filter().close()
    settings = re.search(r"(?s)```toml\n(.*?)```", MANUAL)[1]
    (tmp_path / "default-store" / "settings.toml").write_text(settings)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    url = f"http://127.0.0.1:{port}"
    with running(SERVE.replace("7832", port) + " --workers 2") as process:
        line_with("ready", process)
        admin, user = (run(*x.split()).stdout.decode().strip() for x in (ADMIN_TOKEN, USER_TOKEN))
        headers = {"authorization": f"Bearer {user}", "content-type": "message/rfc822"}
        raw = b"From: ann@supplier.example\nSubject: Invoice\n\nPlease remit\n"
        httpx.post(f"{url}/v1/check", content=raw, headers=headers, trust_env=False)
        page = open_page(f"{url}/sign-in?token={user}")
        deadline = time.monotonic() + 20
        while not page.locator(".mail").count():
            assert time.monotonic() < deadline
            page.reload()
        assert b"from ann@supplier.example to li" in run(*HISTORY.split()).stdout
        administrator = open_page(f"{url}/sign-in?token={admin}")
        assert "Nothing to review" in administrator.content()
        with page.expect_navigation():
            page.keyboard.press("s")

        try_page = httpx.URL(page.url).join("try")

        # Each new connection may reach either worker.
        def statuses(**request):
            return {httpx.get(try_page, trust_env=False, **request).status_code for _ in range(6)}

        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
        assert statuses(cookies=cookies) == {200}
        pause(page)
        with page.expect_navigation():
            page.get_by_role("button", name="Sign out").click()
        assert statuses(cookies=cookies) == {401}
        (tmp_path / "default-store" / "admin-token").write_text("replaced")
        assert administrator.reload().status == 401
        assert statuses(headers={"authorization": "Bearer replaced"}) == {200}
    with Filter() as spam_filter:
        assert spam_filter.learn(raw, "spam", user="li") == "known"
