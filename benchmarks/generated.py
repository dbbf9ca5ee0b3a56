"""Mail of today's shape, which the public corpora are too old to hold. The words are random."""

import base64
import quopri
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

    def noise(self, size):
        return base64.encodebytes(self.chance.randbytes(size)).decode()

    def head(self, content_type):
        host = f"{self.text(1)}.example"
        signatures = "".join(
            f"{name}: v=1; a=rsa-sha256; d={host}; b=\n {self.noise(500).strip()}".replace(
                "\n", "\n "
            )
            + "\n"
            for name in ("DKIM-Signature", "ARC-Seal", "ARC-Message-Signature", "X-Trace")
        )
        routes = "".join(
            f"Received: from {self.text(1)}.{host} ([192.0.2.{self.chance.randint(1, 250)}])\n"
            f"\tby mx.example.org with ESMTPS id {self.noise(9).strip()};\n"
            "\tMon, 4 Jan 2027 09:00:00 +0800\n"
            for _ in range(4)
        )
        return (
            f"{routes}{signatures}"
            f"Authentication-Results: mx.example.org; dkim=pass header.d={host}\n"
            f"From: {self.text(2)} <{self.text(1)}@{host}>\nTo: reader@example.org\n"
            f"Subject: {self.text(7)}\nDate: Mon, 4 Jan 2027 09:00:00 +0800\n"
            f"Message-ID: <{self.noise(18).strip()}@{host}>\nMIME-Version: 1.0\n"
            f"Content-Type: {content_type}\n\n"
        )

    def plain(self):
        return (self.head("text/plain; charset=utf-8") + self.text(150) + "\n").encode()

    def styled_newsletter(self):
        """A newsletter with 20 kB of rules, of which it uses a few, as mailing services write."""
        rules = [
            f".{self.text(1)} {tag},#{self.text(1)} .{self.text(1)}{{padding:0 {number}px;"
            f"font-family:Helvetica,Arial,sans-serif;color:#{self.chance.randrange(0x999):03x}}}"
            for number, tag in enumerate(["td", "p", "a", "img"] * 45)
        ]
        used = "a{color:#007c89}table,td{mso-table-lspace:0}.wide td a{font-weight:normal}"
        narrow = "@media only screen and (max-width:480px){table.wide{width:100%}"
        narrow += "".join(rules[120:]) + "}"
        return self.newsletter(f"/* template */{used}{''.join(rules[:120])}{narrow}")

    def newsletter(self, sheet=""):
        """50 to 200 kB of nested tables with inline styles, and a plain alternative."""
        size = self.chance.randint(50_000, 190_000)
        page = (
            f"<!doctype html><html><head><style>{sheet}.wide{{width:100%}}"
            "@media(max-width:480px){.side{display:none}}</style></head>"
            f'<body><div style="display:none;max-height:0">{self.text(12)}</div>'
        )
        while len(page) < size:
            page += self._card()
        encoded = quopri.encodestring(f"{page}</body></html>".encode()).decode()
        return (
            self.head('multipart/alternative; boundary="cut"')
            + f"--cut\nContent-Type: text/plain; charset=utf-8\n\n{self.text(300)}\n"
            "--cut\nContent-Type: text/html; charset=utf-8\n"
            f"Content-Transfer-Encoding: quoted-printable\n\n{encoded}\n--cut--\n"
        ).encode()

    def _card(self):
        font = "font-family:Helvetica,Arial,sans-serif;line-height:1.5;text-align:left"
        link = f"https://click.{self.text(1)}.example/t?u={self.noise(54).strip()}"
        table = (
            '<table class="wide" role="presentation" border="0" cellpadding="0" cellspacing="0">'
        )
        return f"""
  {table}
    <tr>
      <td align="left" style="font-size:0px;padding:{self.chance.randint(4, 24)}px 25px">
        <a href="{link}"><img alt="" width="550" src="https://img.example/{self.text(1)}.png"
          style="border:0;display:block;outline:none;height:auto;width:100%"></a>
        <div style="{font};font-size:15px;color:#333333"><b>{self.text(4)}</b>&nbsp;
          {self.text(14)}</div>
      </td>
    </tr>
    <tr>
      <td bgcolor="#1a73e8" style="border-radius:3px;background:#1a73e8" valign="middle">
        <a href="{link}" style="{font};font-size:13px;color:#ffffff;text-decoration:none"
          target="_blank">{self.text(2)}</a>
      </td>
    </tr>
  </table>"""

    def with_attachment(self):
        """A note and a file of 1 to 3 MB."""
        return (
            self.head('multipart/mixed; boundary="cut"')
            + f"--cut\nContent-Type: text/plain; charset=utf-8\n\n{self.text(80)}\n"
            f'--cut\nContent-Type: application/pdf; name="{self.text(1)}.pdf"\n'
            "Content-Disposition: attachment\nContent-Transfer-Encoding: base64\n\n"
            f"{self.noise(self.chance.randint(1 << 20, 3 << 20))}--cut--\n"
        ).encode()
