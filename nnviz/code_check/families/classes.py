"""Layer and loss objects. Their `backward` is compared with finite differences of their own `forward`."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.families.family import Case, Context, Family, M, call_with_seed
from nnviz.code_check.probe import PROBE_LEARNING_RATE, apply_softmax
from nnviz.code_check.program import Program, Unit
from nnviz.code_check.roles import Role, infer_role, strip_gradient_affixes

_INPUT_SIZE, _OUTPUT_SIZE, _STEP = 4, 3, 1e-6
_INPUT_SHAPES = ((M, _INPUT_SIZE), (_INPUT_SIZE, M), (_INPUT_SIZE, 1), (1, _INPUT_SIZE), (_INPUT_SIZE,))
# δ and dZ are missing on purpose: they may already include the derivative of the layer's activation.
_UPSTREAM_NAMES = r"d_?(out\w*|a|y|values)|(\w+_)?grad(ient)?s?(_\w+)?|output_error|upstream\w*"
_LOSS_NAMES = r"loss|cost|entropy|mse|error"
_UNUSUAL_WORDS = r"clip|float(16|32)|optim"
_UNUSUAL_STEP_WORDS = r"sqrt|momentum|veloc|reg|decay|lamb|l2"


class LayerClasses(NamedTuple):
    """`families` checks each `backward`. `units` are the methods that are no network of their own."""

    families: dict[Unit, Family]
    units: list[Unit]


def _list_required_names(unit: Unit) -> list[str]:
    return [parameter.name for parameter in unit.parameters if parameter.default is parameter.empty]


def _compute_gradient(function: Callable[[], float], array: Array) -> Array:
    """Return the derivatives of `function` by the entries of `array`, which it reads."""
    gradient = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        original, values = array[index], []
        for offset in (_STEP, -_STEP):
            array[index] = original + offset
            values.append(function())
        array[index], gradient[index] = original, (values[0] - values[1]) / (2 * _STEP)
    return gradient


def _select_multiple(actual: Any, expected: Array, factors: list[float]) -> float:
    if np.size(actual) != expected.size:
        return factors[0]
    return min(factors, key=lambda factor: np.abs(np.ravel(actual) - factor * expected.ravel()).max())


@dataclass
class _LayerClass:
    """`size_count` is the number of layer sizes that the constructor takes."""

    forward: Unit
    backward: Unit
    size_count: int

    def create_instance(self, context: Context) -> tuple[Any, dict[str, Array]]:
        """Return an instance, and the random weights and biases that it holds."""
        assert self.forward.owner is not None
        instance = self.forward.owner(*(_INPUT_SIZE, _OUTPUT_SIZE)[: self.size_count])
        parameters: dict[str, Any] = {
            name: context.generator.normal(0, 0.5, value.shape)
            for name, value in vars(instance).items()
            if isinstance(value, np.ndarray) and infer_role(name) in (Role.WEIGHT, Role.BIAS)
        }
        vars(instance).update(parameters)
        return instance, parameters

    def run_forward(self, instance: Any, *inputs: Array) -> tuple[Any, Any]:
        """Return a copy of `instance` after the forward pass, and the output. Dropout draws the same mask."""
        instance, copies = deepcopy(instance), [array.copy() for array in inputs]
        if "random" in self.forward.text:
            output = call_with_seed(0, self.forward.function, instance, *copies)
        else:
            output = self.forward.function(instance, *copies)
        return instance, instance.output if output is None else output

    def list_layer_cases(self, shape: tuple[int, ...], context: Context) -> Iterator[Case]:
        (instance, parameters), (x,) = self.create_instance(context), context.draw_arrays(shape)
        prepared, output = self.run_forward(instance, x)
        (upstream,) = context.draw_arrays(np.shape(output))
        arguments = (upstream, PROBE_LEARNING_RATE)[: len(_list_required_names(self.backward))]
        if re.search(_UNUSUAL_STEP_WORDS, self.backward.text.lower()):
            parameters = {}

        def call_backward(function: Callable[..., Any], layer: Any, *arguments: Any) -> Any:
            result = function(layer, *arguments)
            result = getattr(layer, "dinputs", None) if result is None else result
            stored = {
                (strip_gradient_affixes(name) or "").lower(): item for name, item in vars(layer).items()
            }
            steps = {
                name: (value - getattr(layer, name)) / PROBE_LEARNING_RATE
                for name, value in parameters.items()
            }
            gradients = {
                name: steps[name] if len(arguments) > 1 else stored[name.lower()]
                for name in parameters
                if len(arguments) > 1 or name.lower() in stored
            }
            return result, {
                f"d{name}": value if np.squeeze(value).shape == np.shape(value) else np.squeeze(value)
                for name, value in gradients.items()
            }

        def compute_objective() -> float:
            return float((self.run_forward(instance, x)[1] * upstream).sum())

        call_backward(self.backward.function, deepcopy(prepared), *deepcopy(arguments))  # rejects `shape`
        dx = _compute_gradient(compute_objective, x)
        gradients = {
            f"d{name}": np.squeeze(_compute_gradient(compute_objective, value))
            for name, value in parameters.items()
        }

        def derive_gradients(result: Any) -> dict[str, Any]:
            """The layer may divide all gradients of its parameters by m."""
            keys = list(result[1])
            factor = _select_multiple(result[1][keys[0]], gradients[keys[0]], [1, 1 / M]) if keys else 1
            own_gradients = {key: factor * gradients[key] for key in keys}
            return {"input gradient": dx if isinstance(result[0], np.ndarray) else None, "": own_gradients}

        yield Case(
            (prepared, *arguments),
            derive_gradients,
            (x, output, dx / upstream if dx.shape == upstream.shape else dx),
            call_backward,
        )

    def list_loss_cases(self, is_one_hot: bool, context: Context) -> Iterator[Case]:
        """The gradient may be that of the sum or of the mean. Predictions lie between 0 and 1."""
        instance, labels = self.create_instance(context)[0], np.arange(M) % _OUTPUT_SIZE
        prediction = apply_softmax(context.draw_arrays((M, _OUTPUT_SIZE))[0])
        y = np.eye(_OUTPUT_SIZE)[labels] if is_one_hot else labels
        inputs = [
            y if infer_role(name) is Role.Y else prediction for name in _list_required_names(self.forward)
        ]
        prepared = self.run_forward(instance, *inputs)[0]
        self.backward.function(deepcopy(prepared))  # rejects the form of y
        dx = _compute_gradient(lambda: float(self.run_forward(instance, *inputs)[1]), prediction)
        factors = [c * count for c in (1, 0.5) for count in (1, M, _OUTPUT_SIZE, M * _OUTPUT_SIZE, 1 / M)]
        yield Case(
            (prepared,),
            lambda result: {"gradient": dx * _select_multiple(result, dx, factors)},
            call=lambda function, loss: function(loss),
        )


def _is_callable_variant(variant: Callable[[Context], Iterator[Case]], function: Callable[..., Any]) -> bool:
    """Return whether the code runs on the inputs of `variant`, and gives gradients of the right shapes."""
    try:
        (case,) = variant(Context(np.random.default_rng(0)))
        assert case.call is not None and callable(case.expected)
        result = case.call(function, *deepcopy(case.arguments))
        expected = list(case.expected(result).values())
    except CODE_ERRORS:
        return False
    if len(expected) == 1:
        return bool(np.shape(result) == expected[0].shape)
    pairs = [(result[0], expected[0])] * (expected[0] is not None)
    pairs += [(result[1][key], value) for key, value in expected[1].items()]
    return bool(pairs) and all(np.shape(actual) == value.shape for actual, value in pairs)


def _create_family(layer: _LayerClass, is_loss: bool) -> Family | None:
    names, inputs = _list_required_names(layer.backward), _list_required_names(layer.forward)
    if is_loss:
        has_labels = len(inputs) == 2 and sum(infer_role(name) is Role.Y for name in inputs) == 1
        is_softmax_gradient = "exp(" not in layer.forward.text and "log(" in layer.forward.text
        if names or not has_labels or is_softmax_gradient:  # the last may be the gradient by the logits
            return None
        variants = [partial(layer.list_loss_cases, is_one_hot) for is_one_hot in (False, True)]
    else:
        variants = [partial(layer.list_layer_cases, shape) for shape in _INPUT_SHAPES]
    usable = (variant for variant in variants if _is_callable_variant(variant, layer.backward.function))
    # With parameters, only the first shape that fits counts: one example cannot tell a sum from a mean.
    selected = tuple(usable) if not layer.size_count else tuple(filter(None, [next(usable, None)]))
    return Family("", "", selected) if selected else None


def find_layer_classes(program: Program) -> LayerClasses:
    classes = LayerClasses({}, [])
    for backward in program.units:
        if not (backward.needs_instance and re.match("backward", backward.short_name)):
            continue
        methods = [unit for unit in program.units if unit.owner is backward.owner]
        forward = next((unit for unit in methods if re.match("forward", unit.short_name)), None)
        names, class_name = _list_required_names(backward), backward.name.lower().partition(".")[0]
        is_loss = bool(re.search(_LOSS_NAMES, class_name))
        is_layer = (
            bool(names and re.fullmatch(_UPSTREAM_NAMES, names[0].lower()))
            and [infer_role(name) for name in names[1:]] in ([], [Role.LEARNING_RATE])
            and "softmax" not in class_name  # its backward pass is often merged into that of the loss
        )
        if forward is None or not (is_layer or is_loss) or backward.is_stub:
            continue
        size_count = sum(len(_list_required_names(unit)) for unit in methods if unit.short_name == "__init__")
        is_usual = not re.search(_UNUSUAL_WORDS, (forward.text + backward.text).lower())
        family = _create_family(_LayerClass(forward, backward, size_count), is_loss) if is_usual else None
        if family:
            classes.families[backward] = family
        if family or is_loss:
            classes.units.extend([forward, backward])
    return classes
