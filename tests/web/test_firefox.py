"""The main paths in Debian's Firefox, which Playwright cannot drive."""

import json
import shutil
import socket
import subprocess
from urllib.parse import urljoin

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette
from support import need

from bayesift import Message
from bayesift.samples import sample_mail

NEW = sample_mail("new")
PATIENCE = 60
QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "intl.accept_languages": "en",
}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def go(self, view):
        self.driver.navigate(urljoin(self.driver.get_url(), view))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def wait_for(self, selector, text):
        script = "return document.querySelector(arguments[0])?.textContent"
        Wait(self.driver, PATIENCE, 0.05).until(
            lambda driver: text in (driver.execute_script(script, [selector]) or ""),
            message=f"{selector} lacks {text}",
        )

    def pause(self):
        """Stands for the second that a person takes, after which a click or key counts again."""
        later = "const now = window.Date.now; window.Date.now = () => now() + 1000"
        self.driver.execute_script(later, sandbox=None)

    def click(self, selector, times=1):
        self.pause()
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(0, 0, duration=0, origin=self.find(selector)).click()
        for _ in range(times - 1):
            mouse.pause(250).click()
        mouse.perform()

    def press(self, key):
        self.pause()
        self.driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr")
    need(program, "firefox-esr")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    profile = tmp_path / "profile"
    profile.mkdir()
    preferences = {**QUIET, "marionette.port": port}
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = Marionette("127.0.0.1", port)
            driver.raise_for_port(PATIENCE)
            driver.start_session()
            yield Firefox(driver)
            driver.delete_session()
        finally:
            process.terminate()


def test_the_main_paths(site, firefox, tmp_path):
    site.queue(NEW[:3], "li")
    firefox.driver.navigate(f"{site.url}/review")
    firefox.find("#token").send_keys(site.token("li"))
    firefox.click(".primary")
    firefox.wait_for("#waiting", "3 waiting")
    firefox.click("button[value=spam]", times=2)
    firefox.wait_for(".notice", "Learned as spam")
    firefox.press("h")
    firefox.wait_for(".notice", "Learned as ham")
    assert site.counts("li") == (1, 1)
    firefox.go("overview")
    firefox.wait_for(".ready", "Ready")
    firefox.go("review")
    firefox.press("u")
    firefox.wait_for(".notice", "Undone")
    assert site.counts("li") == (0, 1)

    firefox.go("try")
    (tmp_path / "first.eml").write_bytes(NEW[4])
    firefox.find("input[type=file]").send_keys(str(tmp_path / "first.eml"))
    firefox.wait_for(".mail h2", Message.parse(NEW[4]).subject)
    firefox.find("#text").send_keys("see you tomorrow")
    firefox.click(".primary")
    firefox.wait_for(".text", "see you tomorrow")
    firefox.driver.go_back()
    firefox.wait_for("#attached", "first.eml")
    firefox.click("button[value=ham]")
    firefox.wait_for(".notice", "Learned as ham")
    assert site.filter.learn(NEW[4], "ham", user="li") == "known"

    firefox.go("history")
    firefox.click("button[value^=block]")
    firefox.wait_for(".entries", "is on your block list")
    firefox.go("senders")
    firefox.wait_for("#block bdi", site.filter.senders.list(user="li")[0].who)
    firefox.click(".who button")
    firefox.wait_for("h1", "Sign in")
