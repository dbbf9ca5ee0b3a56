"""The labelled sets, as (item, label) pairs in stream order."""

from pathlib import Path

from bayesift.inputs.labelled.files import read_labelled

MAIL_SETS = ["spamassassin", "ccert-text"]
SETS = [*MAIL_SETS, "sms-en", "sms-zh"]


def load(corpora: Path, name: str):
    path = corpora / name / "index" if (corpora / name).is_dir() else corpora / f"{name}.tsv"
    return [
        (Path(source).read_bytes() if text is None else text, label)
        for source, label, text, _ in read_labelled(str(path))
    ]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
