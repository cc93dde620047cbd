"""Rewrite the dicts and the lists of arrays in Python or JSON text as one assignment for each array."""

import re

_DICT_TOKEN = re.compile(
    r"""(?P<key>["'](?P<key_name>\w++)["']\s*+:\s*+)(?P<value>\{|(?:"[^"\n]*+"|'[^'\n]*+')\s*+,?)?"""
    r"""|(?:\b(?P<dict_name>\w++)[ \t]*+[=:]\s*+)?\{(?=\s*+["'])"""
    r"|\}"
)
_STRING_SUBSCRIPT = re.compile(r"""(?<=\w)\[["'](\w++)["']\]""")
_LIST_START = re.compile(r"\s*+\[\s*+(?:\[\s*+\[|(?:\w++\.)*+(?:array|tensor)\()")
_BRACKET = re.compile(r"[\[\]()]")


def flatten_dicts(text: str) -> str:
    """Rewrite `grads = {'W1': …}` and `grads['W1'] = …` as `grads.W1 = …`. String values are dropped."""
    path: list[str] = []

    def replace_token(token: re.Match[str]) -> str:
        if token[0] == "}":
            if not path:  # as in Theta{1}
                return "}"
            path.pop()
        elif not token["key"] or token["value"] == "{":
            path.append(token["key_name"] or token["dict_name"] or "")
        elif not token["value"]:
            return "\n" + ".".join(filter(None, [*path[-2:], token["key_name"]])) + " = "
        return "\n"

    return _DICT_TOKEN.sub(replace_token, _STRING_SUBSCRIPT.sub(r".\1", text))


def split_array_list(name: str, body: str) -> dict[str, str]:
    """Split `w = [array(…), array(…)]`, or a list nested three deep, into `w[0]`, `w[1]`, …

    Any other `body` is returned under `name`.
    """
    if not name or not _LIST_START.match(body):
        return {name: body}
    elements, depth, start = list[str](), 0, body.index("[") + 1
    for bracket in _BRACKET.finditer(body):
        depth += 1 if bracket[0] in "[(" else -1
        if depth == 1 and bracket[0] in "])":
            elements.append(body[start : bracket.end()].lstrip(" \t\n,"))
            start = bracket.end()
    if body[start:].strip(" \t\n,;") != "]":
        return {name: body}
    return {f"{name}[{index}]": element for index, element in enumerate(elements)}
