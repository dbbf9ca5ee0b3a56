import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import product

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import HAM, ROOT, SPAM, Daemon, blocks, wait_for
from support import BIN, need, run

from bayesift import Filter
from bayesift.frontends.daemon.api import CALLS

GUARDED = [(call.method, call.path) for call in CALLS]


def test_check_agrees_with_the_library(daemon):
    texts = ["代开发票，请加微信", "Agenda for the meeting", "", "\ud800 lone"]
    with Filter(daemon.store) as spam_filter:
        expected = [verdict._asdict() for verdict in spam_filter.check_many([SPAM, *texts])]
    as_json = {"Content-Type": "application/json; charset=utf-8"}
    assert daemon.post("check", content=SPAM) == expected[0]
    assert daemon.post("check", json={"text": texts[0]}) == expected[1]
    many = daemon.post("check", content=json.dumps({"texts": texts}), headers=as_json)
    assert many == {"results": expected[1:]}
    in_gbk = {"Content-Type": "text/plain; charset=GBK"}
    assert daemon.post("check", content=texts[0].encode("gbk"), headers=in_gbk) == expected[1]
    assert daemon.post("check", json={"texts": []}) == {"results": []}


def test_explain_lists_phrases(daemon):
    explanation = daemon.post("explain", content=SPAM, params={"top": 2})
    assert explanation["label"] == "spam"
    assert [item["weight"] > 0 for item in explanation["for_spam"]] == [True, True]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic {token}"])
def test_v1_needs_a_token(daemon, header):
    headers = {"Authorization": header.format(token=daemon.token)}
    for method, path in (*GUARDED, ("POST", "/v1/absent"), ("PUT", "/v1/check")):
        response = daemon.http(method, path, headers=headers)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_the_token_may_come_from_the_environment(start, store):
    daemon = start(env={**os.environ, "BAYESIFT_TOKEN": "chosen"})
    assert daemon.http("GET", "/v1/status", token="chosen").json()["ham"] > 0
    assert not (store / "admin-token").exists()


def test_a_users_token_reaches_only_that_user(start, store):
    daemon = start()
    with Filter(store) as spam_filter:
        token = spam_filter.internal.tokens().issue("li")
    site = daemon.http("GET", "/v1/status").json()
    daemon.post("learn", json={"text": "theirs", "label": "ham", "id": "1", "user": "wang"})
    daemon.post("learn", json={"text": "shared", "label": "ham", "id": "1"})
    daemon.post("learn", token=token, content=HAM, params={"label": "spam"})
    assert daemon.post("check", token=token, content=HAM)["label"] == "spam"
    assert daemon.post("check", content=HAM)["label"] == "ham"
    assert daemon.post("forget", token=token, json={"id": "1"}) == {"forgotten": False}
    own = daemon.http("GET", "/v1/status?user=LI", token=token).json()
    assert (own["user"], own["ham"], own["spam"], "store" in own) == ("li", 0, 1, False)
    assert daemon.http("GET", "/v1/status").json()["spam"] == site["spam"]
    for (method, path), other in product(GUARDED, ("wang", "li+shop")):
        response = daemon.http(method, path, params={"user": other}, token=token, content=HAM)
        assert response.status_code == 403


def test_a_token_reads_only_its_holders_history_and_lists(start, store):
    daemon = start()
    readers = ("li@example.org", "li+shop@example.org")
    with Filter(store) as spam_filter:
        tokens = list(map(spam_filter.internal.tokens().issue, readers))

    def found(name, field, token=None):
        return [x[field] for x in daemon.http("GET", f"/v1/{name}", token=token).json()["results"]]

    for number, (reader, token) in enumerate(zip(readers, tokens, strict=True)):
        daemon.milter(HAM, reader)
        daemon.post("senders", token=token, json={"action": "block", "who": f"@{number}.example"})
    wait_for(lambda: len(found("history", "recipient")) == 2)
    assert [found("history", "recipient", token) for token in tokens] == [[x] for x in readers]
    assert [found("senders", "who", token) for token in tokens] == [["@0.example"], ["@1.example"]]
    removal = {"action": "remove", "who": "@0.example"}
    assert [daemon.post("senders", token=x, json=removal)["done"] for x in tokens] == [True, False]


