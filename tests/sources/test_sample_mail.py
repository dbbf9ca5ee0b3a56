import email.policy
import re
from importlib.resources import files

import pytest


def messages(name):
    mbox = (files("bayesift.samples") / f"{name}.txt").read_bytes()
    parts = re.split(rb"(?m)^From .*\n", mbox)[1:]
    return [email.message_from_bytes(part, policy=email.policy.default) for part in parts]


@pytest.mark.parametrize("name", ["ham", "spam", "new"])
def test_samples_are_sound_and_name_no_real_host(name):
    for message in messages(name):
        assert not message.defects
        assert message["X-Sample-Label"] in (("ham", "spam") if name == "new" else (None,))
        hosts = re.findall(r"(?:@|://)([\w.-]*\w)", f"{message['From']} {message.get_content()}")
        assert hosts
        assert all(re.search(r"\.example(\.com|\.net|\.org)?$", host) for host in hosts)


def test_there_is_enough_ham_in_each_script():
    english = [message["Subject"].isascii() for message in messages("ham")]
    assert min(english.count(True), english.count(False)) >= 32
