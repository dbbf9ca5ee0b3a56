"""Counts the words and pairs of the mail in `background/`, and writes the file that ships.

Run it after changing that mail or the tokens. The mail is model-written.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bayesift.mail.extract import Extract
from bayesift.model import background
from bayesift.tokens import Tokenizer
from bayesift.tokens.characters import NO_SCRIPT, PAIR

MAIL = Path(__file__).with_name("background")


def messages(paths: list[Path]) -> Iterator[Extract]:
    for path in paths:
        for message in path.read_text(encoding="utf-8").split("\n=====\n"):
            subject, _, text = message.strip().partition("\n")
            yield Extract({"subject": [subject.removeprefix("Subject: ")]}, text)


def build(paths: list[Path] | None = None) -> bytes:
    counts = Counter()
    for message in messages(paths or sorted(MAIL.glob("*.txt"))):
        tokens = Tokenizer().scan(message)
        pairs = zip(tokens.hashes, tokens.scripts, strict=True)
        counts.update(token for token, script in pairs if script % PAIR < NO_SCRIPT)
    return background.packed(counts)


if __name__ == "__main__":
    Path(background.COUNTS_FILE).write_bytes(build())
