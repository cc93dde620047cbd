"""The record that describes one kind of function, and the cases that test it."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array

M = 7  # the number of examples in a case


class Cache(NamedTuple):
    """An argument that the code's own forward function computes from `forward_arguments`, if there is one."""

    forward_arguments: tuple[Any, ...]
    course_value: Any


class Case(NamedTuple):
    """One call.

    expected       the results in order, by name; or a function that derives them from the actual results.
                   A dict is compared key by key, a list item by item, and None is not compared
    intermediates  values that correct code may compute on the way
    call           replaces the plain call; it gets the function and `arguments`
    """

    arguments: tuple[Any, ...]
    expected: dict[str, Any] | Callable[[Any], dict[str, Any]]
    intermediates: tuple[Any, ...] = ()
    call: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Context:
    generator: np.random.Generator

    def draw_arrays(self, *shapes: tuple[int, ...]) -> list[Array]:
        return [self.generator.normal(size=shape) for shape in shapes]


type Variant = Callable[[Context], Iterator[Case]]


@dataclass(frozen=True)
class Family:
    """A function belongs to it if `name` is found in its name and `parameters` matches its parameters.

    Both are regular expressions for lower-case text; the parameters are joined by commas. The function is
    right if it passes every case of one variant.

    is_helper   it is not reported while the network that uses it is right
    forward_id  the family of the function that computes its `Cache`
    body        a regular expression that must be found in its code
    """

    name: str
    parameters: str
    variants: tuple[Variant, ...]
    _: KW_ONLY
    is_helper: bool = False
    forward_id: str = ""
    body: str = ""


def call_with_seed(seed: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` with numpy's global generator seeded, and restore that generator."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        return function(*arguments)
    finally:
        np.random.set_state(state)
