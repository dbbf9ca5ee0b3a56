import re
import shlex
import signal
import socket
import subprocess

import pytest
from imap_server import PASSWORD, UNUSUAL, free_port, until
from support import BIN, ROOT


def over_tls(box, *more, status=0, host="localhost", trusted=True):
    trust = ["--ca-file", box.server.certificate] if trusted else []
    way = ["--security", "tls", "--host", host, "--port", box.server.tls_port]
    return box.run(*way, *trust, *more, status=status)


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_certificates_are_verified(box, security):
    way = ["--security", security] + ["--port", box.server.port] * (security == "starttls")
    assert "first run" in over_tls(box, *way)
    assert "is not trusted" in over_tls(box, *way, trusted=False, status=1)
    assert "mismatch" in over_tls(box, *way, host="127.0.0.1", status=1)


def test_tls_on_a_plain_port_says_what_to_do(box):
    assert "--security starttls" in over_tls(box, "--port", box.server.port, status=1)


def test_a_missing_certificate_file_is_named(box):
    assert "certificates in /nowhere" in over_tls(box, "--ca-file", "/nowhere", status=1)


def test_a_refused_starttls_sends_no_password(box):
    box.proxy.before = lambda x: x == "STARTTLS" and "NO Not today"
    box.run("--security", "starttls", status=1)
    assert not any(re.match("LOGIN|AUTH", command) for command in box.proxy.commands)


def test_secrets_come_from_commands_or_the_environment(box, monkeypatch):
    monkeypatch.delenv("BAYESIFT_IMAP_PASSWORD")
    assert "there is no password" in box.run(status=1)
    box.run("--password-command", f"printf '{PASSWORD}\\r\\nnotes\\n'")
    box.run("--token-command", f"echo {PASSWORD}")
    assert "AUTHENTICATE XOAUTH2" in box.proxy.commands
    assert "failed with status 3" in box.run("--password-command", "exit 3", status=1)
    assert "printed nothing" in box.run("--token-command", "true", status=1)
    for flag in ("--password", "--token"):
        output = box.run(flag, PASSWORD, status=1)
        assert "cannot be given in arguments" in output
        assert PASSWORD not in output
    monkeypatch.setenv("BAYESIFT_IMAP_TOKEN", PASSWORD)
    box.run()


def test_a_wrong_password_ends_even_a_watcher(box, monkeypatch):
    monkeypatch.setenv("BAYESIFT_IMAP_PASSWORD", "hunter2")
    output = box.run("--watch", status=1)
    assert "refused the login" in output and "([AUTHENTICATIONFAILED] Authentication" in output
    assert "hunter2" not in output
    assert "app password" not in box.run("--token-command", "echo expired", status=1)


@pytest.mark.parametrize("status", ["NO", "BAD"])
def test_a_refusal_is_shown_as_text_without_the_password(box, monkeypatch, status):
    monkeypatch.setenv("BAYESIFT_IMAP_PASSWORD", "it's")
    box.proxy.before = lambda x: x.startswith("LOGIN") and f'{status} 密码 "it\'s" 错误'
    output = box.run(status=1)
    assert '密码 "..." 错误)' in output and "b'" not in output


def advertise(box, capabilities):
    """Changes what the server says it can do before the login."""
    box.proxy.rewrite_reply = lambda line: re.sub(
        rb"CAPABILITY [^]\r]*AUTH=[^]\r]*", b"CAPABILITY IMAP4rev1 " + capabilities, line
    )


def test_no_password_goes_to_a_server_that_takes_none(box):
    advertise(box, b"LOGINDISABLED STARTTLS")
    assert "--security starttls" in box.run(status=1)
    advertise(box, b"AUTH=XOAUTH2 LOGINDISABLED SASL-IR")  # as Outlook.com does
    output = box.run(status=1)
    assert "--token-command" in output and "app password" not in output
    assert not any(re.match("LOGIN|AUTH", command) for command in box.proxy.commands)
    box.run("--token-command", f"echo {PASSWORD}")


def test_a_server_may_forbid_only_the_login_command(box):
    advertise(box, b"LOGINDISABLED AUTH=PLAIN")
    box.run()
    assert not any(command.startswith("LOGIN") for command in box.proxy.commands)


def test_a_login_and_password_beyond_ascii(box, monkeypatch):
    monkeypatch.setenv("BAYESIFT_IMAP_PASSWORD", UNUSUAL["password"])
    assert "first run" in box.run("--login", UNUSUAL["login"])


