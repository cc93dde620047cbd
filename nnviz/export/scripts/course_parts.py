"""The parts of the script templates that differ in a notation with separate W and b."""

from nnviz.export.scripts.common import format_numbers, indent_lines
from nnviz.export.scripts.course_code import CourseCode
from nnviz.nn.activations import ACTIVATIONS
from nnviz.notation.symbols import Quantity


def build_numpy_parts(code: CourseCode) -> dict[str, str]:
    transpose = ".T" * code.notation.has_example_columns
    forward = [
        f"X = np.asarray(X, dtype=float){transpose}" + "  # one example in each column" * bool(transpose),
        *code.list_forward_statements(),
        f"a = {code.get_name(Quantity.ACTIVATION, code.layer_count)}{transpose}",
    ]
    entries = (f'"{key}": {name}' for key, name in zip(code.list_gradient_keys(), code.list_gradient_names()))
    body = [
        *code.list_gradient_statements(),
        f"return {code.get_name(Quantity.COST)}, {{{', '.join(entries)}}}",
    ]
    function = '@np.errstate(over="ignore")\n' + _format_python_function(code, body)
    return {"forward": indent_lines(forward, 4), "gradient": "\n\n\n" + function}


def build_torch_parts(code: CourseCode) -> dict[str, str]:
    network, notation, forward = code.project.network, code.notation, []
    for l, layer in enumerate(network.layers, 1):
        W, b = code.get_name(Quantity.WEIGHT, l), code.get_name(Quantity.BIAS, l)
        forward += [f"build_layer({W}, {b}),", f"nn.{ACTIVATIONS[layer.activation].torch_module},"]
    weight_transpose, data_transpose = (
        ".T" * notation.is_source_index_first,
        ".T" * notation.has_example_columns,
    )
    build_layer = [
        "def build_layer(W, b):",
        f"    weight = torch.tensor(W{weight_transpose})  # PyTorch's matrix is units x inputs",
        "    layer = nn.Linear(weight.shape[1], len(weight), dtype=torch.float64)",
        '    layer.load_state_dict({"bias": torch.tensor(b.ravel()), "weight": weight})',
        "    return layer",
    ]
    if network.architecture.loss == "squared":
        total = 'nn.functional.mse_loss(model(X), Y, reduction="sum") / 2'
    else:
        loss = (
            "cross_entropy"
            if network.architecture.output == "softmax"
            else "binary_cross_entropy_with_logits"
        )
        total = f'nn.functional.{loss}(model[:-1](X), Y, reduction="sum")'
    term = "abs" if code.project.settings.penalty == "l1" else "square"
    penalty = code.format_penalty(f"sum(layer.weight.{term}().sum() for layer in model[::2])")
    m, cost = code.get_name(Quantity.EXAMPLE_COUNT), code.get_name(Quantity.COST)
    bias_shape = "[:, None]" * notation.has_example_columns
    keys = code.list_gradient_keys()
    body = [
        f"X, Y = (torch.as_tensor(array, dtype=torch.float64){data_transpose} for array in (X, Y))",
        f"{m} = len(X)",
        f"{cost} = {total} / {m}",
        f"{cost} = {cost} + {penalty}",
        "model.zero_grad()",
        f"{cost}.backward()",
        f"return {cost}.item(), {{",
        *(
            f'    "{keys[k]}": model[{k}].weight.grad.numpy(){weight_transpose},\n'
            f'        "{keys[k + 1]}": model[{k}].bias.grad.numpy(){bias_shape},'
            for k in range(0, len(keys), 2)
        ),
        "}",
    ]
    return {
        "forward": indent_lines(forward, 4),
        "build_layer": "\n".join(build_layer),
        "gradient": "\n\n\n" + _format_python_function(code, body),
    }


def format_python_parameters(code: CourseCode) -> str:
    lines = [f"# {code.describe_parameters()}"]
    for name, array in code.notation.to_named_arrays(Quantity.WEIGHT, code.project.network.theta).items():
        rows = ("    " + format_numbers(row, " ") for row in array.reshape(-1, array.shape[-1]).tolist())
        lines += [f'{name} = np.loadtxt(io.StringIO("""', *rows, f'"""), ndmin={array.ndim})']
    return "\n".join(lines)


def build_octave_parts(code: CourseCode) -> dict[str, str]:
    names, transpose = ", ".join(code.list_parameter_names()), "'" * code.notation.has_example_columns
    parameters = []
    for name, array in code.notation.to_named_arrays(Quantity.WEIGHT, code.project.network.theta).items():
        rows = ("  " + format_numbers(row, " ") for row in array.reshape(-1, array.shape[-1]).tolist())
        parameters += [f"{name} = [", *rows, "];"]
    forward = [
        *(["X = X';  % one example in each column"] if transpose else []),
        *code.list_forward_statements(),
        f"a = {code.get_name(Quantity.ACTIVATION, code.layer_count)}{transpose};",
    ]
    cost, lam = code.get_name(Quantity.COST), code.get_name(Quantity.REGULARIZATION)
    fields = (f'"{key}", {name}' for key, name in zip(code.list_gradient_keys(), code.list_gradient_names()))
    call = f"[{names}] = nn_get_parameters();"
    functions = [
        f"% {code.describe_parameters()}",
        f"function [{names}] = nn_get_parameters()",
        indent_lines(parameters, 2),
        "end",
        "",
        *(f"% {line}" for line in code.describe_cost()),
        f"function [{cost}, grads] = nn_compute_cost_and_gradient(X, Y, {lam} = {code.regularization})",
        indent_lines([call, *code.list_gradient_statements(), f"grads = struct({', '.join(fields)});"], 2),
        "end",
    ]
    return {
        "weights": f"  {call}",
        "forward": indent_lines(forward, 2),
        "gradient": "\n".join(functions) + "\n\n",
    }


def _format_python_function(code: CourseCode, body: list[str]) -> str:
    summary, details = code.describe_cost()
    parameter = f"{code.get_name(Quantity.REGULARIZATION)}={code.regularization}"
    lines = indent_lines([f'"""{summary}', "", details, '"""', *body], 4)
    return f"def compute_cost_and_gradient(X, Y, {parameter}):\n{lines}"
