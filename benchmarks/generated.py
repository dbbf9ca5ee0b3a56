"""Mail in sizes that the corpora lack. The words are random, and as unevenly used as real ones."""

import base64
import random
from itertools import accumulate

_LETTERS = "etaoinshrdlcumwfgypb"


class Writer:
    def __init__(self, seed=0, vocabulary=60_000):
        self.chance = chance = random.Random(seed)
        self.words = [
            "".join(chance.choices(_LETTERS, k=chance.randint(2, 10))) for _ in range(vocabulary)
        ]
        self.weights = list(accumulate(1 / rank for rank in range(1, vocabulary + 1)))

    def text(self, count):
        return " ".join(self.chance.choices(self.words, cum_weights=self.weights, k=count))

    def head(self, content_type):
        return (
            f"From: {self.text(2)} <{self.text(1)}@{self.text(1)}.example>\n"
            f"To: reader@example.org\nSubject: {self.text(7)}\nContent-Type: {content_type}\n\n"
        )

    def plain(self):
        return (self.head("text/plain; charset=utf-8") + self.text(150) + "\n").encode()

    def with_attachment(self, words):
        """A note of so many words, and 1 to 3 MB of random bytes that are named as a PDF."""
        file = self.chance.randbytes(self.chance.randint(1 << 20, 3 << 20))
        return (
            self.head('multipart/mixed; boundary="cut"')
            + f"--cut\nContent-Type: text/plain; charset=utf-8\n\n{self.text(words)}\n"
            f'--cut\nContent-Type: application/pdf; name="{self.text(1)}.pdf"\n'
            "Content-Disposition: attachment\nContent-Transfer-Encoding: base64\n\n"
            f"{base64.encodebytes(file).decode()}--cut--\n"
        ).encode()
