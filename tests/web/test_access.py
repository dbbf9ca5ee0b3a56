"""Who may see and do what, and what bad requests get."""

import http.client
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.frontends.web import sessions
from bayesift.frontends.wording.language import LANGUAGES, Texts, choose_language
from bayesift.samples import sample_mail

VIEWS = ("try", "review", "learned", "learned?view=doubted", "history", "senders", "overview")
LEARNED = Message.parse(sample_mail("ham")[0]).identity.hex()


def test_every_page_needs_the_sign_in(site):
    stranger = site.stranger(origin=site.url)
    routes = [x for x in site.app.routes if not re.match("/(static|sign-|~)", x.path)]
    assert len(routes) == 12
    for route in routes:
        method = "POST" if "POST" in route.methods else "GET"
        for path in (route.path, f"/~key{route.path}"):
            assert stranger.request(method, path).status_code == 401, path
    assert site.stranger(authorization="Bearer wrong").get("/learned").status_code == 401
    assert site.stranger(authorization=f"Bearer {site.token()}").get("/learned").status_code == 200


def test_revoking_a_token_ends_the_sign_in(site):
    client = site.client("li")
    site.tokens.revoke("li")
    assert client.get("/learned").status_code == 401


def test_a_cookie_ends_with_signing_out_and_never_holds_the_token(site):
    client = site.client()
    (name, cookie), token = next(iter(client.cookies.items())), site.token()
    kept = b"".join(path.read_bytes() for path in (site.folder / "sessions").iterdir())
    assert kept and token not in cookie and token.encode() not in kept
    replay = site.stranger(cookie=f"{name}={cookie}")
    replay.base_url = client.base_url
    assert replay.get("/learned").status_code == 200
    assert site.stranger(authorization=f"Bearer {cookie}").get("/learned").status_code == 401
    client.post("/sign-out")
    assert replay.get("/learned").status_code == 401


def test_neither_the_cookie_nor_its_path_works_alone(site):
    client, other = site.client(), site.client("li")
    (cookie,) = client.cookies.jar
    replay = site.stranger(cookie=f"{cookie.name}={cookie.value}", origin=site.url)
    for base in (f"{site.url}/", f"{site.url}/~guess/", other.base_url):
        answer = replay.get(f"{base}learned")
        assert answer.status_code == 401 and cookie.path[1:] not in answer.text
        replay.post(f"{base}sign-out")
    assert site.stranger().get(f"{client.base_url}learned").status_code == 401
    assert client.get("learned").status_code == 200


