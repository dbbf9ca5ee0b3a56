"""The examples in the READMEs and the reference, read out of the pages, and every page's links."""

import os
import re
import subprocess
import sys

import pytest
from support import BIN, ROOT

from bayesift import Filter
from bayesift.samples import sample_mail

PAGES = sorted(
    str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The files that the pages name: an mbox, a Maildir, a folder of messages and some texts."""
    for name in ("mail/Archive/cur", "mail/Archive/new", "mail/Inbox", ".venv/bin"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "mail/Junk").write_bytes(b"".join(sample_mail("spam")))
    for folder, name in (("Archive/cur", "ham"), ("Inbox", "new")):
        for number, raw in enumerate(sample_mail(name)):
            (tmp_path / "mail" / folder / f"{number}.eml").write_bytes(raw)
    for folder, name in ((".Junk", "spam"), (".Archive", "ham"), ("", "new")):
        (tmp_path / "Maildir" / folder / "cur").mkdir(parents=True, exist_ok=True)
        for number, raw in enumerate(sample_mail(name)):
            flags = "" if name == "new" else "S"
            (tmp_path / "Maildir" / folder / "cur" / f"{number}.host:2,{flags}").write_bytes(raw)
    (tmp_path / "message.eml").write_bytes(sample_mail("new")[0])
    (tmp_path / "comments.txt").write_text("Nice post\n代开发票\n", "utf-8")
    (tmp_path / "comments.csv").write_text("label,text\nham,Nice post\nspam,Buy pills\n")
    rows = "".join(f"{calls % 7 * 3},{'yes' if calls % 7 > 3 else 'no'}\n" for calls in range(20))
    (tmp_path / "customers.csv").write_text(f"calls,churn\n{rows}")
    (tmp_path / "new.csv").write_text("name,calls\nLi,18\n")
    (tmp_path / ".venv/bin/activate").touch()
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("BAYESIFT_DB")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))  # and not a real server's store
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_page(page):
    """Runs the page's examples in order, and returns what they print."""
    printed = ""
    for language, block in FENCED.findall((ROOT / page).read_text("utf-8")):
        if language == "sh":
            command = ["sh", "-ec", re.sub(r"(?m)^(make|pip|pipx) .*", "", block)]
        elif language == "python":
            command = [sys.executable, "-c", block]
        else:
            assert language in ("text", "toml"), block
            continue
        done = subprocess.run(command, input="", capture_output=True, encoding="utf-8")
        assert done.returncode == 0 and "Traceback" not in done.stderr, block + done.stderr
        printed += done.stdout
    return printed


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readme_sets_up_a_filter(home, page):
    printed = run_page(page)
    assert f"{len(sample_mail('ham'))} ham and {len(sample_mail('spam'))} spam" in printed
    assert "Ready." in printed
    assert (home / "answers.xlsx").stat().st_size
    for label in ("spam", "ham"):
        assert re.search(rf"(?m)^{label} .*Maildir/cur/\d+\.host", printed)
    with Filter(create=False) as spam_filter:
        assert spam_filter.folder.startswith(str(home))
        assert spam_filter.forget(id="comment-17")


def test_the_reference(home):
    assert "\nX-Bayesift: " in run_page("docs/reference.md")
    with Filter(create=False) as original, Filter("copy", create=False) as copy:
        assert copy.status().spam == original.status().spam > len(sample_mail("spam"))


def test_the_settings_in_the_reference(home):
    blocks = FENCED.findall((ROOT / "docs/reference.md").read_text("utf-8"))
    (home / "settings.toml").write_text(dict(blocks)["toml"])
    with Filter(home) as spam_filter:
        assert spam_filter.settings.false_positive_cost == 50
        assert spam_filter.internal.owner("Li@example.org") == "li"


def prose(path):
    return FENCED.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    source = ROOT / page
    broken = []
    for link in re.findall(r"\]\(([^\s):]+)\)", re.sub(r"`[^`\n]*`", "", prose(source))):
        name, _, anchor = link.partition("#")
        target = source.parent / name if name else source
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readme_lists_every_page(readme):
    text = prose(ROOT / readme)
    assert not [page for page in PAGES if page.startswith("docs") and f"({page})" not in text]
