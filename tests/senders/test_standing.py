"""Who is writing decides before the words do, and a forger gains nothing."""

import json
from datetime import timedelta
from itertools import count

import pytest
from store.tools import query
from support import run

from bayesift import Filter, InputError, Message
from bayesift.samples import sample_mail

SPAMMY = next(
    x for x in (Message.parse(raw).text for raw in sample_mail("spam")) if "邮件和短信" in x
)
HAMMY = Message.parse(sample_mail("ham")[0]).text
SUPPLIER = "Wei Chen <wei@supplier.example>"
PASS = "mx.example.org; dmarc=pass (p=none) header.from=supplier.example"
FAIL = PASS.replace("=pass", "=fail")
LIST = {"list_id": "Talk <talk.lists.example>"}
_numbers = count()


def mail(sender=SUPPLIER, text=SPAMMY, to="li@example.org", checked=None, **headers):
    number = next(_numbers)
    headers = {"message_id": f"<{number}@mail.example>", "subject": "Order", **headers}
    lines = [f"Authentication-Results: {checked}"] * bool(checked) + [
        f"From: {sender}",
        f"To: {to}",
    ]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\n".join([*lines, "", f"{text} {number}"]).encode()


def write(site, to=SUPPLIER, user="li", **headers):
    return site.learn_sent(mail("li@example.org", "Hello", to, **headers), user=user)


def rule(site, *arguments, user="li", **headers):
    """The rule that decides, or "score" for any that goes by the words."""
    found = site.check(mail(*arguments, **headers), user=user).rule
    return "score" if found == "language" else found


def test_a_correspondent_is_never_junked_for_the_one_who_wrote(site):
    assert site.check(mail(), user="li").label == "spam"
    assert write(site)
    verdict = site.check(mail("WEI@Supplier.example"), user="li@example.org")
    assert (verdict.label, verdict.rule) == ("ham", "correspondent")
    assert site.check(mail(), user="ma").label == site.check(mail()).label == "spam"
    assert site.check(mail(), recipients=["ma@example.org", "li@example.org"]).label == "ham"


def test_a_reply_is_never_junked_whoever_sends_it(site):
    write(site, message_id="<ours@example.org>")
    assert rule(site, "clerk@other.example", in_reply_to="<ours@example.org>") == "reply"
    assert rule(site, "clerk@other.example", references="<ours@example.org> <b@c>") == "reply"
    assert rule(site, "clerk@other.example", in_reply_to="<guess@example.org>") == "score"


@pytest.mark.parametrize(
    "headers",
    [
        {"auto_submitted": "auto-replied"},
        {"x_autoreply": "yes"},
        {"return_path": "<>"},
        {"content_type": "multipart/report; report-type=disposition-notification; boundary=a"},
        {"precedence": "bulk"},
        {"list_unsubscribe": "<mailto:leave@example.org>"},
        {"bcc": ", ".join(f"{n}@many.example" for n in range(30))},
    ],
)
def test_automatic_and_mass_mail_makes_no_correspondents(site, headers):
    write(site, **headers)
    assert site.check(mail(), user="li").label == "spam"


def test_a_rescue_protects_the_sender_until_it_is_forgotten_or_junked(site):
    rescued = mail()
    site.learn(rescued, "ham", user="li")
    assert rule(site) == "correspondent"
    site.forget(rescued, user="li")
    assert rule(site) == "score"
    site.learn(rescued, "ham", user="li")
    site.learn(mail(), "spam", user="li")
    assert rule(site) == "score"


def test_examples_and_a_programs_labels_vouch_for_nobody(site):
    site.learn_many([(mail(text=HAMMY), "ham") for _ in range(30)], user="li")
    site.learn(mail(text=HAMMY), "ham", user="li", by_person=False)
    assert rule(site) == "score"


@pytest.mark.parametrize(
    ("who", "covered", "other"),
    [
        ("Wei <WEI@supplier.example>", "wei@supplier.example", "xwei@supplier.example"),
        ("@example.com", "a@news.example.com", "a@example.com.example.net"),
        ("*@example.com", "a@example.com", "a@badexample.com"),
        ("@例子.example", "a@xn--fsqu00a.example", '"a@例子.example" <a@b.example>'),
    ],
)
def test_the_lists(site, who, covered, other):
    site.senders.allow(who)
    assert (rule(site, covered), rule(site, other)) == ("allowed", "score")
    site.senders.block(who)
    assert site.check(mail(covered, HAMMY)).label == "spam"
    assert [entry.list for entry in site.senders.list()] == ["block"]
    assert site.senders.remove(who) and not site.senders.remove(who)
    assert rule(site, covered) == "score"


