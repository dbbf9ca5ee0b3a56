import pytest

from bayesift import Filter, Message
from bayesift.model.layer import HAM
from bayesift.review import mailbox, reading
from bayesift.review.learned import Cursor
from bayesift.review.search import SearchQuery
from bayesift.samples import sample_mail

MAIL = [(Message.parse(raw), label) for label in ("ham", "spam") for raw in sample_mail(label)]
NEW = [Message.parse(raw) for raw in sample_mail("new")]


@pytest.fixture
def untrained():
    with Filter(":memory:") as spam_filter:
        yield spam_filter


@pytest.fixture
def trained(untrained):
    untrained.learn_many(MAIL)
    return untrained


def load(spam_filter, messages):
    preparer = spam_filter.internal.preparer()
    return spam_filter.internal.review().load_mailbox(preparer.lesson(x, "ham") for x in messages)


def queue_of(spam_filter, messages):
    return spam_filter.internal.review().queue(load(spam_filter, messages))


def to_the_end(walk, text="", label="", place=Cursor()):  # noqa: B008
    while not (listing := walk(SearchQuery(text), label, place)).is_final:
        assert listing.place.seen > place.seen
        place = listing.place
    return listing


def test_the_closest_call_comes_first_unless_a_language_is_lacking(untrained, monkeypatch):
    monkeypatch.setattr(reading, "BUDGET_SECONDS", 60)
    good, bad = "the agenda for the meeting", "claim the prize that you won"
    untrained.learn_many(
        (f"{text} {n}", x) for n in range(30) for text, x in ((good, "ham"), (bad, "spam"))
    )
    english = [f"{good} today", f"{bad} today", "the meeting that you won"]
    assert queue_of(untrained, english).front(1).items[0].extract.text == english[2]
    chinese = [f"代开发票第{n}号 {bad}" + "请联系我们公司的经理办理各种业务" for n in range(10)]
    assert queue_of(untrained, english + chinese).front(1).items[0].extract.text in chinese
    assert queue_of(untrained, english + chinese[:3]).front(1).items[0].extract.text == english[2]


def test_a_new_filter_is_shown_the_class_that_it_lacks(untrained):
    pool = MAIL[:70] + MAIL[-12:]
    truth = {message.identity: label for message, label in pool}
    queue = queue_of(untrained, [message for message, _ in pool])
    for _ in range(30):
        identity = queue.front(1).items[0].identity
        queue.decide(identity, truth[identity])
    assert untrained.status().spam >= 8  # 30 picks at random would find about 4


def test_undo_gives_back_the_filters_own_label(trained):
    message = NEW[0]
    trained.learn(message, "ham", by_person=False)
    queue = queue_of(trained, [message])
    assert queue.undo(queue.decide(message.identity, "spam"))
    row = trained.internal.review().learned.entry(message.identity).row
    assert (row.label, row.by_person, queue.front(1).waiting) == (HAM, 0, 1)


def test_a_label_given_elsewhere_is_left_alone(trained):
    queue = queue_of(trained, NEW[:2])
    act = queue.decide(NEW[0].identity, "spam")
    trained.learn(NEW[0], "ham")
    trained.learn(NEW[1], "ham")
    assert not queue.undo(act)
    assert queue.decide(NEW[1].identity, "spam") is None
    assert (trained.status().ham, queue.front(1).waiting) == (72, 0)


def test_each_forgetting_elsewhere_drops_the_loaded_mail(trained):
    review, box = trained.internal.review(), load(trained, ["one private text", "another text"])
    act = review.queue(box).decide(review.queue(box).front(1).items[0].identity, "ham")
    trained.forget("something else")
    assert review.queue(box).front(1).waiting == 0
    assert review.queue(box).undo(act) and review.queue(box).front(1).waiting == 1
    trained.forget("something else")
    assert review.queue(box).front(1).waiting == 0


