"""The library's messages name Python keywords. On the command line, the flags are named too."""

import argparse
import re

# A word counts if an equals sign follows it, or if it is not plain English.
_KEYWORD = re.compile(r"(?<![^\s(])(?:[a-z]+(?==)|[a-z]+_\w+|to[lp]\b)")


def flags_for(keyword: str, parser: argparse.ArgumentParser) -> str:
    """The flags that set a keyword, or nothing if the command has none."""
    if keyword in (parser.get_default("settable") or ()):
        return f"--set {keyword}=VALUE"
    own = (action for action in parser._actions if action.dest == keyword)
    return " or ".join(flag for action in own for flag in action.option_strings)


def with_flags(message: str, parser: argparse.ArgumentParser) -> str:
    """`message`, followed by the flag for each keyword in it.

    >>> parser = argparse.ArgumentParser()
    >>> _ = parser.add_argument("--skip-rows")
    >>> with_flags("Pass skip_rows=[2].", parser)
    'Pass skip_rows=[2]. (As flags: --skip-rows)'
    """
    found = (flags_for(keyword, parser) for keyword in dict.fromkeys(_KEYWORD.findall(message)))
    hints = "; ".join(filter(None, found))
    return f"{message} (As flags: {hints})" if hints else message
