"""The order of the steps of one iteration."""

from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Dense
from nnviz.nn.step_kinds import StepKind
from nnviz.steps.step import StepKey

MAX_STEPPED_UNITS = 256  # a larger layer that is not dense is one step, even when stepping by unit


def list_step_keys(architecture: Architecture, granularity: str) -> tuple[list[StepKey], list[StepKey]]:
    """Return the step keys that repeat for each example, and those that follow the last example."""
    sizes, L = architecture.sizes, len(architecture.sizes)
    is_dense = {l: isinstance(layer, Dense) for l, layer in enumerate(architecture.layers, 2)}

    def list_unit_indices(l: int, first_index: int = 1) -> list[int | None]:
        is_by_unit = granularity == "unit" and (is_dense[l] or sizes[l - 1] <= MAX_STEPPED_UNITS)
        return list(range(first_index, sizes[l - 1] + 1)) if is_by_unit else [None]

    def list_row_keys(kind: StepKind) -> list[StepKey]:
        return [
            StepKey(kind, l, j)
            for l, (row_count, _column_count) in sizes.matrix_shapes.items()
            for j in (range(1, row_count + 1) if granularity == "unit" else [None])
        ]

    def has_activation_step(l: int) -> bool:
        return is_dense[l] or l == L or architecture.get_activation(l) != "linear"

    example_keys = [StepKey(StepKind.INPUT, 1)]
    for l in range(2, L + 1):
        kinds = [StepKind.WEIGHTED_INPUT, *[StepKind.ACTIVATION] * has_activation_step(l)]
        example_keys += [StepKey(StepKind.BIAS, l - 1)] * is_dense[l]
        example_keys += [StepKey(kind, l, j) for j in list_unit_indices(l) for kind in kinds]
    example_keys.append(StepKey(StepKind.COST, L))
    example_keys += [StepKey(StepKind.OUTPUT_DELTA, L, j) for j in list_unit_indices(L)]
    for l in range(L - 1, 1, -1):
        if is_dense[l + 1]:
            example_keys += [StepKey(StepKind.WEIGHTED_DELTA, l, i) for i in list_unit_indices(l, 0)]
            example_keys.append(StepKey(StepKind.DROP_BIAS, l))
        else:
            example_keys.append(StepKey(StepKind.WEIGHTED_DELTA, l))
        if has_activation_step(l):
            example_keys += [StepKey(StepKind.HIDDEN_DELTA, l, j) for j in list_unit_indices(l)]
    example_keys += list_row_keys(StepKind.ACCUMULATION)
    final_keys = [
        *list_row_keys(StepKind.GRADIENT),
        *list_row_keys(StepKind.UPDATE),
        StepKey(StepKind.TOTAL_COST),
    ]
    return [StepKey(StepKind.EXAMPLE)] if granularity == "example" else example_keys, final_keys
