"""The words that people use for spam and ham."""

import re
import unicodedata

_WORDS = {
    "spam": "spam junk 垃圾 垃圾邮件 垃圾郵件 垃圾短信 垃圾簡訊 垃圾短訊 垃圾信息 垃圾訊息 垃圾信",
    "ham": "ham notspam nonspam nospam notjunk normal legit legitimate "
    "正常 正常邮件 正常郵件 正常短信 正常簡訊 正常短訊 正常信息 正常訊息 正常信 "
    "非垃圾 非垃圾邮件 非垃圾郵件 非垃圾短信 非垃圾簡訊",
}
LABELS = {word: label for label, words in _WORDS.items() for word in words.split()}
# Answers to "is it spam?", unless the column's name asks the opposite.
ANSWERS = {
    **dict.fromkeys(("1", "true", "yes", "y", "是"), "spam"),
    **dict.fromkeys(("0", "false", "no", "n", "否"), "ham"),
}
_OPPOSITE = {"spam": "ham", "ham": "spam"}


def label_word(cell: object) -> str:
    """A cell as the tables above spell it."""
    text = str(cell).strip()
    if len(text) > 30 or text.startswith("-"):  # -1 is spam to some and ham to others
        return ""
    word = re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", text.strip("'\"")).casefold())
    return whole[1] if (whole := re.fullmatch(r"([01])([.,]0+)?(e\+?0+)?", word)) else word


def label_of(cell: object, inverted: bool = False) -> str | None:
    """The label that a word, truth value or number stands for. `inverted` makes a yes ham."""
    word = label_word(cell)
    if word in ANSWERS:
        return _OPPOSITE[ANSWERS[word]] if inverted else ANSWERS[word]
    return LABELS.get(word)
