"""What users share about senders reaches every node, on each kind of store."""

from contextlib import closing

from senders.letters import mail, write
from store.tools import eventually, query

from bayesift import Message

TEXT = "Your parcel is waiting at our depot, and will go back unless you pay the small fee today"


def test_a_wave_stops_on_another_node(address, node):
    one, other = (node(address, name, share_lessons=True) for name in ("one", "other"))
    for number in range(3):
        assert other.check(mail(text=TEXT), user="ma").rule == "untrained"
        one.learn(mail(f"a@{number}.example", TEXT), "spam", user=f"user{number}")
    eventually(lambda: other.check(mail(text=TEXT), user="ma").rule == "reported")
    one.forget_user("user0")
    eventually(lambda: other.check(mail(text=TEXT), user="ma").rule == "untrained")


def test_a_shared_correspondent_goes_with_the_last_user_who_wrote(address, node):
    site = node(address, "one", share_lessons=True)
    for user in ("li", "ma"):
        write(site, user=user)
    for user, left in (("li", 1), ("ma", 0)):
        site.forget_user(user)
        assert len(query(site, "SELECT 1 FROM senders WHERE owner = ''")) == left


def test_the_history_tells_that_an_answer_went_to_spam(spam_filter):
    spam_filter.senders.block("@supplier.example")
    spam = Message.parse(mail(message_id="<theirs@supplier.example>"))
    with closing(spam_filter.internal.recorder()) as recorder:
        recorder.record(spam, spam_filter.check(spam, user="li"), "li")
    for user in ("li", "ma"):
        write(spam_filter, "desk@other.example", user, in_reply_to="<theirs@supplier.example>")
    rules = [spam_filter.check(mail("desk@other.example"), user=x).rule for x in ("li", "ma")]
    assert rules == ["untrained", "correspondent"]
