"""Model-written mail for the tests of senders."""

from itertools import count

from bayesift import Message
from bayesift.samples import sample_mail

SPAMS, HAMS = ([Message.parse(raw).text for raw in sample_mail(x)] for x in ("spam", "ham"))
SPAMMY = next(text for text in SPAMS if "邮件和短信" in text)
HAMMY = HAMS[0]
SUPPLIER = "Wei Chen <wei@supplier.example>"
PASS = "mx.example.org; dmarc=pass (p=none) header.from=supplier.example"
FAIL = PASS.replace("=pass", "=fail")
LIST = {"list_id": "Talk <talk.lists.example>"}
BULK = {"list_unsubscribe": "<mailto:leave@supplier.example>"}
_numbers = count()


def mail(sender=SUPPLIER, text=SPAMMY, to="li@example.org", checked=None, hops=(), **headers):
    number = next(_numbers)
    headers = {"message_id": f"<{number}@mail.example>", "subject": "Order", **headers}
    lines = [f"Authentication-Results: {checked}"] * bool(checked)
    lines += [*(f"Received: {hop}" for hop in hops), f"From: {sender}", f"To: {to}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\n".join([*lines, "", f"{text}\n{number}"]).encode()


def write(site, to=SUPPLIER, user="li", text="Hello", **headers):
    return site.learn_sent(mail(f"{user}@example.org", text, to, **headers), user=user)


def junk(site, times, *arguments, user="li", **headers):
    for _ in range(times):
        site.learn(mail(*arguments, **headers), "spam", user=user)


def judged(site, *arguments, user="li", **headers):
    """The label, and the rule that decides."""
    found = site.check(mail(*arguments, **headers), user=user)
    return found.label, found.rule


def label(site, *arguments, **headers):
    return judged(site, *arguments, **headers)[0]


def rule(site, *arguments, **headers):
    return judged(site, *arguments, **headers)[1]
