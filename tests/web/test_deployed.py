"""The page as a site runs it: on PostgreSQL, behind nginx, with a milter and an IMAP watcher."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from imap_server import DOVECOT, PASSWORD, Dovecot, Person
from playwright.sync_api import expect
from server.serving import HAM, SPAMS, Daemon, added, blocks, free_port, is_listening, wait_for
from store.postgres_server import PROGRAMS, Postgres
from support import need, run, train
from web.driving import click, confirm, follow, press

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
HOST = "mail.localhost"  # Chromium takes it for loopback, and the page only if `hosts` names it
SETTINGS = f"""
local_domains = ["example.org"]
[review]
queue = true
hosts = ["{HOST}"]
"""


@contextmanager
def tls_proxy(folder, certificates, daemon):
    """Serves the page with the manual's lines, and yields its address."""
    port, location = free_port(), blocks("review.md", "Behind a proxy")[0]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificates}/cert.pem;
                ssl_certificate_key {certificates}/key.pem;
                {location.replace("7832", str(daemon.port("http")))}
            }}
        }}""")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_for(lambda: is_listening(("127.0.0.1", port)))
            yield f"https://{HOST}:{port}/spam/"
        finally:
            nginx.terminate()


def test_a_user_finds_and_corrects_verdicts(open_page, tmp_path, monkeypatch):
    need(PROGRAMS and DOVECOT and NGINX, "PostgreSQL, Dovecot and nginx")
    (tmp_path / "settings.toml").write_text(SETTINGS)
    monkeypatch.setenv("BAYESIFT_CONFIG", str(tmp_path / "settings.toml"))
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BAYESIFT_IMAP_PASSWORD", PASSWORD)
    by_milter, by_watcher = SPAMS[:2]
    with (
        Postgres() as postgres,
        Dovecot() as dovecot,
        Daemon.on(store := train(postgres.new_database())) as daemon,
        tls_proxy(tmp_path, dovecot.root, daemon) as url,
    ):
        for raw in (by_milter, HAM, "Subject: ζξψ\n\nωφχ".encode()):
            daemon.milter(raw, "li@example.org")
        person = Person(dovecot)
        way = ["--host", "127.0.0.1", "--port", dovecot.port, "--security", "none"]
        watch = ["imap", "--db", store, "--user", "li", "--login", person.login, *way]
        run(*watch)
        person.put(by_watcher)
        run(*watch)
        person.close()

        page = open_page(f"{url}history?label=spam", ignore_https_errors=True)
        page.get_by_label("Token").fill(run("token", "add", "li", "--db", store).stdout.decode())
        press(page, "Enter")
        (cookie,) = page.context.cookies()
        assert cookie["secure"] and re.fullmatch(r"/spam/~[\w-]{16}", cookie["path"])
        rows = page.locator(".entries li")
        wait_for(lambda: page.reload() and rows.count() == 2)
        expect(rows.locator(".terms")).to_have_text([re.compile(r"words \+.*headers", re.S)] * 2)
        click(page, "Allow sender", rows.filter(has_text="li@example.org"))
        expect(page.get_by_role("status")).to_contain_text("Allowed from now on")
        wait_for(lambda: added(daemon.milter(by_milter, "li@example.org"))[0][1] == "ham")

        follow(page, "Review")
        subject = page.locator(".mail h2").inner_text()
        press(page, "s")
        follow(page, "Overview")
        follow(page, "2", page.locator("#recent tr", has=page.locator(".badge.spam")))
        expect(rows).to_have_count(2)
        follow(page, "Learned")
        expect(rows.first).to_contain_text(subject)
        confirm(page, "Forget")
        assert subject not in page.content()
        click(page, "Sign out")
        assert page.url.startswith(url) and not page.context.cookies()
