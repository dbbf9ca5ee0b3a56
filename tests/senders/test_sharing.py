"""What one user's mail and reports do for the others, with `share_lessons`."""

import time

import pytest
from senders.letters import FAIL, HAMS, LIST, PASS, SUPPLIER, judged, label, mail, rule, write
from store.tools import query

from bayesift import Filter

USERS = [f"user{number}" for number in range(10)]
ENGLISH = (
    "Hello {name},\n\nthe notes from our meeting on Tuesday are in the team folder now. Could you "
    "look over the draft of the budget before we meet again, and tell me what you think? You will "
    "have to sign in first: https://files{n}.example/{name}?id={n}\n\nThanks, and see you at lunch"
)
CHINESE = "{name}，你好：\n\n周二会议的纪要已经放到部门的文件夹里了，请在下次开会前看一下预算草稿，有意见告诉我。需要先登录：https://files{n}.example/a\n\n谢谢"
NAMES = ["Ann", "Bo Li", "Carla", "小王", "Deepak", "Eve", "Fay", "Gus", "Hal", "Ida"]


@pytest.fixture
def sharing(site):
    with Filter(site.folder, share_lessons=True, local_domains=["example.org"]) as found:
        # A larger site, whose model a few shared lessons do not refit at once.
        found.learn_many((f"{HAMS[n % len(HAMS)]} {n}", "ham") for n in range(600))
        yield found


def copy(number, text=ENGLISH, sender=None, checked=None):
    sender = sender or f"desk@host{number}.example"
    text = text.format(name=NAMES[number], n=number)
    return mail(sender, text, f"{USERS[number]}@example.org", checked)


def report(spam_filter, numbers, **wording):
    for number in numbers:
        spam_filter.learn(copy(number, **wording), "spam", user=USERS[number])


def test_one_users_correspondent_counts_for_all_but_for_less(sharing):
    message = mail(text=HAMS[0])
    before = sharing.check(message, user="accounts").log_odds
    write(sharing)
    own, others = (sharing.check(message, user=x).log_odds for x in ("li", "accounts"))
    assert own < others < before - 3
    assert rule(sharing, user="accounts") != "correspondent"
    assert query(sharing, "SELECT fact, who FROM senders WHERE owner = '' AND fact LIKE 'wr%'") == [
        ("written to by somebody", "")
    ]
    write(sharing, user="ma")
    sharing.forget_user("li")
    assert sharing.check(message, user="accounts").log_odds == others
    sharing.forget_user("ma")
    assert sharing.check(message, user="accounts").log_odds == before


def test_without_sharing_nothing_crosses(site):
    before = site.check(message := mail(), user="accounts")
    write(site)
    report(site, range(3))
    assert site.check(message, user="accounts") == before
    assert site.check(copy(3), user=USERS[3]).label != "spam"


@pytest.mark.parametrize("text", [ENGLISH, CHINESE])
def test_three_reports_stop_a_wave_in_every_process(sharing, text):
    with Filter(sharing.folder, share_lessons=True) as other:
        for number in range(3):
            assert other.check(copy(number, text), user=USERS[number]).label != "spam"
            report(sharing, [number], text=text)
            time.sleep(0.25)
        found = [other.check(copy(n, text), user=USERS[n]) for n in range(3, 10)]
        assert {(x.label, x.rule) for x in found} == {("spam", "reported")}
        assert "spam" not in {label(other, "a@b.example", x, user="ma") for x in HAMS}


def test_one_user_alone_cannot(sharing):
    for number, user in enumerate(["li", "li", "li", "li+a", "li+b"]):
        sharing.learn(copy(number), "spam", user=user)
    assert sharing.check(copy(9), user="ma").label != "spam"


def test_nor_can_three_stop_a_newsletter_that_others_keep(sharing):
    sharing.learn_kept(mail("news@club.example", HAMS[0]), user="ma")
    report(sharing, range(3), sender="news@club.example")
    assert sharing.check(copy(9, sender="news@club.example"), user=USERS[9]).label != "spam"
    assert sharing.check(copy(9), user=USERS[9]).rule == "reported"


def test_a_wave_that_forges_an_address_which_others_keep_is_stopped(sharing):
    sharing.senders.trust("mx.example.org")
    sharing.learn_kept(mail(text=HAMS[0], checked=PASS), user="ma")
    report(sharing, range(3), sender=SUPPLIER)
    assert sharing.check(copy(9, sender=SUPPLIER), user=USERS[9]).rule == "reported"
    assert sharing.check(copy(9, sender=SUPPLIER, checked=PASS), user=USERS[9]).label != "spam"


@pytest.mark.parametrize(("kept_as", "is_stopped"), [(FAIL, False), (PASS, True)])
def test_a_newsletter_that_always_fails_is_spared_if_others_keep_it(sharing, kept_as, is_stopped):
    sharing.senders.trust("mx.example.org")
    sharing.learn_kept(mail(text=HAMS[0], checked=kept_as), user="ma")
    report(sharing, range(3), sender=SUPPLIER, checked=FAIL)
    verdict = sharing.check(copy(9, sender=SUPPLIER, checked=FAIL), user=USERS[9])
    assert (verdict.rule == "reported") == is_stopped


def test_a_list_that_others_keep_protects_its_own_mail_and_not_a_wave_sent_through_it(sharing):
    sharing.learn_kept(mail("member@a.example", HAMS[0], **LIST), user="ma")
    report(sharing, range(3))
    assert rule(sharing, "new@b.example", ENGLISH, **LIST) == "reported"
    for sender in ("member@a.example", "issue7@lists.example"):
        assert label(sharing, sender, ENGLISH, **LIST) != "spam"


def test_a_copy_that_is_left_in_an_inbox_does_not_end_a_wave_but_a_rescue_does(sharing):
    report(sharing, range(3), sender=SUPPLIER)
    sharing.learn_kept(copy(3, sender=SUPPLIER), user=USERS[3])
    assert sharing.check(copy(9, sender=SUPPLIER), user=USERS[9]).label == "spam"
    sharing.learn(copy(4, sender=SUPPLIER), "ham", user=USERS[4])
    assert sharing.check(copy(9, sender=SUPPLIER), user=USERS[9]).rule != "reported"


def test_a_wave_spares_correspondents_and_ends_when_a_report_is_taken_back(sharing):
    report(sharing, range(2))
    sharing.learn(third := copy(2), "spam", user=USERS[2])
    write(sharing)
    assert judged(sharing, text=ENGLISH) == ("ham", "correspondent")
    assert sharing.check(copy(9)).rule == "reported"
    sharing.forget(third, user=USERS[2])
    assert sharing.check(copy(9)).rule != "reported"


@pytest.mark.parametrize("start", ["-- \n", "_" * 40 + "\n", "> "])
def test_a_shared_footer_or_quotation_makes_no_copy(sharing, start):
    shared = start + ENGLISH.replace("\n", " ")
    report(sharing, range(3), text=f"Cheap pills\n{shared}")
    assert sharing.check(copy(9, f"Looks good\n{shared}"), user=USERS[9]).rule != "reported"
