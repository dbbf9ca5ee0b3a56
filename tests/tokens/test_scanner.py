import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.mail.extract import Extract
from bayesift.tokens import Tokenizer, Tokens
from bayesift.tokens.folding import fold
from bayesift.tokens.scan import PASSAGE_END


def hash_text(text):
    return Tokenizer().hashes(Extract.bounded("", text))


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
        ("quick offer", "ǫᴜɪᴄᴋ ᴏғғᴇʀ"),
        ("free", "🇫🇷🇪🇪"),
        ("a free gift now", "a \u202etfig eerf\u202c now"),
        ("电话13805678912", "电话一三八〇五六七八九一二"),
        ("电话138-0567-8912", "电话壹叁捌-零伍陆柒-捌玖壹贰"),
        ("电话13805678912", "電話壹參捌零伍陸柒捌玖壹貳"),
        ("电话13805678912", "电话❶❸❽⓿⑤⑹⒎8玖一2"),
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


@pytest.mark.parametrize("text", ["二〇〇五年", "统一13805678912", "137一5613一2795"])
def test_han_numerals_that_are_no_telephone_number_stay(text):
    assert fold(text)[0] == text


@pytest.mark.parametrize(
    ("text", "count", "first", "total"),
    [
        ("Free entry! Call 0871 now, £5", 85, 3036898399566032364, 1907527192362924162),
        ("本公司代开发票，电话 13800138000", 61, 12845775183255089772, 13553977438972334362),
        ("v.i.a.g.r.a 😀\n> quoted", 50, 8557208968373299252, 10373634737526832544),
    ],
)
def test_hashes_are_those_that_saved_models_rest_on(text, count, first, total):
    hashes = hash_text(text)
    assert (len(hashes), hashes[0], sum(hashes) % 2**64) == (count, first, total)


def test_a_text_that_outgrows_the_scanner_loses_no_token():
    text = " ".join(f"w{number}x" for number in range(60_000))
    tokens = Tokenizer().scan(Extract("to:a", text))
    assert len(set(tokens.hashes)) == len(tokens.hashes)
    read = {tokens.hashes[number] for number in tokens.places if number != PASSAGE_END}
    assert words("w0x w1x") - words("") <= read
    middle = words("w31234x w31235x") - words("")
    assert middle <= read
    assert not middle <= set(tokens.learned)


@pytest.mark.parametrize("text", ["short", "Lunch at noon on the 3rd? " * 900])
def test_a_message_teaches_the_same_as_its_stored_copy(text):
    extract = Extract("subject:hello", text, "hidden words")
    whole = Tokenizer().scan(extract)
    stored = Tokenizer().scan(Extract.unpack(extract.pack()), for_learning=True)
    assert whole.to_bytes() == stored.to_bytes() == Tokens.from_bytes(whole.to_bytes()).to_bytes()


def test_chinese_needs_no_dictionary():
    spellings = {x.spelling for x in Tokenizer().occurrences(Extract("", "发票 now"))}
    assert {"发", "票", "发票", "票 now"} <= spellings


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
    text = Extract.bounded("", filler * times + "\nthe end").kept_text()
    assert len(text) <= 4700
    assert Extract("", text).kept_text() == text
    assert text.endswith("the end")
