"""The library's messages name Python keywords. On the command line, the flags are named too."""

import argparse
import re

_VALUE = r"(?:True|False|None|'[^'\\]*'|-?\d[\d.e+-]*(?<=\d))"  # as a shell reads it too
# A word counts if an equals sign follows it, or if it is not plain English.
_KEYWORD = re.compile(
    r"(?<![^\s(])([a-z_]+(?==)|[a-z]+(?:_[a-z]+)+\b|to[lp]\b)"
    rf"(?:=\[?({_VALUE}(?:, {_VALUE})*))?"
)


def flags_for(keyword: str, parser: argparse.ArgumentParser, value: str = "") -> str:
    """The flags that set a keyword, or nothing if the command has none."""
    own = [flag for one in parser._actions if one.dest == keyword for flag in one.option_strings]
    words = " ".join(re.sub(r"^'(\w+)'$", r"\1", word) for word in re.findall(_VALUE, value))
    if not own and keyword in (parser.get_default("settable") or ()):
        return f"--set {keyword}={words or 'VALUE'}"
    if words in ("True", "False") and len(own) == 2:  # --name and --no-name
        return own[words == "False"]
    return f"{own[0]} {words}" if own and words not in ("", "True", "False") else " or ".join(own)


def with_flags(message: str, parser: argparse.ArgumentParser) -> str:
    """`message`, followed by the flag for each keyword in it.

    >>> parser = argparse.ArgumentParser()
    >>> _ = parser.add_argument("--skip-rows")
    >>> with_flags("Pass skip_rows=[2].", parser)
    'Pass skip_rows=[2]. (As flags: --skip-rows 2)'
    """
    found = (flags_for(keyword, parser, value) for keyword, value in _KEYWORD.findall(message))
    hints = dict.fromkeys(filter(None, found))
    return f"{message} (As flags: {'; '.join(hints)})" if hints else message
