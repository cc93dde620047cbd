"""The request for a code check, and its result. All of these types can be pickled."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.parameters import Weight


@dataclass(frozen=True)
class CheckOptions:
    """What to check, and what the code is meant to compute. None means that it is inferred."""

    function: str | None = None  # a function, a class, or Class.method
    activation: str | None = None
    output: str | None = None
    cost: str | None = None
    penalty: str | None = None
    lam: float | None = None


class QuantityKind(StrEnum):
    Z = "z"
    ACTIVATION = "a"
    DELTA = "delta"
    GRADIENT = "gradient"
    COST = "cost"


@dataclass(frozen=True, eq=False)
class Mismatch:
    """The first wrong network quantity, on a probe network. It is in the Θ layout whatever the code's is.

    layer     for z, a and δ, the layer of the units (the input is 1); for the gradient, l of Θ⁽ˡ⁾; 0 for J
    actual    m × units for z, a and δ; shaped like Θ⁽ˡ⁾ for the gradient; 0-dimensional for J
    expected  shaped like `actual`, and scaled as the code scales it (δ may include 1/m)
    example   the row of `X` on which they differ most
    """

    kind: QuantityKind
    layer: int
    actual: Array
    expected: Array
    example: int
    thetas: tuple[Array, ...]
    X: Array  # m × inputs, without the column of ones
    Y: Array  # m × outputs
    lam: float
    activations: tuple[str, ...]  # of the layers 2 to L; a name may be missing from `ACTIVATIONS`
    cost: str


@dataclass(frozen=True, eq=False)
class Finding:
    """One faulty line. In a notebook, `line` counts the lines of all code cells, as `Report.source` does."""

    line: int  # from 1
    quantity: str  # in the code's own names
    message: str
    fix: str | None = None  # the corrected line with its indentation, verified on fresh inputs
    function: str = ""
    cell: int | None = None  # from 1, counting all cells of the notebook
    cell_line: int | None = None
    mismatch: Mismatch | None = None

    def describe_location(self) -> str:
        if self.cell is None:
            return _("Line {line}").format(line=self.line)
        return _("Cell {cell}, line {line}").format(cell=self.cell, line=self.cell_line)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """True if `verdict` is "right". It prints as its `message`, which leaves out the corrected lines.

    summary      the verdict in words; if inconclusive, what was tried and how to say more
    functions    the names of the functions that were checked
    convention   the calling convention and the model that matched
    mistakes     the ids of the catalogued mistakes that reproduce the wrong values
    findings     most likely first
    not_written  the names of the functions that are unfinished stubs
    unchecked    the names of the functions that were recognized but could not be checked
    source       the text that the line numbers refer to

    The remaining fields describe a network's J and gradient, as those of `Diagnosis` do.
    """

    verdict: Verdict
    summary: str
    functions: list[str] = field(default_factory=list)
    convention: str = ""
    mistakes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    not_written: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    source: str = ""
    model: dict[str, str] = field(default_factory=dict)
    values: dict[str, Verdict] = field(default_factory=dict)
    alternatives: list[list[str]] = field(default_factory=list)
    unrevealed: list[str] = field(default_factory=list)
    differences: list[tuple[Weight, float, float]] = field(default_factory=list)
    relative_difference: float = 0.0

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.RIGHT

    @property
    def exit_status(self) -> int:
        return {Verdict.RIGHT: 0, Verdict.WRONG: 1, Verdict.INCONCLUSIVE: 2}[self.verdict]

    @property
    def message(self) -> str:
        return self.format_text(include_fixes=False)

    def format_text(self, include_fixes: bool) -> str:
        lines, source_lines = [self.summary], self.source.split("\n")
        for finding in self.findings:
            lines += ["", f"{finding.describe_location()}: {finding.message}"]
            lines += [f"    {text.strip()}" for text in source_lines[finding.line - 1 : finding.line] if text]
            if include_fixes and finding.fix is not None:
                lines += [_("Corrected, and verified on fresh inputs:"), f"    {finding.fix.strip()}"]
        return "\n".join([*lines, *(["", self.convention] if self.convention else [])])

    def to_json(self) -> dict[str, Any]:
        finding_keys = ("line", "quantity", "message", "fix", "function", "cell", "cell_line")
        keys = ("ok", "verdict", "functions", "convention", "mistakes", "not_written", "unchecked", "message")
        findings = [{key: getattr(finding, key) for key in finding_keys} for finding in self.findings]
        return {key: getattr(self, key) for key in keys} | {"findings": findings}

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message
