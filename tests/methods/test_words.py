import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.mail.extract import Extract
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokenizer
from bayesift.tokens.words import WordTokenizer


def spelled(text, head="", **options):
    found = WordTokenizer(False, **options).occurrences(Extract(head, text))
    return [occurrence.spelling for occurrence in found]


def test_chinese_is_cut_into_words():
    assert spelled("通知，购买物品 at Café 12") == ["通知", "购买", "物品", "at", "Café", "12"]


@pytest.mark.parametrize("text", ["購買發票 ＦＲＥＥ", "购\u200b买发\u00ad票  Fr\u200dee"])
def test_words_are_folded(text):
    scan = WordTokenizer(False).hashes
    assert scan(Extract("", text)) == scan(Extract("", "购买发票 free"))
    assert "".join(spelled(text)) == text.replace(" ", "")


def test_a_dictionary_and_stop_words_are_folded_too():
    assert spelled("加入qq群的人", dictionary=["QQ群"], stop_words=["的", "加入"]) == ["qq群", "人"]
    assert spelled("常年代开发票", dictionary=["代開 100000"], stop_words=["發票"]) == [
        "常年",
        "代开",
    ]
    assert "代开" not in spelled("常年代开发票")


def test_headers():
    def tokens(head):
        return WordTokenizer(False).hashes(Extract(head, ""))

    assert tokens("subject:free") == WordTokenizer(False).hashes(Extract("", "free"))
    assert tokens("from:free") != tokens("to:free") != tokens("subject:free")
    assert tokens("received:by mx; 3 May 2021\ndate:3 May 2021") == tokens("received:by mx")


PIECES = st.text(st.characters() | st.sampled_from("发票通知的 a\u200b\n\ud800"), max_size=40)


@given(PIECES, PIECES, st.booleans())
def test_every_token_has_its_place(subject, text, repeats):
    extract = Extract(f"subject:{subject}", text)
    tokenizer = WordTokenizer(repeats, stop_words=["的"])
    tokens = tokenizer.scan(extract)
    found = [occurrence.token for occurrence in tokenizer.occurrences(extract)]
    assert list(tokens.hashes) == (found if repeats else list(dict.fromkeys(found)))
    assert tokens.fingerprint == Tokenizer().scan(extract).fingerprint


def test_word_tokens_have_the_language_of_the_usual_ones():
    text = Message.from_text("wir sehen uns nicht, denn das ist auch nicht mehr der Fall und ich")
    tokens = Recipe("multinomial", "words").tokenizer.scan(text.extract)
    assert (tokens.language, tokens.facts) == ("German", ())
