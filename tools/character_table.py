"""Builds the scanner's character table, once, when the package is built.

An entry is 32 bits: the folded code point, then its kind at bit 21, its script at bit 24, and
whether it is a capital and a Han numeral. The layout is that of `bayesift/tokens/characters.py`.
"""

import re
import unicodedata
from array import array

from confusable_homoglyphs.confusables import confusables_data
from opencc import OpenCC

SIZE = 0x20000
SPACE, INVISIBLE, SYMBOL, DIGIT, LETTER, IDEOGRAPH = range(6)
OTHER, LATIN, HAN, KANA = range(4)
SCRIPTS = {
    "LATIN": LATIN,
    "CJK": HAN,
    "HIRAGANA": KANA,
    "KATAKANA": KANA,
    "HANGUL": 4,
    "CYRILLIC": 5,
    "GREEK": 6,
    "ARABIC": 7,
    "HEBREW": 8,
    "THAI": 9,
    "DEVANAGARI": 10,
}
WITHOUT_SPACES = {HAN, KANA, SCRIPTS["THAI"]}
LATIN_LETTER = re.compile(
    r"LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL )?([A-Z])( WITH .*)?$"
)
CAPITAL, NUMERAL = 1 << 28, 1 << 29
NUMERALS = "〇一二三四五六七八九零壹贰叁肆伍陆柒捌玖幺两参"
# Unicode has no small capitals for these, or had none for long, so people use look-alikes.
SMALL_CAPITALS = {"ғ": "f", "ǫ": "q"}
REGIONAL_INDICATOR = re.compile(r"REGIONAL INDICATOR SYMBOL LETTER ([A-Z])$")
UNSEEN = re.compile(r"^COMBINING |VARIATION SELECTOR|HANGUL .*FILLER|KHMER VOWEL INHERENT")


def build():
    simplified = _simplified_forms()
    return array("I", (_entry(chr(code), simplified) for code in range(SIZE))).tobytes()


def _simplified_forms():
    han = [chr(code) for code in range(0x3400, 0xA000)]
    step = {}
    for standard in ("t2s", "tw2s", "hk2s"):
        converted = OpenCC(standard).convert("\n".join(han)).split("\n")
        for char, simple in zip(han, converted, strict=True):
            if simple != char:
                step.setdefault(char, simple)
    forms = {}
    for char in step:
        # A simplified form may be another character's traditional one; follow to the end.
        path = [char]
        while (following := step.get(path[-1], path[-1])) not in path:
            path.append(following)
        forms[char] = min(path[path.index(following) :])
    return forms


def _entry(original, simplified):
    category = unicodedata.category(original)
    if original.isspace() or category == "Cc" or original == "\N{BRAILLE PATTERN BLANK}":
        return ord(" ") | SPACE << 21
    if category in ("Cf", "Cs") or UNSEEN.search(unicodedata.name(original, "")):
        return INVISIBLE << 21
    char = unicodedata.normalize("NFKC", original)
    if len(char) == 2 and char[0].isdigit() and char[1] in ".,":
        char = char[0]
    elif len(char) != 1:
        char = char[1] if len(char) == 3 and char[0] == "(" else original
    name = unicodedata.name(char, "")
    script = SCRIPTS.get(name.partition(" ")[0], OTHER)
    if char.isdigit():
        return ord(str(unicodedata.digit(char))) | DIGIT << 21
    numeral = NUMERAL * (simplified.get(char, char) in NUMERALS)
    if script in WITHOUT_SPACES and unicodedata.category(char)[0] in "LM":
        return ord(simplified.get(char, char)) | IDEOGRAPH << 21 | script << 24 | numeral
    if latin := _latin_form(char, name):
        return ord(latin) | LETTER << 21 | LATIN << 24 | CAPITAL * char.isupper()
    if unicodedata.category(char)[0] in "LM":
        return ord(char.lower()[0]) | LETTER << 21 | script << 24 | CAPITAL * char.isupper()
    return ord(char) | SYMBOL << 21 | numeral


def _latin_form(char, name):
    if char in SMALL_CAPITALS:
        return SMALL_CAPITALS[char]
    if match := LATIN_LETTER.search(name) or REGIONAL_INDICATOR.match(name):
        return match[1].lower()
    if not (char.isupper() or char.islower()):
        return None
    for form in (char, char.upper()):
        for twin in (entry["c"] for entry in confusables_data.get(form, ())):
            if len(twin) == 1 and twin.isascii() and twin.isalpha():
                # Unicode files every upright stroke under l; a capital one stands for I.
                return "i" if twin == "l" and form.isupper() else twin.lower()
    return None
