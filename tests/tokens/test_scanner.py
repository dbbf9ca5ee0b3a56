import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.mail.extract import TEXT_LIMIT, Extract
from bayesift.tokens import Tokenizer, hash_text, spell_text


def words(text):
    """The tokens of a mail's text, without those of a short text's letter groups."""
    return set(Tokenizer().hashes(Extract("to:a", text)))


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("代开发票，价格优惠", "代開發票,價格優惠"),
        ("这里面包干净，头发", "這裏麵包乾淨，頭髮"),
        ("FREE 100 gift", "ＦＲＥＥ　１００　ｇｉｆｔ"),
        ("free gift", "𝐟𝐫𝐞𝐞 𝓰𝓲𝓯𝓽"),
        ("cheap pills", "сhеар ріllѕ"),
        ("free gift", "fre\u0301é ɢɪꜰᴛ"),
        ("发票 viagra", "发\u200b票 v\u00adi\u2060a\ufeffg\U000e0041ra"),
    ],
)
def test_other_forms_of_a_text_are_the_same_evidence(plain, other):
    assert set(hash_text(plain)) == set(hash_text(other))


@pytest.mark.parametrize(
    ("plain", "disguised"),
    [
        ("代开发票", "代*开 发..票"),
        ("buy viagra now", "buy v.i.a.g.r.a now"),
        ("buy viagra now", "b u y  v i a g r a  n o w"),
        ("a free gift", "a f-r-e-e gift"),
        ("viagra", "v.i-a_g*r.a"),
        ("don't e-mail www.shop.example", "d*o*n't e-m*a*i*l w*w*w.s*h*o*p.e*x*a*m*p*l*e"),
    ],
)
def test_separators_hide_no_word_or_pair(plain, disguised):
    assert words(plain) <= words(disguised)


def test_chinese_needs_no_dictionary():
    assert {"发", "票", "发票", "票 now"} <= set(spell_text("发票 now").values())


def test_a_word_in_another_header_is_another_token():
    def scan(head):
        return set(Tokenizer().hashes(Extract(head, "")))

    assert not scan("from:shop") & scan("to:shop")


def test_numbers_of_one_shape_share_a_token():
    shared = words("13800138000") & words("15912345678")
    assert len(shared - words("42")) == 1


texts = st.text(st.sampled_from("ab1 .*\n发發\u200b") | st.characters(), max_size=60)


@given(texts, texts)
def test_every_token_is_traced_to_its_place(subject, text):
    extract = Extract("subject:" + subject.replace("\n", " "), text)
    tokenizer = Tokenizer()
    tokens = tokenizer.hashes(extract)
    found = tokenizer.occurrences(extract)
    assert len(set(tokens)) == len(tokens)
    assert set(tokens) == {occurrence.token for occurrence in found}
    assert all(0 <= x.start <= x.end <= len(x.source) for x in found)
    assert list(Tokenizer(repeats=True).hashes(extract)) == [x.token for x in found]


@given(texts, st.integers(1, 2000))
def test_a_long_text_is_bounded_and_keeps_its_end(filler, times):
    text = Extract.bounded("", filler * times + " the end").kept_text()
    assert len(text) <= TEXT_LIMIT
    assert Extract("", text).kept_text() == text
    assert text.endswith("the end")
