"""A sender's past is evidence, and trust needs proof."""

import sqlite3
from contextlib import closing

import pytest
from senders.letters import (
    BULK,
    FAIL,
    HAMMY,
    HAMS,
    LIST,
    PASS,
    SPAMS,
    SUPPLIER,
    judged,
    junk,
    label,
    mail,
    rule,
    write,
)

from bayesift import Filter, Message
from bayesift.ledger.senders import SEEN, Fact, add
from bayesift.model import facts
from bayesift.model.methods.method import Score
from bayesift.model.standing import Standing
from bayesift.senders import marks, past, standing
from bayesift.senders.sender import Sender
from bayesift.tokens import Tokenizer

FORM = "form@shop.example"
HELD = ("unsure", "correspondent")


@pytest.mark.parametrize("headers", [{}, BULK])
@pytest.mark.parametrize("is_learned", [True, False])
def test_a_contact_form_whose_mail_is_kept_survives_reports(site, headers, is_learned):
    for text in HAMS[:30]:
        if is_learned:
            site.learn(mail(FORM, text, **headers), "ham", user="li", by_person=False)
        else:
            site.learn_kept(mail(FORM, text, **headers), user="li")
    for text in SPAMS[:5]:
        junk(site, 1, FORM, text, **headers)
    assert {label(site, FORM, text, **headers) for text in HAMS[30:36]} == {"ham"}
    assert label(site, FORM, SPAMS[0], **headers) == "spam"


def test_so_does_one_whose_signatures_a_forwarder_breaks(site):
    broken = {"checked": f"{FAIL}; arc=pass", "x_mailer": "Forms 7", "hops": ["from out.example"]}
    for text in HAMS[:30]:
        site.learn_kept(mail(text=text, **broken), user="li")
    for text in SPAMS[:8]:
        junk(site, 1, text=text, **broken)
    assert {label(site, text=text, **broken) for text in HAMS[30:36]} == {"ham"}
    assert label(site, text=SPAMS[0], **broken) == "spam"


def test_writing_to_somebody_does_not_get_their_forwarded_mail_junked(site):
    texts = [f"{good[:60]} {bad[:60]}" for good, bad in zip(HAMS, SPAMS, strict=False)]
    forwarded = [mail(text=text, checked=f"{FAIL}; arc=pass") for text in texts]
    before = site.check_many(forwarded, user="li")
    write(site)
    after = site.check_many(forwarded, user="li")
    close = [(x, y) for x, y in zip(before, after, strict=True) if -3 < x.log_odds - x.cutoff < -1]
    assert close and {(y.label, y.rule) for _, y in close} == {("unsure", "forged")}


def test_mail_that_is_kept_and_teaches_nothing_counts_once(site):
    junk(site, 5, text=HAMS[1])
    kept = [mail(text=text) for text in HAMS[2:8]]
    assert [site.learn_kept(kept[0], user="li") for _ in range(2)] != ["learned"] * 2
    assert rule(site, text=HAMMY) == "junked"
    for message in kept:
        site.learn_kept(message, user="li")
    assert label(site, text=HAMMY) == "ham"


def test_after_a_rescue_clear_spam_is_unsure(site):
    site.learn(mail(FORM, HAMMY), "ham", user="li")
    assert judged(site, FORM) == HELD
    assert judged(site, FORM, HAMS[1]) == ("ham", "correspondent")


@pytest.mark.parametrize("company", [0, 40])
def test_a_lesson_says_itself_whether_it_is_a_rescue(site, company):
    preparer = site.internal.preparer(user="li")
    others = [preparer.lesson(mail(f"{n}@a.example", HAMS[n]), "ham") for n in range(company)]
    rescue = preparer.lesson(mail(text=HAMMY), "ham").as_correction()
    site.internal.learn_lessons([*others, rescue, preparer.lesson(mail(FORM, HAMMY), "ham")])
    assert (judged(site), judged(site, FORM)) == (HELD, ("spam", "score"))


@pytest.mark.parametrize("checked", [None, PASS])
def test_a_correspondent_whose_account_sends_spam(site, checked):
    write(site)
    site.learn_many([(mail(text=text, checked=checked), "ham") for text in HAMS[:40]], user="li")
    assert judged(site, checked=checked) == HELD
    junk(site, 3, checked=checked)
    assert label(site, checked=checked) == "spam"
    junk(site, 5, checked=checked)
    assert {label(site, text=text, checked=checked) for text in HAMS[40:45]} == {"ham"}


