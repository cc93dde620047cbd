"""What the search for a faulty line needs from a check, whatever is being checked."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.code_check.report import Mismatch, QuantityKind

CODE_ERRORS = (Exception, SystemExit)  # what the checked code may raise
FRESH_SEEDS = (2, 3)  # the inputs that verify a fix; the search uses seed 0


class Reference(NamedTuple):
    """A value that correct code may compute. One with a `description` is a quantity of its own."""

    value: Array
    description: str = ""
    kind: QuantityKind | None = None
    layer: int = 0


class WrongOutput(NamedTuple):
    name: str
    actual: Array
    expected: Array
    source: Any  # the code's own object, by which a trace identifies it
    reference: Reference | None = None


@dataclass(frozen=True)
class Assessment:
    """`needs_repair` marks a verdict of wrong that counts only if a fix is found and verified."""

    verdict: Verdict
    summary: str
    convention: str = ""
    needs_repair: bool = False
    error: BaseException | None = None
    details: dict[str, Any] = field(default_factory=dict)  # fields of the `Report`


class Check(Protocol):
    """The other methods use the convention that `evaluate_code` chose. Seed 0 gives the assessed inputs."""

    @property
    def m(self) -> int: ...

    def evaluate_code(self) -> Assessment: ...

    def list_wrong_outputs(self, seed: int) -> list[WrongOutput]:
        """Run the code once. Its exceptions propagate."""

    def count_wrong_outputs(self, seed: int) -> float:
        """Return 0 if the code is right on these inputs, and infinity if it raises."""

    def list_references(self) -> list[Reference]: ...

    def create_mismatch(self, reference: Reference, actual: Array, expected: Array) -> Mismatch | None: ...
