"""Split Octave source into tokens, statements and functions. Octave itself reports syntax errors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_TOKEN_PATTERN = re.compile(
    r"""(?P<block_start>^[ \t]*[%\#]\{[ \t]*$) | (?P<block_end>^[ \t]*[%\#]\}[ \t]*$)
    | (?P<ignored>[ \t]+ | [%\#].* | \.\.\..*\n?)
    | (?P<name>[A-Za-z_]\w*)
    | (?P<number>(?:\d+(?:\.(?![*/^'\\.])\d*)?|\.\d+)(?:[eEdD][+-]?\d+)?)
    | (?P<transpose>(?<=[\w)\]}'])\.?')
    | (?P<string>'(?:[^'\n]|'')*' | "(?:[^"\\\n]|\\.)*")
    | (?P<operator>[=~!<>]= | \.?[-+*/^]= | \.[*/^\\] | && | \|\| | [\s\S])""",
    re.VERBOSE | re.MULTILINE,
)
_BLOCK_KEYWORDS = {"if", "for", "parfor", "while", "switch", "try", "do", "unwind_protect", "function"}
_END_PATTERN = re.compile(r"end(?:if|for|parfor|while|switch|function|_try_catch|_unwind_protect)?|until")
_ASSIGNMENT_PATTERN = re.compile(r"(?:\.?[-+*/^])?=")
OPENING_BRACKETS, CLOSING_BRACKETS = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    kind: str  # a group of _TOKEN_PATTERN
    text: str
    start: int
    line: int
    depth: int  # the number of enclosing brackets; a bracket does not enclose itself

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Statement:
    tokens: tuple[Token, ...]

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @cached_property
    def assignment_index(self) -> int | None:
        """The index of the assignment operator in `tokens`, if there is one."""
        operators = (k for k, token in enumerate(self.tokens) if _ASSIGNMENT_PATTERN.fullmatch(token.text))
        return next((k for k in operators if self.tokens[k].depth == 0), None)

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The names that a plain assignment writes; empty for every other statement."""
        index, first = self.assignment_index, self.tokens[0]
        if not index:
            return ()
        if first.text == "[":
            return tuple(_list_names(self.tokens[:index], depth=1))
        return (
            (first.text,)
            if first.kind == "name"
            and self.tokens[1].kind == "operator"
            and first.text not in _BLOCK_KEYWORDS
            else ()
        )

    @cached_property
    def read_names(self) -> tuple[str, ...]:
        """The variables and functions that the statement reads. A partial assignment reads its target."""
        index = self.assignment_index
        is_replacement = (
            index and self.tokens[index].text == "=" and (index == 1 or self.tokens[0].text == "[")
        )
        return tuple(dict.fromkeys(_list_names(self.tokens[index if is_replacement else 0 :])))


@dataclass(frozen=True)
class Function:
    """A function definition, which is `text[start:end]` of the file."""

    name: str
    parameters: tuple[str, ...]
    outputs: tuple[str, ...]
    line: int
    start: int
    end: int
    body: tuple[Statement, ...]
    is_terminated: bool

    @cached_property
    def assignments(self) -> list[Statement]:
        return [statement for statement in self.body if statement.targets]

    @cached_property
    def variables(self) -> list[str]:
        targets = [name for statement in self.assignments for name in statement.targets]
        return list(dict.fromkeys([*self.parameters, *targets]))


def _list_names(tokens: tuple[Token, ...], depth: int | None = None) -> list[str]:
    """Return the identifiers in `tokens`, optionally only those at `depth`. Field names are omitted."""
    return [
        token.text
        for k, token in enumerate(tokens)
        if token.kind == "name" and depth in (None, token.depth) and not (k and tokens[k - 1].text == ".")
    ]


def _iterate_tokens(text: str) -> Iterator[Token]:
    line, depth, comment_depth = 1, 0, 0
    for match in _TOKEN_PATTERN.finditer(text):
        kind = str(match.lastgroup)
        if kind.startswith("block"):
            comment_depth = max(0, comment_depth + (1 if kind == "block_start" else -1))
        elif kind != "ignored" and not comment_depth:
            depth = max(0, depth - (match[0] in CLOSING_BRACKETS))
            yield Token(kind, match[0], match.start(), line, depth)
            depth += match[0] in OPENING_BRACKETS
        line += match[0].count("\n")


def _iterate_statements(text: str) -> Iterator[Statement]:
    """Yield the statements of `text`. Each keyword that opens or closes a block starts a statement."""
    tokens: list[Token] = []
    for token in _iterate_tokens(text):
        is_separator = token.depth == 0 and token.text in (";", ",", "\n")
        is_keyword = token.text in _BLOCK_KEYWORDS or _END_PATTERN.fullmatch(token.text)
        if tokens and (is_separator or (is_keyword and token.depth == 0 and tokens[-1].text != ".")):
            yield Statement(tuple(tokens))
            tokens = []
        if not is_separator and token.text != "\n":
            tokens.append(token)
    if tokens:
        yield Statement(tuple(tokens))


def _create_function(statements: list[Statement], end: int, is_terminated: bool) -> Function:
    header = statements[0]
    index = header.assignment_index or 0
    name = next(iter(_list_names(header.tokens[index + 1 :])), "")
    parameters = [  # a name after "=" is part of a default value
        token.text
        for previous, token in zip(header.tokens[index:], header.tokens[index + 1 :])
        if token.depth == 1 and previous.text in ("(", ",") and previous.depth <= 1
    ]
    outputs = _list_names(header.tokens[1:index])
    start = header.tokens[0].start
    return Function(
        name, tuple(parameters), tuple(outputs), header.line, start, end, tuple(statements[1:]), is_terminated
    )


def parse_functions(text: str) -> list[Function]:
    """Return the functions of a function file or a script. Statements outside them are skipped."""
    functions: list[Function] = []
    statements: list[Statement] = []
    block_depth = 0
    for statement in _iterate_statements(text):
        first = statement.tokens[0]
        if first.text == "function":
            if statements:  # in a function file, the next function or the end of the file ends a function
                functions.append(_create_function(statements, first.start, False))
            statements, block_depth = [statement], 1
        elif statements:
            block_depth += (first.text in _BLOCK_KEYWORDS) - bool(_END_PATTERN.fullmatch(first.text))
            if block_depth:
                statements.append(statement)
            else:
                functions.append(_create_function(statements, first.end, True))
                statements = []
    return [*functions, _create_function(statements, len(text), False)] if statements else functions
