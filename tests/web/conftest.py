import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import sync_playwright
from starlette.testclient import TestClient
from support import need

from bayesift import Filter, Message
from bayesift.review import Recorder
from bayesift.samples import sample_mail
from bayesift.server.tokens import TokenBook
from bayesift.web import create_app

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
        self.tokens = TokenBook(self.filter)
        self.app = create_app(self.filter, self.tokens.identify)
        self.url = ""

    def token(self, user=None):
        return self.tokens.issue(user) if user else self.tokens.admin_token()

    def client(self, user=None):
        client = TestClient(self.app, "http://localhost", headers={"origin": "http://localhost"})
        assert client.post("/sign-in", data={"token": self.token(user)}).status_code == 200
        return client

    def queue(self, raws, user=None):
        """Records messages as unsure, whatever the model says."""
        recorder = Recorder(self.filter)
        for message in map(Message.parse, raws):
            verdict = self.filter.check(message, user=user)._replace(label="unsure")
            recorder.record(message, verdict, user)
        recorder.close()

    def counts(self, user=None):
        status = self.filter.status(user=user)
        return status.ham, status.spam


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "store")
    with site.filter:
        yield site


@pytest.fixture
def served(site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(site.app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        site.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield site
        server.should_exit = True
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