def test_id_comes_before_any_folder_is_opened(box):
    """As 163.com demands."""

    def demand_id(command):
        names = [x.split()[0] for x in box.proxy.commands if x]
        is_named = "LOGIN" in names and "ID" in names[names.index("LOGIN") :]
        return re.match("SELECT|EXAMINE", command) and not is_named and "NO Unsafe Login"

    box.proxy.before = demand_id
    box.run()
    assert any(x.startswith('ID ("name" "bayesift" "version"') for x in box.proxy.commands)


def test_a_folder_that_cannot_be_read_holds_up_no_other(box):
    box.run()
    raw = box.new("spam")
    box.proxy.before = lambda x: x == 'EXAMINE "Archive"' and "NO Permission denied"
    assert "cannot read Archive" in box.run(status=1)
    assert box.where(raw) == (0, 1)


def test_an_absent_or_silent_server_is_an_error(box):
    assert "no connection to 127.0.0.1" in box.run("--port", free_port(), status=1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timed out" in box.run("--port", silent.getsockname()[1], "--timeout", 1, status=1)


@pytest.mark.parametrize(("box", "interval"), [("full", 600), ("plain", 1)], indirect=["box"])
def test_watching_survives_a_lost_connection(box, interval):
    box.run()
    watcher = box.start("--watch", "--interval", interval)
    for is_last in (False, True):
        box.proxy.commands.clear()
        until(
            lambda: any(x.startswith("IDLE" if interval > 1 else "EX") for x in box.proxy.commands)
        )
        raw = box.new("spam")
        until(lambda raw=raw: box.where(raw) == (0, 1))
        if not is_last:
            box.proxy.cut()
    assert ("IDLE" in box.proxy.commands) == (interval > 1)
    box.move(raw, box.junk, "INBOX")
    until(lambda: box.learned(raw) == "ham!")
    watcher.send_signal(signal.SIGTERM)
    assert watcher.wait(20) == 0
    assert b"trying again" in watcher.stdout.read()


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('password = "x"', "cannot be given in arguments or settings"),
        ("hots = 1", "unknown setting 'hots' in [imap]"),
        ('interval = "60"', "interval must be a whole number"),
        ('ignore = "Lists"', "ignore must be a list"),
        ('junk = "Nowhere"', "there is no folder 'Nowhere'"),
        ('junk = "inbox"', "the inbox cannot"),
    ],
)
def test_bad_settings_name_their_cause(box, table, complaint):
    (box.store / "settings.toml").write_text(f"[imap]\n{table}\n")
    assert complaint in box.run(status=1)


def test_the_manual(box, tmp_path, monkeypatch):
    """Runs its commands and settings, with this server in the place of the example's."""
    page = (ROOT / "docs/imap.md").read_text().replace("li@example.org", box.login)
    page = page.replace("pass show mail", f"echo {PASSWORD}")
    page = page.replace("imap.example.org", "localhost")
    monkeypatch.delenv("BAYESIFT_IMAP_PASSWORD")
    monkeypatch.setenv("BAYESIFT_DB", str(box.store))
    monkeypatch.setenv("SSL_CERT_FILE", str(box.server.certificate))
    (settings,) = re.findall(r"(?s)```toml\n(.*?)```", page)
    box.client.create_folder("Lists")
    commands = re.findall(r"(?m)^bayesift (imap.*)", page)
    assert len(commands) >= 3
    for command in commands:
        arguments = [BIN / "bayesift", *shlex.split(command), "--port", str(box.server.tls_port)]
        if "--host" in command:
            assert b"first run" in subprocess.check_output(arguments)
            continue
        (box.store / "settings.toml").write_text(settings)
        raw = box.new("spam")
        box.processes.append(subprocess.Popen(arguments))
        until(lambda raw=raw: box.where(raw) == (0, 1))
        assert box.processes[-1].poll() is None


def test_the_chinese_guide(box, tmp_path):
    page = (ROOT / "docs/mailbox.zh.md").read_text().replace("li@qq.com", box.login)
    page = page.replace("imap.qq.com", "localhost")
    page = page.replace("bayesift imap", f"bayesift imap --port {box.server.tls_port}")
    (tmp_path / ".mail-code").write_text(f"{PASSWORD}\n")
    variables = {"HOME": tmp_path, "PATH": f"{BIN}:/usr/bin:/bin", "BAYESIFT_DB": box.store}
    variables["SSL_CERT_FILE"] = box.server.certificate
    (box.store / "settings.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", page)[1])
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    script = re.sub(r"pipx .*|bayesift ui", "", script).replace("--watch", "")
    output = subprocess.check_output(["sh", "-ec", script], env=variables, text=True)
    for expected in ("junk: Junk", "Ready.", "nothing new", "Allowed @supplier.example"):
        assert expected in output