def test_the_users_entry_goes_before_the_sites_and_the_narrow_before_the_wide(site):
    site.senders.block("wei@supplier.example")
    site.senders.allow("@supplier.example", user="li")
    site.senders.block("ads@supplier.example", user="li")
    assert (rule(site), rule(site, user="ma")) == ("allowed", "blocked")
    assert rule(site, "ads@supplier.example") == "blocked"
    assert site.check(mail("ads@supplier.example"), recipients=["li", "ma"]).rule == "score"
    assert site.check(mail(), recipients=["ma", "li"]).rule == "allowed"


@pytest.mark.parametrize("who", ["", "wei", "@com", "a@b.example, c@d.example", "a\n@b.example"])
def test_a_bad_entry_is_refused(site, who):
    with pytest.raises(InputError, match="is not an address"):
        site.senders.allow(who)


@pytest.mark.parametrize(
    "forged",
    [
        '"wei@supplier.example" <x@evil.example>',
        "x@evil.example (wei@supplier.example)",
        "=?utf-8?q?=3Cwei=40supplier.example=3E?= <x@evil.example>",
        "Wei Chen <x@evil.example>",
        '"Chen, Wei" <x@evil.example>',
    ],
)
def test_a_known_name_on_a_new_address_is_evidence(site, forged):
    message = mail(forged)
    before = site.check(message, user="li")
    write(site)
    after = site.check(message, user="li")
    assert after.rule == "forged" and after.log_odds > before.log_odds


def test_ones_own_address_and_domain_earn_nothing(site):
    write(site, to="li@example.org, li@home.example")
    site.learn_sent(mail("li@home.example", "Hello", "li@example.org"), user="li")
    site.learn(mail("li@example.org"), "ham", user="li")
    for sender in ("li@example.org", "li@home.example", "director@example.org"):
        assert rule(site, sender) not in ("correspondent", "allowed")


def test_a_colleague_who_writes_from_outside_needs_a_pass(site):
    write(site, to="director@example.org")
    passing = mail("director@example.org", checked="mx.example.org; dkim=pass header.d=example.org")
    assert site.check(passing, recipients=["li"]).rule == "correspondent"
    assert site.check(mail("director@example.org"), recipients=["li"]).label == "spam"
    assert rule(site, "director@example.org") == "correspondent"  # as found in her mailbox


def test_a_failure_takes_all_protection_away_and_is_evidence(site):
    write(site, message_id="<ours@example.org>")
    site.senders.allow("@supplier.example")
    routes = {f"received{' ' * n}": "from a.example " * 40 for n in range(12)}
    passing = mail(checked=PASS, in_reply_to="<ours@example.org>", **routes)
    honest = site.check(passing, user="li")
    for forged in (
        passing.replace(b"=pass", b"=fail"),
        f"Authentication-Results: {FAIL}\n".encode() + passing,
    ):
        verdict = site.check(forged, user="li")
        assert (honest.label, verdict.label, verdict.rule) == ("ham", "spam", "forged")
        assert verdict.log_odds > honest.log_odds


def test_a_sender_who_always_passed_must_pass_at_a_trusted_server(site):
    site.learn(mail(text=HAMMY, checked=PASS), "ham", user="li")
    assert rule(site, checked=PASS) == "correspondent"
    assert rule(site) == rule(site, checked=PASS.replace("mx.", "evil.")) == "forged"
    with Filter(site.folder) as trusting_nobody:
        assert rule(trusting_nobody, user="li") == "correspondent"
    site.learn(mail(), "ham", user="li")
    assert rule(site) == "correspondent"


def test_a_correspondents_passes_are_remembered_from_checks(site):
    write(site)
    assert rule(site) == rule(site, checked=PASS) == "correspondent"
    site.senders.note_passes()
    assert rule(site) == "forged"


def test_a_sender_whom_the_site_allows_must_go_on_passing_for_everybody(site):
    site.senders.allow("@supplier.example")
    assert rule(site, checked=PASS) == rule(site, user="ma") == "allowed"
    site.senders.note_passes()
    assert (rule(site, checked=PASS, user="ma"), rule(site, user="ma")) == ("allowed", "forged")