def test_sessions_are_bounded_in_number_and_age(tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_SESSIONS", 3)
    book = sessions.Sessions(str(tmp_path))
    cookies = [f"secret {number}" for number in range(5)]
    for cookie in cookies:
        book.begin(cookie, "token")
    assert sum(book.token(cookie) == "token" for cookie in cookies) == 3
    monkeypatch.setattr(sessions, "LIFETIME_SECONDS", -1)
    assert not book.token(cookies[-1])


def test_each_sees_and_changes_only_their_own(site):
    secrets = {None: "siteword", "li": "liword", "wang": "wangword"}
    for user, word in secrets.items():
        site.filter.learn_many([(f"{word} {n}", "spam") for n in range(30)], user=user)
        site.filter.learn("hello", "ham", user=user)
        site.queue([f"{word} waits".encode()], user)
    for user, word in secrets.items():
        client = site.client(user)
        for view in ("review", "learned", "learned?q=word", "overview"):
            text = re.sub("</?mark.*?>", "", client.get(view).text)
            assert [x for x in secrets.values() if x in text] == [word], (user, view)
        for other in set(secrets.values()) - {word}:
            known, queued = (Message.from_text(f"{other} {x}").identity.hex() for x in (1, "waits"))
            assert client.get(f"message?id={known}").status_code == 404
            assert other not in client.get(f"learned?before=0&found={known}").text
            assert other not in client.get(f"review?first={queued}").text
            for identity in (known, queued):
                for about in (f"gone&about={identity}", f"done_skip&about=skip.{identity}..0.0"):
                    answer = client.get(f"review?notice={about}")
                    assert answer.status_code == 200 and other not in answer.text
            for path, form in [
                ("learned", {"act": f"forget.{known}"}),
                ("learned", {"act": f"ham.{known}"}),
                ("review", {"choice": "ham", "id": queued}),
                ("learned", {"act": f"confirm.{known}"}),
                ("learned", {"undo": f"spam.{known}.ham.1.0"}),
            ]:
                assert "no longer here" in client.post(path, data=form).text
    assert [site.counts(user) for user in secrets] == [(71, 90), (1, 30), (1, 30)]


def test_a_user_neither_sees_nor_changes_anothers_lists(site):
    site.filter.senders.block("@parts.example", user="li")
    site.judge(b"From: ann@parts.example\n\nhello", "li+shop")
    assert "li&#39;s block list" in site.client().get("history").text
    client = site.client("li+shop")
    for view in ("history", "senders?done=allow&who=ann@parts.example&user=li"):
        assert " @parts.example" not in client.get(view).text
    for act in ("remove.@parts.example", "waive.ann@parts.example"):
        client.post("senders", data={"act": act, "user": "li"})
    assert [entry.who for entry in site.filter.senders.list(user="li")] == ["@parts.example"]


def test_forged_requests_are_refused(site):
    client = site.client()
    del client.headers["origin"]
    form = {"act": f"spam.{LEARNED}"}
    for headers in [
        {},
        {"origin": "null"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": site.url, "sec-fetch-site": "same-site"},
    ]:
        assert client.post("learned", data=form, headers=headers).status_code == 403
    embedded = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}
    assert client.get("learned", headers=embedded).status_code == 403
    assert site.counts() == (70, 60)

    linked = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    stranger = site.stranger(**linked)
    stranger.get(site.link("li"))
    assert not stranger.cookies


def test_only_known_hosts_are_answered(site):
    client = site.stranger(authorization=f"Bearer {site.token()}")
    for host in ("localhost:1", "[::1]:80", "127.0.0.1", "MAIL.example.org:443"):
        assert client.get("try", headers={"host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "a@localhost", "[", ""):
        assert client.get("try", headers={"host": host}).status_code == 400


def test_pages_are_confined_and_not_cached(site):
    client = site.client()
    for view in (*VIEWS, "missing"):
        headers = client.get(view).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert headers["cache-control"] == "no-store"


def test_bad_requests_name_their_cause_and_change_nothing(site):
    client = site.client()
    for response, cause in [
        (client.get("message?id=zz"), "hexadecimal"),
        (client.get("learned?before=" + "9" * 19), "whole numbers"),
        (client.get("learned?q=" + "x" * 201), "at most 200"),
        (client.get("review?notice=done_ham&about=x"), "damaged"),
        (client.get("review?notice=x"), "notice must be"),
        (client.post("learned", data={"act": f"junk.{LEARNED}"}), "act must"),
        (client.post("try", files={"file": b"\0\1\2\3"}), "not a mail message"),
        (client.post("try", data={"choice": "ham", "id": LEARNED, "extract": "中"}), "damaged"),
        (client.post("senders", data={"act": "allow", "who": "li"}), "is not an address"),
        (client.post("senders", data={"act": "trust.li@example.org"}), "act must"),
        (client.get("history?q=%00"), "printable"),
        (client.get("history?skip=1e99"), "skip must be a number"),
        (client.get("senders?done=allow&who=%00"), "not an address"),
        (client.post("try", headers={"content-type": "multipart/form-data"}), "boundary"),
    ]:
        assert response.status_code == 400 and cause in response.text, cause
    assert "There is no text" in client.post("try", files={"file": b""}).text
    assert site.counts() == (70, 60)
    back = client.post("learned", data={"act": f"ham.{LEARNED}", "back": "//other.example/?q=a"})
    assert str(back.url).startswith(f"{client.base_url}learned?q=a")


def test_a_large_form_is_refused_unread(site):
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
    connection.request("POST", "/sign-in", headers={"origin": site.url, "content-length": "99999"})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_failing_store_is_an_error(site):
    administrator, user = site.client(), site.client("li")
    site.filter.close()
    assert "closed" in administrator.get("learned").text
    assert user.get("learned").status_code == 503 and "closed" not in user.get("learned").text


@pytest.mark.parametrize(
    "recipe", [{"method": "multinomial"}, {"method": "top-n", "tokens": "words"}]
)
def test_pages_work_with_other_methods(site, recipe):
    site.filter.rebuild(**recipe)
    site.queue(sample_mail("new"))
    client = site.client()
    assert [client.get(view).status_code for view in VIEWS] == [200] * len(VIEWS)
    assert "<mark" in client.get("review").text.partition("<footer")[0]
    assert "learned?q=" in client.get("overview").text


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("", "en"),
        ("zh", "zh-Hans"),
        ("zh-HK,zh;q=0.9", "zh-Hant"),
        ("zh-Hans-HK", "zh-Hans"),
        ("de, zh-Hant;q=0.8, en;q=0.5", "zh-Hant"),
        ("zh;q=0.5, en-US", "en"),
        ("zh;q=0", "en"),
    ],
)
def test_the_browsers_language_is_followed(header, language):
    assert choose_language(header) == language


@given(st.text("zhentw-;q=.,01 *"))
def test_any_header_gives_a_language(header):
    assert choose_language(header) in LANGUAGES


def test_the_languages_have_the_same_texts_and_blanks():
    def blanks(language):
        parse = string.Formatter().parse
        table = Texts(language).table
        return {key: {name for _, name, *_ in parse(text) if name} for key, text in table.items()}

    assert blanks("en") == blanks("zh-Hans") == blanks("zh-Hant")
