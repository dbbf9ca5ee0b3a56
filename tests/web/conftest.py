import shutil
import socket
import threading

import httpx
import pytest
import uvicorn
from playwright.sync_api import sync_playwright
from support import need

from bayesift import Filter, Message
from bayesift.frontends.web.app import create_app
from bayesift.samples import sample_mail

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Site:
    """A filter that has learned the sample mail, with its queue on, and its page."""

    def __init__(self, folder):
        self.folder = folder
        self.filter = Filter(folder, review={"queue": True, "hosts": ["mail.example.org"]})
        self.filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x))
        self.tokens = self.filter.internal.tokens()
        self.app = create_app(self.filter, self.tokens.identify)
        self.url = ""
        self.clients = []

    def token(self, user=None):
        return self.tokens.issue(user) if user else self.tokens.admin_token()

    def link(self, user=None):
        return f"{self.url}/sign-in?token={self.token(user)}"

    def stranger(self, **headers):
        options = {"follow_redirects": True, "trust_env": False, "verify": False}
        self.clients.append(httpx.Client(base_url=self.url, headers=headers, **options))
        return self.clients[-1]

    def client(self, user=None):
        client = self.stranger(origin=self.url)
        answer = client.post("/sign-in", data={"token": self.token(user)})
        assert answer.status_code == 200
        client.base_url = answer.url.join("./")
        return client

    def queue(self, raws, user=None):
        """Records messages as unsure, whatever the model says."""
        recorder = self.filter.internal.recorder()
        for message in map(Message.parse, raws):
            verdict = self.filter.check(message, user=user)._replace(label="unsure")
            recorder.record(message, verdict, user)
        recorder.close()

    def judge(self, raw, user=None, **envelope):
        """Checks a message and records its verdict, as the daemon does."""
        message, recorder = Message.parse(raw), self.filter.internal.recorder()
        verdict = self.filter.check(message, user=user, recipients=envelope.get("recipients", ()))
        recorder.record(message, verdict, user, **envelope)
        recorder.close()
        return verdict

    def move_history_back(self, days):
        with self.filter._live.store.ledger.database.writing() as connection:
            connection.execute("UPDATE history SET time = time - ?", (days * 86_400,))
            connection.execute("UPDATE tallies SET period = period - ?", (days,))

    def counts(self, user=None):
        status = self.filter.status(user=user)
        return status.ham, status.spam


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "store")
    with site.filter, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(site.app, log_config=None, ws="none", lifespan="off")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        site.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield site
        for client in site.clients:
            client.close()
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    need(chromium, "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a link. The test fails if a script does, or if a page breaks its own policy."""
    contexts, faults = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