def test_a_sender_can_be_allowed_without_authentication(daemon):
    failed = b"Authentication-Results: mx; dmarc=fail\nFrom: a@broken.example\n\nHello\n"
    entry = {"action": "allow", "who": "a@broken.example", "user": "waiver"}

    def is_allowed():
        return daemon.post("check", content=failed, params={"user": "waiver"})["rule"] == "allowed"

    daemon.post("senders", json={**entry, "unauthenticated": True})
    wait_for(is_allowed)
    daemon.post("senders", json={**entry, "unauthenticated": False})
    wait_for(lambda: not is_allowed())


def test_a_suffixs_token_explains_nothing_by_the_users_lessons(start, store):
    daemon = start()
    with Filter(store) as spam_filter:
        tokens = list(map(spam_filter.internal.tokens().issue, ("li", "li+shop")))
    daemon.post("learn", token=tokens[0], json={"text": "zebra biopsy on Monday", "label": "ham"})
    shown = [daemon.post("explain", token=x, json={"text": "zebra biopsy"}) for x in tokens]
    assert [bool(explanation["for_ham"]) for explanation in shown] == [True, False]


def test_the_administrators_token_ends_at_once(start, store):
    daemon = start()
    old = daemon.token

    def status(token):
        return daemon.http("GET", "/v1/status", token=token).status_code

    assert status(old) == 200
    new = run("token", "admin", "--replace", "--db", store).stdout.decode().strip()
    assert (status(old), status(new)) == (401, 200)
    (store / "admin-token").unlink()
    assert status(new) == 401


def test_sent_mail_protects_the_reply(start):
    daemon = start()
    sent = b"From: li@example.org\nTo: sales@example.net\nMessage-ID: <1@example.org>\n\n"
    assert daemon.post("sent", content=sent, params={"user": "li"}) == {"noted": True}
    reply = b"From: clerk@example.net\nIn-Reply-To: <1@example.org>\n\nThe prices are these."
    rules = [
        daemon.post("check", content=reply, params={"user": x})["rule"] for x in ("li", "wang")
    ]
    assert rules[0] == "reply" != rules[1]


def test_fields_are_evidence(start, store):
    daemon = start()
    comments = [{"text": f"Nice post {number}", "author": "qzx"} for number in range(8)]
    comment = {"text": "Thank you", "author": "qzx"}
    before = daemon.post("check", json={"texts": [comment]})["results"][0]
    daemon.post("learn", json={"texts": comments, "label": "spam"})
    good = [{"text": f"Well said {number}", "author": "li"} for number in range(8)]
    daemon.post("learn", json={"texts": good, "label": "ham"})
    after = daemon.post("check", json={"text": "Thank you", "fields": {"author": "qzx"}})
    other = daemon.post("check", json={"text": "Thank you", "fields": {"author": "vvk"}})
    assert after["log_odds"] > max(before["log_odds"], other["log_odds"])
    with Filter(store) as spam_filter:
        assert after == spam_filter.check(comment)._asdict()


def test_learning_and_forgetting(start):
    daemon = start()
    before = daemon.post("check", content=HAM)

    def learn(label):
        return daemon.post("learn", content=HAM, params={"label": label})["outcome"]

    assert [learn("spam"), learn("spam"), learn("kept")] == ["learned", "known", "outranked"]
    assert daemon.post("forget", content=HAM) == {"forgotten": True}
    assert daemon.post("check", content=HAM) == before
    assert learn("kept") == "unneeded"


def test_learning_at_once_gives_each_caller_their_own_outcome(start):
    daemon = start("--workers", 2)

    def learn(number):
        texts = [f"note {number}", "", f"note {number}"][: 1 + number % 3]
        body = {"texts": texts, "label": "ham", "user": f"user{number % 2}"}
        return [result["outcome"] for result in daemon.post("learn", json=body)["results"]]

    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(learn, range(60)))
    assert outcomes == [["learned", "empty", "known"][: 1 + number % 3] for number in range(60)]
    assert daemon.http("GET", "/v1/status?user=user1").json()["ham"] == 30


