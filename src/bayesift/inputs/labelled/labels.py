"""The words that people use for spam and ham."""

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
