"""The operations of one training iteration, and the phases that group them."""

from enum import StrEnum


class StepKind(StrEnum):
    """The values are stored in lesson files."""

    INPUT = "input"
    BIAS = "bias"
    WEIGHTED_INPUT = "z"
    ACTIVATION = "a"
    EXAMPLE = "example"
    COST = "cost"
    OUTPUT_DELTA = "output"
    WEIGHTED_DELTA = "back"
    DROP_BIAS = "drop"
    HIDDEN_DELTA = "delta"
    ACCUMULATION = "Delta"
    GRADIENT = "D"
    UPDATE = "update"
    TOTAL_COST = "J"
    # Explanations of the selected unit or weight, which belong to no phase.
    UNIT = "unit"
    WEIGHT = "weight"


class Phase(StrEnum):
    FORWARD = "forward"
    COST = "cost"
    BACKWARD = "backward"
    GRADIENT = "gradient"
    UPDATE = "update"


PHASE_BY_STEP_KIND = {
    StepKind.INPUT: Phase.FORWARD,
    StepKind.BIAS: Phase.FORWARD,
    StepKind.WEIGHTED_INPUT: Phase.FORWARD,
    StepKind.ACTIVATION: Phase.FORWARD,
    StepKind.EXAMPLE: Phase.FORWARD,
    StepKind.COST: Phase.COST,
    StepKind.OUTPUT_DELTA: Phase.BACKWARD,
    StepKind.WEIGHTED_DELTA: Phase.BACKWARD,
    StepKind.DROP_BIAS: Phase.BACKWARD,
    StepKind.HIDDEN_DELTA: Phase.BACKWARD,
    StepKind.ACCUMULATION: Phase.GRADIENT,
    StepKind.GRADIENT: Phase.GRADIENT,
    StepKind.UPDATE: Phase.UPDATE,
    StepKind.TOTAL_COST: Phase.UPDATE,
}
