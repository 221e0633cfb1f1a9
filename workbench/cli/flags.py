"""The library's messages name Python keywords. On the command line they should name flags."""

import argparse
import ast
import re
import shlex

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = rf"(?:{_QUOTED}|True|False|None|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
# Quoted text is the user's own, and is matched first so that nothing in it is rewritten.
_TOKEN = re.compile(
    rf"(?<!\w){_QUOTED}|(?<![^\s(])(?P<name>[a-z_]+)"
    rf"(?:(?P<equals>=)(?P<value>{_VALUE}|\[{_VALUE}(?:, {_VALUE})*\])?)?"
    r"(?=[.,;:)]*(?:\s|$))"
)
_BARE_WORDS = {"tol", "top"}  # like names with an underscore, these count without an equals sign
_PHRASES = {
    " in solver_options": "",
    "; see cv_results_": "",
    "Raise the limits": "Raise max_iter or max_time",
    "raise max_bytes": "load it in Python with a higher max_bytes",
}


def in_flags(message: str, parser: argparse.ArgumentParser) -> str:
    """`message` with each keyword that is the `dest` of one of the parser's flags rewritten.

    >>> parser = argparse.ArgumentParser()
    >>> _ = parser.add_argument("--drop", nargs="+")
    >>> in_flags("Column 'drop=1' is an id. Pass drop=['row id'].", parser)
    "Column 'drop=1' is an id. Pass --drop 'row id'."
    """
    actions = [action for action in parser._actions if action.option_strings]
    settable = parser.get_default("settable") or ()

    def rewrite(token: re.Match[str]) -> str:
        name = token["name"] or ""
        own = [action for action in actions if action.dest == name]
        if not own and name in settable and token["value"]:
            return f"--set {name}={ast.literal_eval(token['value'])}"
        if not own or not (token["equals"] or "_" in name or name in _BARE_WORDS):
            return token[0]
        if not token["value"]:
            return own[0].option_strings[0]
        value = ast.literal_eval(token["value"])
        for action in own:
            if isinstance(action, argparse.BooleanOptionalAction):
                return action.option_strings[not value]
            if action.nargs == 0 and action.const is value:
                return action.option_strings[0]
        words = map(str, value if isinstance(value, list) else [value])
        return " ".join([own[0].option_strings[0], *map(shlex.quote, words)])

    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _TOKEN.sub(rewrite, message)
