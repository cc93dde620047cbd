"""Activation functions, dense layers and losses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.families.family import Cache, Case, Context, Family, M
from nnviz.code_check.probe import ACTIVATION_FUNCTIONS, apply_sigmoid, apply_softmax, compute_slopes


def _list_activation_cases(name: str, context: Context) -> Iterator[Case]:
    (z,) = context.draw_arrays((3, M))
    yield Case((z,), {"a": ACTIVATION_FUNCTIONS[name](z)}, (np.exp(-z), 1 + np.exp(-z)))


def _list_derivative_cases(name: str, takes_activation: bool, context: Context) -> Iterator[Case]:
    (z,), g = context.draw_arrays((3, M)), ACTIVATION_FUNCTIONS[name]
    yield Case((g(z) if takes_activation else z,), {"g′": compute_slopes(g, z)}, (g(z), 1 - g(z)))


def _list_activation_backward_cases(name: str, context: Context) -> Iterator[Case]:
    (z, upstream), g = context.draw_arrays((3, M), (3, M)), ACTIVATION_FUNCTIONS[name]
    yield Case((upstream, Cache((z,), z)), {"dZ": upstream * compute_slopes(g, z)}, (g(z),))


def _list_softmax_cases(shape: tuple[int, ...], is_columns: bool, context: Context) -> Iterator[Case]:
    (z,) = context.draw_arrays(shape)
    a = apply_softmax(z)
    yield Case(
        (z.T if is_columns else z,), {"a": a.T if is_columns else a}, (np.exp(z), np.exp(z).sum(axis=-1))
    )


def _list_dense_cases(shape: tuple[int, ...], argument_count: int, context: Context) -> Iterator[Case]:
    a, W, b = context.draw_arrays(shape, (4, 3), (3,) if len(shape) == 1 else (1, 3))
    g = np.tanh if argument_count == 4 else apply_sigmoid
    yield Case(
        (a, W, b, g)[:argument_count], {"a_out": g(a @ W + b)}, (a @ W + b, *(a @ W + b).ravel(), *W.T)
    )


def _list_error_cases(is_squared: bool, context: Context) -> Iterator[Case]:
    y, yhat = context.draw_arrays((M,), (M,)) if is_squared else (np.arange(M) % 3, np.arange(M) % 4)
    yield Case((y, yhat), {"error": ((y - yhat) ** 2).mean() / 2 if is_squared else (y != yhat).mean()})


def _list_linear_cases(has_activation: bool, is_backward: bool, context: Context) -> Iterator[Case]:
    for name in ("sigmoid", "relu") if has_activation else ("linear",):
        A, W, b, upstream = context.draw_arrays((4, M), (3, 4), (3, 1), (3, M))
        Z, g, extra = W @ A + b, ACTIVATION_FUNCTIONS[name], (name,) * has_activation
        if not is_backward:
            yield Case((A, W, b, *extra), {"A" if has_activation else "Z": g(Z)}, (Z, W @ A))
            continue
        dZ = upstream * compute_slopes(g, Z)
        cache = Cache((A, W, b, *extra), ((A, W, b), Z) if has_activation else (A, W, b))
        expected = {"dA_prev": W.T @ dZ, "dW": dZ @ A.T / M, "db": dZ.mean(axis=1, keepdims=True)}
        yield Case((upstream, cache, *extra), expected, (dZ, Z, g(Z)))


def _list_affine_cases(has_relu: bool, is_backward: bool, context: Context) -> Iterator[Case]:
    x, w, b, dout = context.draw_arrays((M, 2, 3), (6, 4), (4,), (M, 4))
    rows = x.reshape(M, -1)
    z = rows @ w + b
    if not is_backward:
        yield Case((x, w, b), {"out": np.maximum(z, 0) if has_relu else z}, (z,))
        return
    cache = Cache((x, w, b), ((x, w, b), z) if has_relu else (x, w, b))
    dz = dout * (z > 0) if has_relu else dout
    expected = {"dx": (dz @ w.T).reshape(x.shape), "dw": rows.T @ dz, "db": dz.sum(axis=0)}
    yield Case((dout, cache), expected, (dz, z))


def _list_softmax_loss_cases(context: Context) -> Iterator[Case]:
    (x,), y = context.draw_arrays((M, 4)), np.arange(M) % 4
    p, Y, shifted = apply_softmax(x), np.eye(4)[y], x - x.max(axis=1, keepdims=True)
    exponentials = [np.exp(x), np.exp(shifted)]
    intermediates = (
        p,
        np.log(p),
        shifted,
        p[Y > 0],
        np.log(p[Y > 0]),
        *exponentials,
        *(e.sum(axis=1) for e in exponentials),
    )
    yield Case((x, y), {"loss": -np.log(p[Y > 0]).mean(), "dx": (p - Y) / M}, intermediates)


def _list_dropout_cases(is_backward: bool, context: Context) -> Iterator[Case]:
    """The masks are those of the course: uniform draws below keep_prob, after `np.random.seed(1)`."""
    sizes, keep_prob, draws = (4, 6, 5, 1), 0.7, np.random.RandomState(1)
    (X,), Y = context.draw_arrays((4, M)), (np.arange(M)[None] % 2).astype(float)
    parameters: dict[str, Array] = {}
    gradients: dict[str, Array] = {}
    cache: list[Array] = []
    A, layers = X, []
    for l in (1, 2, 3):
        W, b = (0.5 * array for array in context.draw_arrays((sizes[l], sizes[l - 1]), (sizes[l], 1)))
        Z, D = W @ A + b, draws.rand(sizes[l], M) < keep_prob
        layers.append((A, W, Z, D))
        A = apply_sigmoid(Z) if l == 3 else np.maximum(Z, 0) * D / keep_prob
        parameters |= {f"W{l}": W, f"b{l}": b}
        cache += [Z, A, W, b] if l == 3 else [Z, D, A, W, b]
    dZ, intermediates = A - Y, [np.maximum(Z, 0) * scale for _, _, Z, D in layers for scale in (1, D)]
    for l in (3, 2, 1):
        inputs, W, _Z, _D = layers[l - 1]
        gradients |= {f"dW{l}": dZ @ inputs.T / M, f"db{l}": dZ.mean(axis=1, keepdims=True)}
        dA, D = W.T @ dZ, layers[l - 2][3] if l > 1 else inputs > 0
        intermediates += [dZ, dA, dA * D, dA * D / keep_prob]
        dZ = dA * D / keep_prob * (inputs > 0)
    if is_backward:
        yield Case(
            (X, Y, Cache((X, parameters, keep_prob), tuple(cache)), keep_prob),
            {"gradients": gradients},
            (*intermediates, *cache),
        )
    else:
        yield Case((X, parameters, keep_prob), {"A3": A}, (*intermediates, *cache))


def _list_product_cases(context: Context) -> Iterator[Case]:
    x, theta = map(float, context.draw_arrays((), ()))
    yield Case((x, theta), {"dtheta": x})


def create_dense_families() -> dict[str, Family]:
    families: dict[str, Family] = {}
    for name in ("sigmoid", "tanh", "relu"):
        derivatives = tuple(partial(_list_derivative_cases, name, flag) for flag in (False, True))
        derivative_name = f"^(compute_)?(d_?{name}|{name}_?(deriv|prime|grad)\\w*)$"
        forward, backward = (
            partial(_list_activation_cases, name),
            partial(_list_activation_backward_cases, name),
        )
        families |= {
            f"{name}-gradient": Family(f"^{name}_?gradient$", "z", derivatives[:1], is_helper=True),
            # Without a call of the activation function, the parameter is more probably the activation.
            f"{name}-derivative-of-a": Family(
                derivative_name,
                r"(?!z$)\w+",
                derivatives[::-1],
                is_helper=True,
                body=r"(?s)^(?!.*(sigmoid|tanh|exp|cosh)\w*\()",
            ),
            f"{name}-derivative": Family(
                derivative_name,
                r"\w+",
                derivatives,
                is_helper=True,
            ),
            name: Family(f"^(apply_)?{name}(_forward)?$", r"\w+", (forward,), is_helper=True),
            f"{name}-backward": Family(
                f"^(compute_)?{name}_backward",
                r"d\w+,(cache|z)",
                (backward,),
                is_helper=True,
                forward_id=name,
            ),
        }
    softmax_forms = (((M, 4), False), ((M, 4), True), ((4,), False))
    families |= {
        "softmax": Family(
            "^(my_|apply_)?softmax$",
            r"\w+",
            tuple(partial(_list_softmax_cases, *form) for form in softmax_forms),
            is_helper=True,
        ),
        "dense-batch": Family("dense_v|batch", "a_in,w,b,g", (partial(_list_dense_cases, (M, 4), 4),)),
        "dense": Family(
            "", "a_in,w,b,g", tuple(partial(_list_dense_cases, shape, 4) for shape in ((4,), (M, 4)))
        ),
        "squared-error": Family("eval\\w*_mse", "y,yhat", (partial(_list_error_cases, True),)),
        "classification-error": Family("cat\\w*_err", "y,yhat", (partial(_list_error_cases, False),)),
        "linear-forward": Family("linear", "a(_prev)?,w,b", (partial(_list_linear_cases, False, False),)),
        "linear-activation-forward": Family(
            "", "a(_prev)?,w,b,activation", (partial(_list_linear_cases, True, False),)
        ),
        "linear-backward": Family(
            "linear",
            "dz,(linear_)?cache",
            (partial(_list_linear_cases, False, True),),
            forward_id="linear-forward",
        ),
        "linear-activation-backward": Family(
            "",
            "da,cache,activation",
            (partial(_list_linear_cases, True, True),),
            forward_id="linear-activation-forward",
        ),
        "affine-relu-forward": Family("affine_relu", "x,w,b", (partial(_list_affine_cases, True, False),)),
        "affine-relu-backward": Family(
            "affine_relu",
            "dout,cache",
            (partial(_list_affine_cases, True, True),),
            forward_id="affine-relu-forward",
        ),
        "affine-forward": Family("affine(_forward)?$", "x,w,b", (partial(_list_affine_cases, False, False),)),
        "affine-backward": Family(
            "affine_(backward|gradients?)$",
            "dout,cache",
            (partial(_list_affine_cases, False, True),),
            forward_id="affine-forward",
        ),
        "softmax-loss": Family("softmax_loss", "x,y", (_list_softmax_loss_cases,)),
        "product-backward": Family("back", "x,theta", (_list_product_cases,)),
        "dropout-network-forward": Family(
            "forward_propagation_with_dropout",
            "x,parameters,keep_prob",
            (partial(_list_dropout_cases, False),),
        ),
        "dropout-network-backward": Family(
            "backward_propagation_with_dropout",
            "x,y,cache,keep_prob",
            (partial(_list_dropout_cases, True),),
            forward_id="dropout-network-forward",
        ),
    }
    return families