def test_a_good_past_counts_for_more_where_it_cannot_be_forged(site):
    site.learn_many([(mail(text=text, checked=PASS), "ham") for text in HAMS[:10]])
    site.learn_many([(mail(FORM, text), "ham") for text in HAMS[:10]])

    def gain(sender, checked):
        return -dict(site.explain(mail(sender, HAMMY, checked=checked)).terms)["good_past"]

    assert gain("wei@supplier.example", PASS) == pytest.approx(5, abs=0.05)
    assert gain("new@supplier.example", PASS) == pytest.approx(1, abs=0.05)
    assert gain(FORM, None) == pytest.approx(0.5, abs=0.05)


def test_an_untrained_filter_goes_by_the_past_alone():
    with Filter(":memory:") as empty:
        write(empty)
        junk(empty, 5, FORM)
        assert judged(empty) == ("ham", "correspondent")
        assert judged(empty, FORM) == ("spam", "junked")
        assert judged(empty, "new@shop.example") == ("unsure", "untrained")


def test_a_reply_comes_from_where_the_message_went(site):
    write(site, "talk@lists.example, wei@supplier.example", message_id="<ours@example.org>")
    for cites in ({"in_reply_to": "<ours@example.org>"}, {"references": "<ours@example.org> <b>"}):
        assert judged(site, "clerk@mail.supplier.example", **cites) == ("unsure", "reply")
        assert rule(site, "member@other.example", **cites, **LIST) == "reply"
        assert judged(site, "stranger@other.example", **cites) == ("spam", "score")
        assert label(site, "stranger@other.example", list_id="<a.other.example>", **cites) == "spam"
    assert rule(site, "clerk@supplier.example", in_reply_to="<guess@example.org>") == "score"


def test_a_message_that_an_older_release_noted_protects_any_reply(site):
    noted = Fact("li", marks.key("message old@example.org"), "known", SEEN, 1.0)
    name = noted._replace(key=marks.key("name carla émile"))
    with closing(sqlite3.connect(f"{site.folder}/ledger.sqlite")) as ledger, ledger:
        add(ledger, [noted, name])
    with Filter(site.folder) as upgraded:
        assert rule(upgraded, FORM, in_reply_to="<old@example.org>") == "reply"
        assert rule(upgraded, "Carla Émile <x@evil.example>") == "forged"


def test_a_reply_through_a_list_needs_the_lists_usual_pass(site):
    signed = {"checked": "mx.example.org; dkim=pass header.d=lists.example", **LIST}
    site.learn(mail("member@other.example", HAMMY, **signed), "ham", user="li")
    write(site, "talk@lists.example", message_id="<ours@example.org>")
    assert rule(site, "a@b.example", in_reply_to="<ours@example.org>", **signed) == "reply"
    assert label(site, "a@b.example", in_reply_to="<ours@example.org>", **LIST) == "spam"


def test_a_junked_shops_answer_to_a_question_is_judged_by_its_words(site):
    junk(site, 5, FORM, HAMS[1])
    write(site, FORM, message_id="<ours@example.org>")
    assert judged(site, FORM, HAMMY) == ("spam", "junked")
    assert label(site, FORM, HAMMY, in_reply_to="<ours@example.org>") != "spam"
    assert label(site, FORM, in_reply_to="<ours@example.org>") == "spam"


@pytest.mark.parametrize(
    ("to", "wording"),
    [
        (FORM, {"subject": "unsubscribe"}),
        (FORM, {"subject": "Re: Offer", "text": "Please remove me from this list"}),
        (FORM, {"subject": "回复：退订"}),
        (FORM, {"subject": "STOP"}),
        ("news-unsubscribe@shop.example", {}),
    ],
)
def test_asking_to_be_left_alone_gives_no_trust(site, to, wording):
    write(site, to, message_id="<ours@example.org>", **wording)
    assert label(site, to) == label(site, to, in_reply_to="<ours@example.org>") == "spam"


@pytest.mark.parametrize("subject", ["Remove the old servers?", "Stop by at noon", "Leave request"])
def test_a_subject_that_only_starts_like_that_does(site, subject):
    write(site, subject=subject)
    assert judged(site) == HELD


@pytest.mark.parametrize("way", ["junked", "found in Junk", "junked later", "judged"])
def test_an_answer_to_spam_gives_no_trust(site, way):
    spam = Message.parse(mail(FORM, message_id="<theirs@shop.example>"))
    if way == "judged":
        with closing(site.internal.recorder()) as recorder:
            recorder.record(spam, site.check(spam, user="li"), "li")
    elif way != "junked later":
        site.learn(spam, "spam", user="li", by_person=way == "junked")
    write(site, FORM, text="Is this you?", in_reply_to="<theirs@shop.example>", message_id="<q@x>")
    if way == "junked later":
        site.learn(spam, "spam", user="li")
    assert label(site, FORM) == label(site, FORM, in_reply_to="<q@x>") == "spam"


