"""The character table, which `tools/character_table.py` writes, and the layout of its entries."""

import os

with open(os.path.join(os.path.dirname(__file__), "characters.bin"), "rb") as _file:
    TABLE = _file.read()
TABLE_SIZE = 0x20000
RARE_HAN_END = 0x40000  # the two planes after the table hold nothing but Han characters

CODE = 0x1FFFFF  # the character that it is folded to

KIND_SHIFT = 21
KIND = 7 << KIND_SHIFT
SPACE, INVISIBLE, SYMBOL, DIGIT, LETTER, IDEOGRAPH = (kind << KIND_SHIFT for kind in range(6))

SCRIPT_SHIFT = 24
SCRIPT = 15 << SCRIPT_SHIFT
OTHER_SCRIPT, LATIN, HAN, KANA, HANGUL, CYRILLIC, GREEK, ARABIC, HEBREW, THAI, INDIC = range(11)
# In place of a script, a scan notes these for tokens that have none.
NO_SCRIPT = 14  # a word such as a number, an emoji or part of a link
NO_WORD = 15
PAIR = 16  # is added to the script of a pair of words

CAPITAL = 1 << 28
NUMERAL = 1 << 29  # a Han character that can stand for a digit
# Folding adds these two.
QUOTED = 1 << 30  # in a line that starts with ">"
BREAK = 1 << 31  # the space before an attached page or message

PASSAGE_END = 0xFFFFFFFF  # in a scan's places, it stands between two parts of a message
