"""Infer from a variable's name what it holds."""

import re
from enum import Enum
from functools import cache

_NOT_A_WEIGHT = (
    r"(?!.*(?:grad|delta|scale|decay|init|size|shape|vel|mom|update|adjust|change|error|sum|hist))"
)
_UNITS = r"(?:_?layer)?_?(?:size|dim|units|nodes|neurons|count)"


class Role(Enum):
    """Each value is a regular expression for lower-case names. The first match counts."""

    INPUT_SIZE = rf"(?:input|in){_UNITS}|(?:n|num|d)_?(?:x|in|inputs?|features)|n_input_\w+"
    HIDDEN_SIZES = rf"hidden{_UNITS}s|hidden_layers"
    HIDDEN_SIZE = rf"hidden\d?{_UNITS}\d?|(?:n|num|d)_?(?:h|hid|hidden)\d?(?:_\w+)?|nn_hdim"
    OUTPUT_SIZE = rf"(?:output|out){_UNITS}|(?:n|num|d)_?(?:y|out|outputs?|labels|classes)|k"
    SIZES = r"(?:layers?_?)?(?:sizes|dims)|layers|architecture|topology"
    EXAMPLE_COUNT = r"m|n|(?:n|num)_(?:examples|samples|train)"
    LAMBDA = r"la?mb?d?a?|λ|l2|reg|weight_decay|(?:reg|l2)_\w+|la?mb?da?_\w+|regulari[sz]ation\w*"
    LEARNING_RATE = r"lr|l_rate|alpha|eta|rate|learn(?:ing)?_?rate|step_size"
    EPOCHS = r"(?:n_?|num_?|max_?|number_of_|training_)?(?:epochs?|iter(?:ation)?s?|steps|passes)"
    BATCH = r"(?:mini_?)?batch"
    X = (
        r"xs?|x_?(?:train|batch|data|in|b|i)|(?:train|batch)_x|(?:training_(?:set_)?)?inputs?|input_\w+"
        r"|features|data"
    )
    Y = (
        r"ys?|t|y_?(?:true|train|batch|data|one_?hot|target|matrix|b|i)|(?:train|batch|one_?hot)_y|labels?"
        r"|targets?\w*|(?:expected|desired)\w*|training_(?:set_)?outputs?"
    )
    PARAMETERS = r"(?:nn_|initial_)?(?:param(?:eter)?s|thetas?)|model|network|net"
    WEIGHT = (
        rf"{_NOT_A_WEIGHT}(?:(?:w|weights?|syn|synapse|theta|coef)_?\d*(?:_\w+)?|w[ihox]{{1,2}}|wout|ws"
        r"|\w+_(?:w|weights?)\d*)"
    )
    BIAS = (
        rf"{_NOT_A_WEIGHT}(?:(?:b|bias|biases|intercept)_?\d*(?:_\w+)?|b[hoys]|bout|\w+_(?:b|bias|biases)\d*)"
    )
    CACHE = r"\w*caches?|memory|activations"
    PREDICTION = (
        r"a|al|a_?out|h|o|p|y_?(?:hat|pred\w*)|pred\w*|out|outputs?|probs|probabilities|scores|logits"
    )
    INTERMEDIATE = r"[az]_?\d"
    COST = r"j|c|jval|(?:total_|reg_?)?(?:cost|loss)|mse"


@cache
def infer_role(name: str) -> Role | None:
    name = name.lower().strip("_")
    return next((role for role in Role if re.fullmatch(role.value, name)), None)


def parse_layer_number(name: str) -> int | None:
    return int(match[0]) if (match := re.search(r"\d+", name)) else None


@cache
def strip_gradient_affixes(name: str) -> str | None:
    """Return "W1" for "dW1", "grad_W1" or "W1_grad". Return None if `name` is no weight's gradient."""
    patterns = (r"(?:d[jlce]_?d|d_?|grad(?:ient)?s?_?|nabla_|delta_)(\w+)", r"(\w+?)_?grad(?:ient)?s?")
    matches = (re.fullmatch(pattern, name.strip("_"), re.IGNORECASE) for pattern in patterns)
    return next((m[1] for m in matches if m and infer_role(m[1]) in (Role.WEIGHT, Role.BIAS)), None)


def sort_by_layer(names: list[str]) -> list[str]:
    """Sort by the layer numbers in `names` if each has one. Otherwise keep the order."""
    names = list(dict.fromkeys(names))
    has_numbers = all(parse_layer_number(name) is not None for name in names)
    return sorted(names, key=lambda name: parse_layer_number(name) or 0) if has_numbers else names