def test_nor_does_an_answer_to_a_borrowed_name(site):
    write(site)
    write(site, "Wei Chen <x@evil.example>", text="Is this you?", in_reply_to="<1@evil.example>")
    assert judged(site, "Wei Chen <x@evil.example>") == ("spam", "forged")


def bounce(returned, kind, **route):
    headers = f"From: li@example.org\nMessage-ID: <{returned}>\nSubject: Order\n"
    if kind == "plain":
        return mail("MAILER-DAEMON@mx.far.example", f"{SPAMS[0]}\n--- A copy ---\n{headers}")
    text = f"--b\n\n{SPAMS[0]}\n--b\nContent-Type: {kind}\n\n{headers}\n--b--"
    report = "multipart/report; report-type=delivery-status; boundary=b"
    return mail("MAILER-DAEMON@mx.far.example", text, content_type=report, **route)


@pytest.mark.parametrize("kind", ["message/rfc822", "text/rfc822-headers", "plain"])
def test_a_bounce_of_ones_own_mail_is_a_reply(site, kind):
    site.learn_many([(bounce(f"{n}@evil.example", kind), "spam") for n in range(30)], user="li")
    write(site, message_id="<ours@example.org>")
    real = site.check(bounce("ours@example.org", kind), user="li")
    assert real.rule == "reply" and real.label != "spam"
    assert site.check(bounce("31@evil.example", kind), user="li").label == "spam"


@pytest.mark.parametrize(
    ("route", "to", "expected"),
    [
        ({"hops": ["by mx.example.org (Postfix) id 1"]}, SUPPLIER, "ham"),
        ({"checked": PASS.replace("supplier", "far")}, "wei@far.example", "ham"),
        ({"checked": PASS.replace("supplier", "far")}, "talk@lists.example", "unsure"),
        ({"hops": ["from a.example ([203.0.113.5]) by b with ESMTP"]}, "wei@far.example", "unsure"),
    ],
)
def test_a_bounce_is_ham_if_it_comes_from_a_server_that_had_the_message(site, route, to, expected):
    kind = "message/rfc822"
    site.learn_many([(bounce(f"{n}@evil.example", kind), "spam") for n in range(30)], user="li")
    write(site, to, message_id="<ours@example.org>")
    assert site.check(bounce("ours@example.org", kind, **route), user="li").label == expected
    assert site.check(bounce("31@evil.example", kind, **route), user="li").label == "spam"


def test_an_old_id_from_a_lists_archive_does_not_make_spam_a_bounce(site, monkeypatch):
    site.learn_many([(bounce(f"{n}@evil.example", "plain"), "spam") for n in range(30)], user="li")
    write(site, "talk@lists.example", message_id="<post@example.org>")
    write(site, "wei@far.example", message_id="<letter@example.org>")
    monkeypatch.setattr(standing, "RETRIED_FOR", 0)
    assert site.check(bounce("post@example.org", "plain"), user="li").label == "spam"
    assert site.check(bounce("letter@example.org", "plain"), user="li").rule == "reply"


def test_a_reader_can_tire_of_a_newsletter(site):
    site.learn_many([(mail(text=x, **BULK), "ham") for x in HAMS[:30]], user="li", by_person=False)
    for text in HAMS[30:40]:
        junk(site, 1, text=text, **BULK)
    assert judged(site, text=HAMMY, **BULK) == ("spam", "junked")
    assert label(site, text=HAMMY, user="ma", **BULK) == label(site, text=HAMMY) == "ham"


@pytest.mark.parametrize("checked", [None, PASS])
def test_reports_of_a_stolen_account_do_not_junk_its_owners_mail_for_its_headers(site, checked):
    same = {"checked": checked, "x_mailer": "Postbird 7", "hops": ["from out.supplier.example"]}
    write(site)
    for text in SPAMS[:8]:
        junk(site, 1, text=text, **same)
    for text in HAMS[:30]:
        found = site.explain(mail(text=text, **same), user="li")
        assert found.verdict.log_odds <= dict(found.terms)["words"] + found.verdict.cutoff + 1e-6


@pytest.mark.parametrize(
    ("known", "content", "words", "is_weak", "expected"),
    [
        (Standing(past=-5, relation="correspondent"), -4, 1, False, 1),
        (Standing(past=-5, relation="correspondent"), -4, 1, True, 1),
        (Standing(past=-0.5), -4, 1, False, -4.5),
        (Standing(past=-1, is_mixed=True), 8, -1, False, 0),
        (Standing(past=-1, is_mixed=True), 8, -4, False, -5),
        (Standing(past=-1, is_mixed=True), 8, 2, False, 6),
        (Standing(past=-1, is_mixed=True), 8, 2, True, 0),
        (Standing(past=-1, is_mixed=True), 0, 6, False, 5),
    ],
)
def test_the_words_bound_a_known_senders_log_odds(known, content, words, is_weak, expected):
    score = Score(words, (), content - words, ())
    score.passage = range(45) if is_weak else None
    assert known.weigh(content, score, -1, 3).log_odds == expected


