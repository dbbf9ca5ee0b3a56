"""Windows tells charsets by number."""

# Each name is both a charset label and one of Python's codecs.
_CHARSETS = {
    **{874: "tis-620", 932: "shift_jis", 936: "gb2312", 949: "euc-kr", 950: "big5"},
    **{1200: "utf-16le", 1201: "utf-16be", 65000: "utf-7", 65001: "utf-8"},
    **{10000: "macintosh", 10001: "shift_jis", 10003: "euc-kr"},
    **{20127: "us-ascii", 20866: "koi8-r", 21866: "koi8-u"},
    **{20932: "euc-jp", 51932: "euc-jp", 51949: "euc-kr", 50225: "iso-2022-kr"},
    **{51936: "gb2312", 52936: "hz-gb-2312", 54936: "gb18030"},
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    **{28590 + number: f"iso-8859-{number}" for number in range(1, 16)},
}
# By the values of `\fcharset`. Outlook gives 0, the Western one, to text of any code page.
_FONTS = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255}
_FONTS |= {178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}


def charset_of(code_page: int) -> str:
    return _CHARSETS.get(code_page) or f"cp{code_page}" if code_page else ""


def code_page_of_font(font_charset: int) -> int:
    return _FONTS.get(font_charset, 0)
