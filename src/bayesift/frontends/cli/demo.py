"""bayesift demo"""

import argparse

from bayesift.filter import Filter
from bayesift.frontends.cli.check import as_line
from bayesift.frontends.cli.explain import describe
from bayesift.mail.message import Message
from bayesift.samples import sample_mail


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Your own store and settings are not touched."


def run(args: argparse.Namespace) -> int:
    spam, ham = sample_mail("spam"), sample_mail("ham")
    new = [Message.parse(raw) for raw in sample_mail("new")]
    with Filter(":memory:", config="") as spam_filter:
        spam_filter.learn_many([(raw, "spam") for raw in spam] + [(raw, "ham") for raw in ham])
        print(f"Learned {len(spam)} spam and {len(ham)} good messages of model-written samples.")
        print("\nNew mail, with the probability of spam:\n")
        verdicts = dict(zip(new, spam_filter.check_many(new), strict=True))
        for message, verdict in verdicts.items():
            print(as_line(message.subject, verdict), end="")
        for label in ("spam", "ham"):
            for message in [message for message in new if verdicts[message].label == label][:1]:
                print(f"\n{describe(message.subject, spam_filter.explain(message), 5)}")
    print("\nOn your own mail:  bayesift learn --spam PATH --ham PATH;  bayesift check PATH")
    return 0
