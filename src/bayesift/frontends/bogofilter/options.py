"""Reads bogofilter's command line."""

from __future__ import annotations

import re

USAGE = """\
usage: bayesift-bogofilter [OPTION...] < MESSAGE
Exits with 0 for spam, 1 for ham, 2 for unsure and 3 for an error.

  -s, -n        learn as spam (-s) or as ham (-n)
  -S, -N        forget a message that was learned as spam (-S) or as ham (-N)
  -u            learn the verdict, unless it is unsure or a person gave a label
  -p            pass the message on, with an X-Bogosity header
  -e            exit with 0 for any verdict
  -v            print the header
  -t, -T, -TT   print a letter and the probability (-t, -T), or only the probability (-TT)
  -M            the input is an mbox
  -B PATH...    read these files and folders
  -b            read the files and folders that standard input names, one on each line
  -I FILE       read this file in place of standard input
  -O FILE       with -p, write to this file
  -d FOLDER     the store (default: $BAYESIFT_DB, $BOGOFILTER_DIR, or that of bayesift)
  -o SPAM[,HAM] the probabilities above which mail is spam, and up to which it is ham
  -V, -Q        print the version (-V) or the cut-offs (-Q)

Options that tune bogofilter's own tokens, arithmetic, database or logs are accepted and ignored.
"""

_SWITCHES = "snSNupetTvbBMhVQ"
_VALUED = "IOdo"
_IGNORED_SWITCHES = "CDHlqU"
_IGNORED_VALUED = "EkLmxy"
_REFUSED_VALUED = "c"  # the file may name another store, or another form of output
_LONG = {
    "register-spam": "s",
    "register-ham": "n",
    "unregister-spam": "S",
    "unregister-nonspam": "N",
    "update-as-scored": "u",
    "passthrough": "p",
    "ham-true": "e",
    "terse": "t",
    "fixed-terse-format": "T",
    "verbosity": "v",
    "classify-stdin": "b",
    "classify-files": "B",
    "classify-mbox": "M",
    "input-file": "I",
    "output-file": "O",
    "bogofilter-dir": "d",
    "help": "h",
    "version": "V",
    "query": "Q",
    "no-config-file": "C",
    "debug-to-stdout": "D",
    "no-header-tags": "H",
    "use-syslog": "l",
    "quiet": "q",
    "report-unsure": "U",
}
_CUTOFFS = ("spam-cutoff", "ham-cutoff")
_IGNORED_SETTINGS = (
    *("unicode", "charset-default", "replace-nonascii-characters", "block-on-subnets"),
    *("min-token-len", "max-token-len", "max-multi-token-len", "multi-token-count"),
    *("token-count", "token-count-min", "token-count-max", "thresh-update", "stats-in-header"),
    *("min-dev", "robs", "robx", "ns-esf", "sp-esf", "timestamp", "timestamp-date"),
    *("db-cachesize", "db-log-autoremove", "db-transaction", "debug-flags"),
    *("syslog-tag", "log-header-format", "log-update-format"),
)
_CLASHES = ("sn", "SN", "sS", "nN", "us", "un", "uS", "uN", "bB", "IB", "hp", "Vp", "Qp")
_NEAR = 1e-15  # a cut-off stays this far from 0 and 1, whose log odds are infinite


class CommandLine:
    """The options. Mistakes are collected and not raised, as -p must still pass the mail on."""

    def __init__(self) -> None:
        self.switches = ""
        self.values: dict[str, str] = {}
        self.paths: list[str] = []
        self.cutoffs: dict[str, float] = {}
        self.is_two_state = False
        self.mistakes: list[str] = []

    def has(self, letters: str) -> bool:
        """Whether any of these switches is given."""
        return any(letter in self.switches for letter in letters)

    @property
    def label(self) -> str:
        """What -s or -n says."""
        return "spam" if self.has("s") else "ham" if self.has("n") else ""


def parse(arguments: list[str]) -> CommandLine:
    options = CommandLine()
    rest = arguments[::-1]
    while rest:
        argument = rest.pop()
        if argument == "--":
            options.paths += reversed(rest)
            break
        if argument.startswith("--"):
            _read_long(argument, rest, options)
        elif argument.startswith("-") and argument != "-":
            _read_letters(argument[1:], rest, options)
        else:
            options.paths.append(argument)
    mistakes = options.mistakes
    given = options.switches + "".join(options.values)
    mistakes += (f"-{x[0]} cannot go with -{x[1]}" for x in _CLASHES if set(x) <= set(given))
    if options.has("p") and options.has("B") and not options.paths:
        mistakes.append("-B needs the names of files")
        options.switches = options.switches.replace("B", "")
    if options.switches.count("T") > 2:
        mistakes.append("-T may be given once or twice")
    if options.paths and not options.has("B"):
        mistakes.append(f"unexpected argument {options.paths[0]}; name files after -B or -I")
    if "o" in options.values:
        _read_cutoffs(options.values["o"], options)
    return options


def _read_long(argument: str, rest: list[str], options: CommandLine) -> None:
    name, _, value = argument[2:].partition("=")
    letter = _LONG.get(name)
    if name in _CUTOFFS:
        spam, _, ham = options.values.get("o", "").partition(",")
        value = _value(f"--{name}", value, rest, options)
        options.values["o"] = f"{value},{ham}" if name == "spam-cutoff" else f"{spam},{value}"
    elif name in _IGNORED_SETTINGS:
        _value(f"--{name}", value, rest, options)
    elif letter is None or (value and letter not in f"{_VALUED}B"):
        _refuse(f"--{name}" if letter is None else argument, options)
    elif letter == "B":
        options.switches += letter
        options.paths += [value] if value else []
    else:
        _read_letters(letter + value, rest, options)


def _read_letters(letters: str, rest: list[str], options: CommandLine) -> None:
    for index, letter in enumerate(letters):
        if letter in _SWITCHES:
            options.switches += letter
        elif letter in _VALUED + _IGNORED_VALUED:
            if value := _value(f"-{letter}", letters[index + 1 :], rest, options):
                options.values[letter] = value
            return
        elif letter not in _IGNORED_SWITCHES:
            _refuse(f"-{letter}", options)
            if letter in _REFUSED_VALUED:
                return


def _value(name: str, attached: str, rest: list[str], options: CommandLine) -> str:
    # In `-d $UNSET -p`, the mail would be lost if -p were taken as the folder.
    follows = rest and not rest[-1].startswith("-")
    value = attached or (rest.pop() if follows else "")
    if not value:
        options.mistakes.append(f"{name} needs a value")
    return value


def _refuse(name: str, options: CommandLine) -> None:
    options.mistakes.append(f"{name} is not supported; --help lists the options that are")


def _read_cutoffs(text: str, options: CommandLine) -> None:
    number = r"(0?\.\d+|0\.?|1\.?0*)?"
    if not (found := re.fullmatch(f"{number}(?:,{number})?", text)):
        options.mistakes.append(f"-o takes SPAM[,HAM], each from 0 to 1, not {text}")
        return
    spam, ham = (None if value is None else float(value) for value in found.groups())
    # As in bogofilter, a ham cut-off of 0 leaves nothing unsure.
    options.is_two_state = ham == 0
    if spam is not None:
        options.cutoffs["spam_cutoff"] = spam = min(max(spam, _NEAR), 1 - _NEAR)
    if ham:
        options.cutoffs["ham_cutoff"] = min(ham, spam or 1 - _NEAR)