def test_a_known_senders_notice_is_doubted_if_its_links_and_pictures_lead_elsewhere(site):
    def facts_of_body(host):
        page = f"<img src=https://{host}/logo.png><a href=https://{host}/in>{host}</a>{HAMMY}"
        extract = Message.parse(mail(text=page, content_type="text/html; charset=utf-8")).extract
        return facts.of_body(Tokenizer(with_marks=True).scan(extract))

    for host, expected in (("supplier.example", -9), ("evil.example", 1)):
        score = Score(-0.5, (), -3.5, ())
        score.facts_of_body = facts_of_body(host)
        assert Standing(past=-5).weigh(-4, score, -1, 3).log_odds == expected


def test_spam_that_borrowed_an_address_does_not_junk_its_owner(site):
    usual = {"x_mailer": "Postbird 7", "hops": ["from out.talk.example by mx.example.org"], **LIST}
    site.learn_many([(mail(f"{n}@a.example", x, **usual), "ham") for n, x in enumerate(HAMS[:40])])
    site.learn_many([(mail(FORM, x, "all@b.example", subject="Win"), "spam") for x in SPAMS[:6]])
    assert label(site, FORM, HAMS[40], **usual) == "ham"
    assert judged(site, FORM, HAMS[40], "all@b.example", subject="Win") == ("spam", "junked")


def test_answers_make_a_borrowed_name_known_only_after_a_week(site, monkeypatch):
    site.learn_many([(mail(text=HAMMY), "ham")], user="li")
    stranger = "Wei Chen <x@evil.example>"
    for text in HAMS[1:4]:
        site.learn_many([(mail(stranger, text), "ham")], user="li")
        assert (rule(site, stranger), rule(site)) == ("forged", "score")
    monkeypatch.setattr(past, "PROBATION", 0)
    assert rule(site, stranger) == "score"


def test_two_addresses_that_were_learned_together_may_share_a_name(site):
    both = SUPPLIER, "Wei Chen <wei@home.example>"
    site.learn_many([(mail(sender, HAMMY), "ham") for sender in both], user="li")
    assert [rule(site, sender) for sender in both] == ["score"] * 2


def test_a_sender_who_stopped_passing_is_believed_after_a_week(site, monkeypatch):
    for checked in (PASS, PASS, PASS, None, None):
        site.learn_many([(mail(text=HAMMY, checked=checked), "ham")], user="li")
    assert rule(site) == "forged"
    monkeypatch.setattr(past, "PROBATION", 0)
    assert rule(site) == "score"


def test_a_newsletters_pass_is_expected_of_mail_that_leaves_out_its_list(site):
    site.learn_kept(mail(text=HAMMY, checked=PASS, list_id="<news.supplier.example>"), user="li")
    site.senders.allow("@supplier.example")
    assert judged(site) == judged(site, "new@supplier.example") == ("spam", "forged")


def test_a_few_junked_replies_do_not_junk_a_list_whose_posts_are_kept(site):
    post = {"in_reply_to": "<1@a.example>", **LIST}
    for number in range(12):
        for text in HAMS[2 * number : 2 * number + 2]:
            site.learn(mail("member@a.example", text, **post), "ham", user="li", by_person=False)
        junk(site, 1, f"{number}@b.example", **post)
    assert label(site, "new@a.example", HAMS[30], **post) == "ham"
    for number in range(10):
        junk(site, 1, f"{number}@c.example", HAMS[31 + number], **post)
    assert judged(site, "new@a.example", HAMS[30], **post) == ("spam", "junked")


@pytest.mark.parametrize("checked", [None, FAIL])
def test_answered_forgeries_do_not_waive_the_usual_pass(site, checked):
    write(site)
    site.learn_many([(mail(text=x, checked=PASS), "ham") for x in HAMS[:3]], user="li")
    for text in HAMS[3:7]:
        site.learn_many([(forgery := mail(text=text, checked=checked), "ham")], user="li")
        assert rule(site) == "forged"
    site.forget(forgery, user="li")
    site.learn(forgery, "ham", user="li")
    assert rule(site) == "correspondent"


def test_noting_old_issues_again_does_not_bring_back_a_junked_newsletter(site):
    old = [Message.parse(mail(text=text, **BULK)) for text in HAMS[:5]]
    kept = [(Sender(message.extract), message.identity, "li") for message in old]
    site.senders.note_kept(kept)
    junk(site, 10, text=HAMS[6], **BULK)
    site.senders.note_kept(kept)
    assert rule(site, text=HAMMY, **BULK) == "junked"