@pytest.mark.parametrize(
    ("path", "kind", "body", "status", "cause"),
    [
        ("check", "application/json", b"{", 400, "not JSON"),
        ("check", "application/json", b"[" * 100_000, 400, "nested"),
        ("check", "application/json", '{"text": "中"}'.encode("gbk"), 400, "UTF-8"),
        ("check", "application/json", b"[]", 400, "an object"),
        ("check", "application/json", b"{}", 400, "send a message"),
        ("check", "application/json", b'{"text": 1}', 400, "a string"),
        ("check", "application/json", b'{"text": "", "texts": []}', 400, "either"),
        ("check", "application/json", b'{"texts": [%s""]}' % (b'"",' * 10_000), 413, "10,000"),
        ("check", "text/plain", b"\xff\xfe\xfd", 400, "charset"),
        ("check", "text/plain; charset=zlib", b"x", 400, "charset"),
        ("check", "application/x-www-form-urlencoded", b"text=x", 415, "Content-Type"),
        ("learn?label=spam&usr=li", "text/plain", b"x", 400, "unknown field 'usr'"),
        ("learn?label=spam&user=", "text/plain", b"x", 400, "user name"),
        ("learn?label=junk", "text/plain", b"x", 400, "label must be"),
        ("learn?label=ham&id=1", "application/json", b'{"texts": ["a"]}', 400, "one message"),
        ("explain?top=0", "text/plain", b"x", 400, "top must be"),
        ("check", "application/json", b'{"text": "", "author": "Li"}', 400, 'inside "fields"'),
        ("check", "application/json", b'{"text": "", "fields": [1]}', 400, "an object"),
        ("sent", "text/plain", b"x", 400, "message/rfc822"),
        ("moved?cause=MOVE", "message/rfc822", b"x", 400, "a cause is"),
        ("senders?action=ban&who=a@example.org", "text/plain", b"", 400, "action must be"),
        ("senders?action=block&who=a.org&unauthenticated=true", "", b"", 400, "only with allow"),
        ("senders?action=allow&who=a.org&unauthenticated=1", "", b"", 400, "true or false"),
        ("forget", "application/json", b"{}", 400, "send a message"),
        ("status", "text/plain", b"", 405, "use GET"),
        ("absent", "text/plain", b"", 404, "/v1/check"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_with_its_cause(daemon, path, kind, body, status, cause):
    response = daemon.http("POST", f"/v1/{path}", content=body, headers={"Content-Type": kind})
    assert (response.status_code, cause in response.json()["error"]) == (status, True)


def test_metrics_cover_all_workers_and_are_documented(daemon):
    before = daemon.metric("verdicts_total")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: daemon.spamd("CHECK", SPAM), range(100)))
    assert daemon.metric("verdicts_total") == daemon.metric("check_seconds_count") == before + 100
    assert daemon.metric("learned") == 130
    page = (ROOT / "docs/daemon.md").read_text()
    text = daemon.http("GET", "/metrics", token="none").text
    for family in text_string_to_metric_families(text):
        assert "`" + family.name.removeprefix("bayesift_") in page


def test_the_description_matches_the_answers(start):
    daemon = start()
    description = daemon.http("GET", "/openapi.json", token="none").json()
    values = {"label": "spam", "action": "allow", "who": "li@example.org", "cause": "COPY"}
    values["unauthenticated"] = "true"
    for method, path in (*GUARDED, *product(["GET"], ["/healthz", "/metrics", "/openapi.json"])):
        operation = description["paths"][path][method.lower()]
        params = {x["name"]: values.get(x["name"], "1") for x in operation.get("parameters", ())}
        token = "none" if operation.get("security") == [] else None
        body = SPAM if "requestBody" in operation else None
        response = daemon.http(method, path, token=token, params=params, content=body)
        ((kind, content),) = operation["responses"][str(response.status_code)]["content"].items()
        assert response.status_code == 200 and response.headers["Content-Type"].startswith(kind)
        if name := content["schema"].get("oneOf", [content["schema"]])[0].get("$ref"):
            schema = description["components"]["schemas"][name.rpartition("/")[2]]
            assert set(schema["required"]) <= response.json().keys()


def test_verdicts_reach_the_review_queue(start, store):
    (store / "settings.toml").write_text("[review]\nqueue = true\n")
    daemon = start()
    daemon.spamd("CHECK", "\nζξψ ωφχ".encode(), "User: li")
    assert "content-security-policy" in daemon.http("GET", "/").headers
    daemon.stop()
    with closing(sqlite3.connect(store / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT owner FROM queue").fetchall() == [("li",)]


def test_a_token_signs_in_to_the_review_page_on_any_worker(daemon):
    url = f"http://127.0.0.1:{daemon.port('http')}"
    with httpx.Client(base_url=url, headers={"Connection": "close"}, trust_env=False) as browser:
        assert browser.get("/learned").status_code != 200
        answer = browser.get("/sign-in", params={"token": daemon.token}, follow_redirects=True)
        browser.base_url = answer.url.join("./")
        assert {browser.get("/learned").status_code for _ in range(6)} == {200}
        assert browser.get("/learned", headers={"Host": "evil.example"}).status_code >= 400


def test_requests_may_be_pipelined_chunked_or_wait_for_leave(daemon):
    head = (
        f"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer {daemon.token}\r\n"
        "Content-Type: message/rfc822\r\nTransfer-Encoding: chunked\r\n"
    ).encode()
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(x), x) for x in (SPAM[:99], SPAM[99:], b""))
    health = b" /healthz HTTP/1.1\r\n\r\n"
    replies = daemon.exchange("http", head + b"\r\n" + chunks + b"HEAD" + health + b"GET" + health)
    bodies = [reply.partition(b"\r\n\r\n")[2][:16] for reply in replies.split(b"HTTP/1.1 200 OK")]
    assert bodies[1:] == [b'{"label": "spam"', b"", b'{"status": "ok"}']
    with daemon.connect("http") as client:
        client.sendall(head + b"Expect: 100-continue\r\nConnection: close\r\n\r\n")
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(chunks)
        assert b'"spam"' in client.makefile("rb").read()
    upgrade = b"Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n"
    assert daemon.exchange("http", head + upgrade + chunks).count(b'"label": "spam"') == 1
    assert daemon.exchange("http", b"CHECK SPAMC/1.5\r\n\r\n").startswith(b"HTTP/1.1 400 ")


def test_http_works_on_a_socket(start, tmp_path):
    start("--http", tmp_path / "http")
    with httpx.Client(transport=httpx.HTTPTransport(uds=str(tmp_path / "http"))) as client:
        assert client.get("http://localhost/healthz").json() == {"status": "ok"}
        assert client.get("http://localhost/sign-in").status_code == 200


def test_other_processes_learning_shows_within_a_second(start, store):
    daemon = start("--workers", 2)
    with Filter(store) as spam_filter:
        spam_filter.learn(HAM, "spam")
    time.sleep(1)
    assert {daemon.post("check", content=HAM)["label"] for _ in range(6)} == {"spam"}


def test_the_commands_in_the_docs(store, tmp_path):
    need(shutil.which("curl"), "curl")
    environment = {"PATH": f"{BIN}:/usr/bin:/bin", "BAYESIFT_DB": str(store)}
    command = re.sub(r":783\d", ":0", blocks("daemon.md", "The daemon")[0]).split()
    (tmp_path / "message.eml").write_bytes(SPAM)
    with Daemon(command, store, env=environment) as daemon:
        script = "".join(blocks("daemon.md", "HTTP") + blocks("daemon.md", "Tokens"))
        script = script.replace("7832", str(daemon.port("http"))).replace("curl", "curl -fsS")
        output = subprocess.check_output(
            ["bash", "-ec", script], cwd=tmp_path, env=environment, text=True
        )
    for expected in ('"spam"', '"results"', '"for_spam"', '"learned"', '"forgotten": true'):
        assert expected in output
    assert output.endswith("li@example.org\t1 token\nrevoked 1 token\n")