def test_a_large_mailbox_gives_its_most_doubtful_unlabelled_mail(trained, monkeypatch):
    monkeypatch.setattr(mailbox, "MOST_LOADED", 3)
    box = load(trained, [*NEW, *NEW, MAIL[0][0], Message.from_text("")])
    closest = sorted(NEW, key=lambda message: abs(trained.check(message).log_odds))[:3]
    assert (box.loaded, box.unlabelled) == (3, len(NEW))
    items = trained.internal.review().queue(box).front(9).items
    assert {item.identity for item in items} == {message.identity for message in closest}


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("发票", True),
        ("發票 CHEAP", True),
        ('"very cheap"', True),
        ("“very cheap”", True),
        ('"cheap very"', False),
        ("comment-17", True),
        ("c++ (50%)", True),
        (".*", False),
        ("发票 absent", False),
        ("增值税", True),
        ("优惠", True),
        ("账号", True),
        ("vip", True),
        ("ＣＨＥＡＰ", True),
        ("verycheap", False),
    ],
)
def test_search(query, matches):
    extract = Message.from_text(
        "代開發票, Very\n cheap C++ (50%) 增值\n稅 优\n> 惠 帳號 ＶＩＰ"
    ).extract
    assert SearchQuery(query).matches(extract, "comment-17") == matches


@pytest.mark.parametrize("count", [80, 100, 250])
def test_pages_of_a_search_hold_each_match_once(untrained, monkeypatch, count):
    monkeypatch.setattr(reading, "BUDGET_SECONDS", 0)
    untrained.learn_many((f"note {n} {'rare' * (n % 2)}", "ham") for n in range(count))
    texts, place = [], Cursor()
    while place.before:
        listing = to_the_end(untrained.internal.review().learned.search, "rare", place=place)
        texts += [entry.extract.text for entry in listing.entries]
        place = listing.place._replace(found=())
    assert texts == [f"note {n} rare" for n in range(count - 1, 0, -2)]
    assert place.seen == count


@pytest.mark.parametrize("user", [None, "li"])
def test_wrong_labels_are_the_most_doubted(untrained, monkeypatch, user):
    monkeypatch.setattr(reading, "BUDGET_SECONDS", 0)
    wrong = [(MAIL[0][0], "spam"), (MAIL[-1][0], "ham")]
    untrained.learn_many([wrong[0], *MAIL[1:-1], wrong[1]], user=user)
    entries = to_the_end(untrained.internal.review(user=user).learned.doubted).entries
    assert {message.identity for message, _ in wrong} <= {x.row.identity for x in entries[:4]}


def test_the_held_out_score_is_the_score_before_learning(trained):
    before = trained.check(NEW[0]).log_odds
    trained.learn(NEW[0], "ham" if before > 0 else "spam")
    assert trained.internal.review().learned.entry(NEW[0].identity).log_odds == pytest.approx(
        before, abs=0.3
    )
    assert trained.check(NEW[0]).log_odds * before < 0


def test_phrases_are_spelled_whole_with_the_models_counts(untrained):
    untrained.learn_many(
        [(f"{n}号 代开发票 {'abcdefghij'[n] * 3}", "spam") for n in range(10)]
        + [(f"{'klmnopqr'[n] * 3}, weekly team meeting", "ham") for n in range(8)]
    )
    sample = untrained.internal.review().sample()
    assert "代开发票" in sample.phrases("spam")[0].text
    assert sample.phrases("ham")[0][:3] == ("weekly team meeting", 8, 0)


def test_a_users_phrases_and_counts_are_their_own(trained):
    assert trained.internal.review(user="li").sample().phrases("spam") == []
    trained.learn_many([("click now", "spam"), ("click now!", "spam"), ("hi", "ham")], user="li")
    assert [
        phrase[:3] for phrase in trained.internal.review(user="li").sample().phrases("spam")
    ] == [("click now", 0, 2)]


@pytest.mark.parametrize("by_person", [True, False])
def test_a_confirmed_label_is_doubted_no_more_until_that_is_undone(trained, by_person):
    trained.learn("本公司优惠代开各类发票，立即点击", "ham", id="c1", by_person=by_person)
    learned = trained.internal.review().learned

    def doubted():
        return {x.row.id: x.row for x in to_the_end(learned.doubted).entries}.get("c1")

    act = learned.confirm(doubted().identity)
    assert doubted() is None and learned.entry(act.identity).row.by_person
    assert learned.undo(act) and doubted().by_person == by_person
    assert learned.undo(learned.relabel(act.identity, "spam"))
    assert (doubted().label, doubted().by_person) == (HAM, by_person)
