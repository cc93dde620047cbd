"""Read from the text of a pipeline which conventions and models are worth trying."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.convention import (
    EXAMPLE_COUNT,
    Bias,
    Convention,
    Labels,
    Layout,
    Packing,
    create_sizes,
    list_conventions,
)
from nnviz.code_check.harness import Pipeline
from nnviz.code_check.instance import find_slots
from nnviz.code_check.models import Traits
from nnviz.code_check.probe import ACTIVATION_FUNCTIONS, Elementwise, create_probe
from nnviz.code_check.program import Unit
from nnviz.code_check.roles import Role, infer_role, parse_layer_number

_ARRAY_BIASES = (Bias.SCALAR, Bias.COLUMN, Bias.FLAT, Bias.ROW)
_THETA_BIASES = (Bias.MERGED, Bias.NONE)
_COURSE_NAMES = (
    r"nnCostFunction|costFunction(Reg)?|lrCostFunction|propagate|L_model_\w+|\w+_with_regularization"
    r"|softmax_loss_\w+|(TwoLayerNet|FullyConnectedNet)\.loss"
)
_COURSE_ACTIVATIONS = {
    r"backward_propagation\(parameters,cache,X,Y\)": ("tanh", "sigmoid"),
    r"L_model_|\w+_with_regularization": ("relu", "sigmoid"),
    r"nnCostFunction|costFunction|lrCostFunction|propagate\(": ("sigmoid", "sigmoid"),
    r"softmax_loss_|TwoLayerNet\.loss|FullyConnectedNet\.loss": ("relu", "softmax"),
}
_UNUSUAL_WORDS = (
    r"hinge|margin|huber|focal|smooth|dropout|binomial|keep_prob|adam|rms|norm\b|class_weight|\.std\(|255"
    r"|sign\(|abs\(|sqrt\(|\*\* 0\.5|np\.random"
)
_MAX_OWN_WEIGHTS = 3000
_MAX_OWN_EXAMPLES = 500


class PythonHarness:
    """`fixed_sizes` are the only layer sizes to try."""

    def __init__(self, pipeline: Pipeline, fixed_sizes: tuple[int, ...] | None = None) -> None:
        self.pipeline, self.run_probe, self._fixed_sizes = pipeline, pipeline.run_probe, fixed_sizes
        self._parameter_names = [p.name for unit in pipeline.stages for p in unit.parameters]
        self._is_theta = any(re.search("theta|nn_params", name.lower()) for name in pipeline.roles)
        self.traits = self._infer_traits()

    def _infer_traits(self) -> Traits:
        pipeline, names = self.pipeline, self._parameter_names
        referenced = {name for unit in pipeline.units for name in unit.referenced_names}
        is_opaque = any(unit.source is None for unit in pipeline.stages)
        lambda_names = [
            name
            for name, role in pipeline.roles.items()
            if role is Role.LAMBDA and (name in referenced or is_opaque)
        ]
        lambda_names += [
            name for name in re.findall(r"self\.(\w+)", pipeline.text) if infer_role(name) is Role.LAMBDA
        ]
        has_fixed_cost = not pipeline.stages[-1].is_loop and (
            self._is_theta or any(re.fullmatch(_COURSE_NAMES, unit.name) for unit in pipeline.stages)
        )
        is_course = has_fixed_cost or names == ["w", "b", "X", "Y"] or names[:4] == ["X", "y", "w", "b"]
        is_course |= "Y" in names and bool({"parameters", "cache", "caches", "AL", "lambd"} & {*names})
        is_reg = "reg" in lambda_names and not self._is_theta
        file_text = pipeline.program.source.text if pipeline.program.source else ""
        added_names = re.findall(r"(\w+)(?:\[[^\]]*\])? \+= ", file_text)
        return Traits(
            has_lambda=bool(lambda_names),
            is_course=is_course and not pipeline.stages[-1].is_loop,
            has_fixed_cost=has_fixed_cost,
            penalty_factor=(2 if "reg" in names else 1, 1) if is_reg else (1, 0),
            allows_ascent=not is_course
            and not pipeline.is_updating
            and any(infer_role(name) is Role.WEIGHT for name in added_names),
            is_unusual=not has_fixed_cost and bool(re.search(_UNUSUAL_WORDS, pipeline.text.lower())),
            words=pipeline.text.lower(),
            course_activations=self._get_course_activations(),
            activations={unit.name: g for unit in pipeline.units if (g := _get_own_activation(unit))},
        )

    def _get_course_activations(self) -> tuple[str, str] | None:
        signatures = [
            f"{unit.name}({','.join(p.name for p in unit.parameters)})" for unit in self.pipeline.stages
        ]
        matches = (
            activations
            for pattern, activations in _COURSE_ACTIVATIONS.items()
            if any(re.match(pattern, signature) for signature in signatures)
        )
        return next(matches, None)

    def _list_layouts(self, m: int) -> list[tuple[Layout, int]]:
        text = self.traits.words
        is_columns = "Y" in self._parameter_names or re.search(
            r"dot\((self\.)?w|\bw\w*(\[\w+\])? @|= x\.shape\[1\]", text
        )
        order = [Layout.COLUMNS, Layout.ROWS][:: 1 if is_columns and not self._is_theta else -1]
        batches = [(layout, m) for layout in order]
        singles = [(Layout.COLUMNS, 1), (Layout.VECTOR, 1), (Layout.ROWS, 1)]
        x_names = [name for name, role in self.pipeline.roles.items() if role is Role.X]
        if self.pipeline.is_updating and any(
            re.search(rf"\b{name}\[|zip\({name}\b|in {name}\b", self.pipeline.text) for name in x_names
        ):
            return [*batches, *singles]  # it may update after each example
        is_batch = re.search(r"axis|mean\(|\b(x|y|inputs)\.shape\[|len\((x|y|inputs)\)", text)
        if Role.BATCH in self.pipeline.roles.values():
            return [(Layout.COLUMNS, m)]
        if "outer(" in text and "for " not in text:
            return [*singles, *batches]
        is_single = not is_batch and not any(
            name.startswith("X") or name == "Y" for name in self.pipeline.roles
        )
        return [*singles, *batches] if is_single else batches

    def _list_depths(self) -> list[list[int]]:
        pipeline = self.pipeline
        if (count := len(pipeline.weight_names[Role.WEIGHT])) > 1:
            return [[count]]
        is_nielsen = (
            "nabla_w" in pipeline.text and "self.weights" in pipeline.text and "for " in pipeline.text
        )
        is_nielsen = is_nielsen and Role.SIZES in pipeline.roles.values()
        if re.match(r"L_model_|FullyConnectedNet", pipeline.stages[-1].name) or is_nielsen:
            return [[3]]  # a shallower network would hide a fault in the loop over the layers
        if Role.HIDDEN_SIZE in pipeline.roles.values() and not pipeline.owner:
            return [[1 + sum(role is Role.HIDDEN_SIZE for role in pipeline.roles.values())]]
        keys = re.findall(r"""['"](?:[WwAZ]|Theta)(\d)['"]""", pipeline.text)
        keys += [
            name for name in re.findall(r"\b[WAZ](\d)\b", pipeline.text) if pipeline.needs_supplied_values
        ]
        if keys and not re.search(r"""['"]W(\{|%|['"] \+)""", pipeline.text):
            return [[max(map(int, keys))], [3, 2]]
        if any(name.lower() in ("w", "theta") for name in pipeline.roles) or (
            not any(pipeline.weight_names.values())
            and not pipeline.owner
            and Role.CACHE not in pipeline.roles.values()
        ):
            return [[1], [2, 3]]
        return [[3], [2], [1, 4]] if "for " in pipeline.text else [[2], [3, 1], [4]]

    def _list_storage(self, sizes: tuple[int, ...]) -> Iterator[tuple[Sequence[Packing], Sequence[Bias]]]:
        """Yield the packings and the bias forms that the parameter names allow."""
        names, depth = self.pipeline.weight_names, len(sizes) - 1
        unrolled = [Packing.BY_COLUMNS, Packing.BY_ROWS]
        if self.pipeline.owner and (shapes := self._get_instance_shapes(sizes))[0]:
            if len(shapes[0]) == depth:
                packing = (
                    Packing.DICT
                    if names[Role.PARAMETERS]
                    else Packing.LIST
                    if len(names[Role.WEIGHT]) == 1
                    else Packing.SEPARATE
                )
                yield [packing], _ARRAY_BIASES if shapes[1] else _THETA_BIASES[::-1]
        elif names[Role.PARAMETERS]:
            single = [Packing.SEPARATE] if depth == 1 else []
            theta_packings = [*single, Packing.LIST, *unrolled[: 2 if depth > 1 else 1], Packing.DICT]
            if "nn_params" in self._parameter_names:
                theta_packings = unrolled
            if not self._is_theta:
                yield [Packing.DICT, Packing.LIST][: 1 if self.pipeline.dict_keys[0] else 2], _ARRAY_BIASES
            yield (
                [Packing.DICT] if self.pipeline.dict_keys[0] else theta_packings,
                _THETA_BIASES[: 1 if self._is_theta and depth == 1 else 2],
            )
        elif names[Role.WEIGHT]:
            is_list = len(names[Role.WEIGHT]) == 1 and depth > 1
            biases = _ARRAY_BIASES if names[Role.BIAS] else _THETA_BIASES[:: 1 if self._is_theta else -1]
            yield [Packing.LIST if is_list else Packing.SEPARATE], biases
        elif self.pipeline.needs_supplied_values:
            yield [Packing.SEPARATE], (Bias.COLUMN, Bias.FLAT)

    def _get_instance_shapes(self, sizes: tuple[int, ...]) -> list[list[tuple[int, ...]]]:
        """Return the shapes of the weights and of the biases in a new instance."""
        packing = Packing.DICT if self.pipeline.weight_names[Role.PARAMETERS] else Packing.LIST
        probe = create_probe(sizes, EXAMPLE_COUNT, True, 0.0, 0, ACTIVATION_FUNCTIONS)
        try:
            instance = self.pipeline.create_instance(Convention(sizes, packing=packing), probe)
        except CODE_ERRORS:
            return [[], []]
        return [
            [np.shape(slot.value) for slot in find_slots(instance, role)] for role in (Role.WEIGHT, Role.BIAS)
        ]

    def _list_own_sizes(self) -> Iterator[tuple[tuple[int, ...], int]]:
        """Yield (sizes, m) that the code may rely on: those of its own arrays, or of the course's data."""
        pipeline, namespace = self.pipeline, self.pipeline.program.namespace
        shapes = [np.shape(namespace.get(name, 0)) for name in pipeline.weight_names[Role.WEIGHT]]
        if pipeline.owner:
            shapes = self._get_instance_shapes(create_sizes(2, 3))[0]
            if self._get_instance_shapes(create_sizes(3, 3))[0][2:] and len(shapes) == 2:
                shapes = []  # the constructor takes any sizes
        x_shapes = [
            np.shape(namespace.get(name, 0)) for name, role in pipeline.roles.items() if role is Role.X
        ]
        if (
            shapes
            and all(len(shape) == 2 for shape in shapes)
            and sum(a * b for a, b in shapes) < _MAX_OWN_WEIGHTS
        ):
            for oriented in (shapes, [shape[::-1] for shape in shapes]):
                if all(first[1] == second[0] > 1 for first, second in pairwise(oriented)):
                    counts = [
                        n
                        for shape in x_shapes
                        for n in shape
                        if n != oriented[0][0] and n < _MAX_OWN_EXAMPLES
                    ]
                    yield (
                        (oriented[0][0], *(shape[1] for shape in oriented)),
                        next(iter(counts), EXAMPLE_COUNT),
                    )
        constants = " ".join(
            str(namespace.get(name))
            for unit in pipeline.units
            for name in unit.global_names
            if type(namespace.get(name)) is int
        )
        depth = self._list_depths()[0][0]
        for output_count in (10, 2):
            if re.search(
                rf"(?<![\w.]){output_count}\b(?!\.| \*)", f"{pipeline.text.replace('** 2', '')} {constants}"
            ):
                yield create_sizes(depth, output_count), EXAMPLE_COUNT
        if depth == 2 and not pipeline.owner:
            yield (3, 5, 3), 5

    def _list_sized_conventions(self, sizes: tuple[int, ...], m: int) -> Iterator[Convention]:
        pipeline = self.pipeline
        supplied: list[tuple[str, ...]] = [()]
        if pipeline.needs_supplied_values:
            hidden_layers = dict.fromkeys((name,) * (len(sizes) - 2) for name in ("relu", "tanh", "sigmoid"))
            supplied = [
                (*hidden, output) for output in ("sigmoid", "softmax", "linear") for hidden in hidden_layers
            ]
        names = pipeline.main.return_names if pipeline.main else ""
        has_unnamed_cost = (
            sizes[-1] == 1
            and isinstance(names, tuple)
            and not any(infer_role(str(name)) is Role.COST for name in names)
        )
        has_label_row = self.traits.has_fixed_cost and "Y" in self._parameter_names and not self._is_theta
        has_batch = Role.BATCH in pipeline.roles.values()
        for packings, biases in self._list_storage(sizes):
            for convention in list_conventions(sizes, self._list_layouts(m), packings, biases):
                if has_label_row and (convention.is_flat_y or convention.packing is Packing.VECTOR):
                    continue
                if has_batch and (convention.labels is not Labels.TARGETS or convention.is_flat_y):
                    continue  # a mini-batch has one form of y
                for activations in supplied:
                    for is_cost_last in (False, True)[: 1 + has_unnamed_cost]:
                        if sizes[-1] > 1 or "softmax" not in activations:
                            yield replace(
                                convention,
                                supplied_activations=activations,
                                is_cost_last=is_cost_last,
                                has_fixed_m=m != EXAMPLE_COUNT,
                            )

    def list_conventions(self) -> Iterator[Iterator[Convention]]:
        if self._fixed_sizes:
            yield self._list_sized_conventions(self._fixed_sizes, EXAMPLE_COUNT)
            return
        is_binary = bool({*self._parameter_names} & ({"theta"} if self._is_theta else {"Y", "w"}))
        output_counts = (1, 3) if is_binary and "softmax" not in self.traits.words else (3, 1)
        is_softmax = self.traits.course_activations == ("relu", "softmax")
        if is_softmax or (Role.OUTPUT_SIZE in self.pipeline.roles.values() and self._is_theta):
            output_counts = (3, 3)
        elif self._parameter_names[:4] == ["X", "y", "w", "b"] and "for " in self.pipeline.text:
            output_counts = (1, 1)
        for index, depths in enumerate(self._list_depths()):
            cases = [
                (create_sizes(depth, count), EXAMPLE_COUNT) for depth in depths for count in output_counts
            ]
            cases += [] if index else self._list_own_sizes()
            yield (c for sizes, m in dict.fromkeys(cases) for c in self._list_sized_conventions(sizes, m))


def _get_own_activation(unit: Unit) -> Elementwise | None:
    """Return `unit` as an elementwise function, if it is one that has no standard name."""
    required = [parameter for parameter in unit.parameters if parameter.default is parameter.empty]
    pattern = r"(apply)?_?(sigmoid|relu|tanh)$|soft_?max|deriv|prime|grad|backward|^d|_d$"
    if len(required) != 1 or (
        re.search(pattern, unit.short_name.lower()) and "leaky" not in unit.name.lower()
    ):
        return None
    if re.search("deriv|prime|grad|backward", unit.name.lower()) or parse_layer_number(unit.name):
        return None

    def apply_activation(z: Array) -> Array:
        return np.array(unit.function(*[None] * unit.needs_instance, z.copy()), float)

    z = np.linspace(-2, 2, 6).reshape(2, 3)
    try:
        a = apply_activation(z)
        is_elementwise = (
            a.shape == z.shape and np.allclose(a[:1, :2], apply_activation(z[:1, :2])) and a[-1, -1] > a[0, 0]
        )
    except CODE_ERRORS:
        return None
    is_known = any(np.allclose(a, g(z)) for g in ACTIVATION_FUNCTIONS.values()) if is_elementwise else False
    return apply_activation if is_elementwise and not is_known else None
