import io
import select
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.errors import InputError
from bayesift.inputs import lines
from bayesift.inputs.lines import decode_lines, read_lines, read_text

SIMPLIFIED = ["明天下午三点开会，请带上季度报告", "", "本公司常年代开发票"]
TRADITIONAL = ["明天下午三點開會，請帶上季度報告", "", "本公司常年代開發票"]
ENGLISH = ["Lunch at the café?", "", "Win a £500 voucher"]


class Trickle(io.RawIOBase):
    """A pipe that delivers a few bytes at a time."""

    def __init__(self, data, step):
        self.data, self.step = io.BytesIO(data), step

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.step])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        *((each, SIMPLIFIED) for each in ("utf-8", "utf-8-sig", "gbk", "utf-16", "utf-32")),
        ("big5", TRADITIONAL),
        *((each, ENGLISH) for each in ("cp1252", "utf-16-le", "utf-16-be")),
    ],
)
def test_encodings_and_endings(tmp_path, encoding, texts, ending):
    file = tmp_path / "texts"
    file.write_bytes(ending.join(texts).encode(encoding))
    assert list(read_lines(str(file))) == [(f"{file}:{n}", t) for n, t in enumerate(texts, 1)]
    assert read_text(str(file)) == "\n".join(texts)


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gbk", ["发票", "你好", "代开发票", "明天开会", "标签,内容", "恭喜中奖"]),
        ("big5", ["代開發票", "明天開會", "標籤,內容", "恭喜中獎"]),
        ("cp1252", ["café", "£500", "don’t", "Müller", "Größe", "“hi” – ok…", "I’m ok, it’s ok"]),
        ("utf-8", ["a stray \0 in a line of 中文"]),
        ("gbk", ["Please call me about the order before noon, 张三"]),
        ("cp950", ["a price of 5 at 恒生銀行"]),
    ],
)
def test_a_file_of_a_few_characters(tmp_path, encoding, texts):
    for text in texts:
        (tmp_path / "texts").write_bytes(f"spam,{text}\n".encode(encoding))
        assert read_text(str(tmp_path / "texts")) == f"spam,{text}\n"


@pytest.mark.parametrize(
    ("good", "cause"), [(2, "damaged"), (99, "texts:100: this line is not gb18030")]
)
def test_a_damaged_line_of_gbk_is_refused(tmp_path, good, cause):
    line = f"{SIMPLIFIED[0]}\n".encode("gbk")
    (tmp_path / "texts").write_bytes(line * good + line[:3] + b"\n" + line)
    with pytest.raises(InputError, match=cause):
        read_text(str(tmp_path / "texts"))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_chinese_after_megabytes_of_ascii(tmp_path, encoding):
    text = "plain words\n" * 100_000 + "\n".join(SIMPLIFIED * 30_000)
    (tmp_path / "texts").write_bytes(text.encode(encoding))
    assert read_text(str(tmp_path / "texts")) == text


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"))),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.integers(1, 9),
)
def test_lines_survive_any_split_of_the_bytes(texts, ending, encoding, step):
    data = "".join(text + ending for text in texts).encode(encoding)
    assert list(decode_lines(io.BufferedReader(Trickle(data, step)), "-")) == texts


def test_lines_of_a_pipe_come_as_they_arrive():
    program = (
        "from bayesift.inputs.lines import read_lines\n"
        "for source, text in read_lines('-'): print(source, len(text), flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        for number, text in enumerate(["hello", "你好", "", "再见了"], 1):
            child.stdin.write(f"{text}\n".encode())
            assert select.select([child.stdout], [], [], 30)[0]
            assert child.stdout.readline() == f"-:{number} {len(text)}\n".encode()


@pytest.mark.parametrize("good", [2, 50_000])
def test_a_damaged_line_is_named(tmp_path, good):
    line = f"{SIMPLIFIED[0]}\n".encode()
    (tmp_path / "texts").write_bytes(line * good + line[:4] + b"\n" + line)
    with pytest.raises(InputError, match=f"texts:{good + 1}: this line is not utf-8"):
        read_text(str(tmp_path / "texts"))


def test_missing_file_and_endless_line(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        read_text(str(tmp_path / "absent"))
    monkeypatch.setattr(lines, "MAX_LINE", 1000)
    (tmp_path / "long").write_text("a" * 2000)
    with pytest.raises(InputError, match="more than 1,000 characters"):
        list(read_lines(str(tmp_path / "long")))
