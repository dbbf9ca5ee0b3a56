"""Removes the tags that filters put in a subject, which are their verdict and no evidence."""

import re

_HINTS = ("spam", "junk", "bulk", "unsure", "phishing", "垃圾")
_SEARCHED = 1000
_DEGREE = r"(?:possibl[ey]|probabl[ey]|suspected|likely|maybe|definitely)[ -]"
_CHINESE = r"垃圾(?:邮件|郵件|信件|信)?"
_VERDICT = rf"(?:{_DEGREE})?(?:spam|junk|bulk|unsure|phishing|(?:疑似)?{_CHINESE})"
_ENCLOSED = (
    rf"(?:[\[({{<【]|\*++|\?{{2,}}+)[* ]*+{_VERDICT}(?:[ :=-]+(?:score|test|low|medium|high))?"
    rf"(?:[ :=?!\d./%-]|\([\d./]+\))*+[* ]*?"
    rf"(?:[\])}}>】]|\*+|(?<=\?\?)|(?<=\?\? )):?\s*"
)
# People too write a word in parentheses, between single stars or before a colon.
_PROSE = r"\((?:junk|bulk|unsure|phishing|垃圾)\)|\*[^*]+\*(?!\*)"
_TAG = rf"(?:(?!{_PROSE}){_ENCLOSED}|(?:(?-i:SPAM|JUNK)|(?={_DEGREE}|疑似){_VERDICT})\??:\s*)"
_PREFIX = r"\s*+(?:\w{1,4}[:：]|\[[^\]]*+\])\s*+"  # of a reply, or a list's name


def without_verdict_tag(subject: str) -> str:
    """A tag stands at the start, after the prefixes of replies and lists, or at the very end."""
    if not _may_be_tagged(subject):
        return subject
    start = re.match(rf"(?i)(?:{_TAG}|{_PREFIX})*+", subject[:_SEARCHED])
    prefixes = start[0] if start else ""
    rest = subject[len(prefixes) :]
    if len(rest) < _SEARCHED:
        rest = re.sub(rf"(?i)(?=[\[{{【]|\*\*\*){_ENCLOSED}\Z", "", rest)
    return (re.sub(rf"(?i){_TAG}", "", prefixes) + rest).strip()


def without_any_tag(subject: str) -> str:
    """Also removes what only may be a tag. Stored identities depend on exactly this."""
    if not _may_be_tagged(subject):
        return subject
    start = re.sub(rf"(?i){_ENCLOSED}|^{_VERDICT}\??:\s*", "", subject[:_SEARCHED])
    return start.strip() + subject[_SEARCHED:]


def _may_be_tagged(subject: str) -> bool:
    lower = subject.lower()
    for hint in _HINTS:  # noqa: SIM110 (a generator costs more than the search)
        if hint in lower:
            return True
    return False