def test_a_pass_that_was_held_does_not_bring_back_a_forgotten_user(site):
    site.senders.allow("@supplier.example", user="ma")
    assert rule(site, checked=PASS, user="ma") == "allowed"
    site.forget_user("ma")
    site.senders.note_passes()
    assert not query(site, "SELECT 1 FROM senders WHERE owner = 'ma'")


def test_a_name_with_a_suffix_has_its_own_lists_above_the_plain_names(site):
    site.senders.block("@supplier.example", user="li")
    assert rule(site, user="li+shop") == "blocked"
    site.senders.allow("@supplier.example", user="li+shop")
    assert (rule(site, user="li+shop"), rule(site, user="li")) == ("allowed", "blocked")


def test_a_list_may_break_signatures_but_a_forger_cannot_hide_behind_one(site):
    relayed = f"{FAIL}; dkim=pass header.d=lists.example"
    assert rule(site, checked=relayed, **LIST) == "score"
    write(site)
    assert rule(site, checked=relayed, **LIST) == "forged"
    site.senders.allow("talk.lists.example", user="li")
    assert rule(site, checked=relayed, **LIST) == "allowed"
    assert site.check(mail(checked=FAIL, **LIST), user="li").label == "spam"


def junk(site, times, *arguments, **headers):
    for _ in range(times):
        site.learn(mail(*arguments, **headers), "spam", user="li")


def test_a_sender_who_keeps_being_junked(site):
    junk(site, 5, text=HAMMY)
    verdict = site.check(mail(text=HAMMY), user="li")
    assert (verdict.label, verdict.rule) == ("spam", "junked")
    assert rule(site, user="ma") == rule(site, "other@supplier.example") == "score"
    site.learn(mail(), "ham", user="li")
    assert rule(site) == "score"


def test_only_the_mass_mail_of_a_once_welcome_sender_is_junked(site):
    write(site)
    junk(site, 10, list_unsubscribe="<mailto:leave@supplier.example>")
    assert rule(site, list_unsubscribe="<mailto:leave@supplier.example>") == "junked"
    assert rule(site) == "correspondent"


@pytest.mark.parametrize("checked", [FAIL, None])
def test_junking_forgeries_does_not_block_the_real_sender(site, checked):
    junk(site, 10, checked=checked)
    assert rule(site, checked=PASS) == "score"


def test_junking_a_lists_talk_blocks_it_and_junking_its_spam_does_not(site):
    for number in range(10):
        junk(site, 1, f"seller{number}@a.example", subject="Re: Offer", **LIST)
    assert rule(site, **LIST) == "score"
    for number in range(10):
        junk(site, 1, f"member{number}@a.example", HAMMY, in_reply_to="<1@a.example>", **LIST)
    assert (rule(site, **LIST), rule(site)) == ("junked", "score")


def test_it_is_ledger_data_without_text(site, tmp_path):
    write(site, message_id="<ours@example.org>")
    site.senders.block("@ads.example", user="li")
    site.learn(mail("ana@rescued.example"), "ham", user="li")
    site.export_to(tmp_path / "export")
    assert b"wei@supplier" not in (tmp_path / "export").read_bytes()

    def rules(spam_filter):
        senders = (SUPPLIER, "a@ads.example", "ana@rescued.example")
        return [rule(spam_filter, sender) for sender in senders]

    with Filter(":memory:") as copy:
        copy.import_from(tmp_path / "export")
        assert rules(copy) == rules(site) == ["correspondent", "blocked", "correspondent"]
        copy.expire(timedelta(0))
        assert rules(copy) == ["score", "blocked", "correspondent"]
    site.forget_user("li")
    assert rules(site) == ["score"] * 3


def test_the_commands(site, tmp_path):
    db = ("--db", site.folder)
    (tmp_path / "a.eml").write_bytes(mail())
    run("senders", "allow", "@supplier.example", "talk.lists.example", "--user", "li", *db)
    assert not run("senders", "list", *db).stdout
    listed = run("senders", "list", "--json", "--user", "li", *db).stdout.splitlines()
    assert [json.loads(line)["who"] for line in listed] == [
        "@supplier.example",
        "talk.lists.example",
    ]
    checked = run("check", tmp_path / "a.eml", "--json", "--user", "li", *db)
    assert json.loads(checked.stdout)["label"] == "ham"
    assert b"neither list" in run("senders", "remove", "@supplier.example", *db).stdout
    assert b"is not an address" in run("senders", "block", "wei", *db, status=1).stderr
