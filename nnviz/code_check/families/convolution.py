"""Convolution and pooling, in the layouts of the DL Specialization (channels last) and of CS231n."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnviz.arrays import Array
from nnviz.code_check.families.family import Cache, Case, Context, Family
from nnviz.code_check.families.layer_values import compute_layer_values
from nnviz.nn.layers import AveragePooling, Convolution, MaxPooling, Window

# Every size differs from those that it could be confused with, and naive loops take a millisecond.
_EXAMPLE_COUNT, _CHANNEL_COUNT, _FILTER_COUNT = 2, 3, 4


def _move_channels_last(maps: Array) -> Array:
    return np.moveaxis(maps, 1, -1).copy()


def _list_windows(maps: Array, size: tuple[int, int], stride: int, is_channels_last: bool) -> list[Array]:
    """Return each window of channels-first `maps` as loops may slice it: by batch, by example, by channel."""
    positions = sliding_window_view(maps, size, (2, 3))[:, :, ::stride, ::stride]
    windows: Array = np.moveaxis(positions, (2, 3), (0, 1)).reshape(-1, *maps.shape[:2], *size)
    planes = windows.reshape(-1, *size)
    batches = np.moveaxis(windows, 2, -1) if is_channels_last else windows
    return [*batches, *batches.reshape(-1, *batches.shape[2:]), *planes]


def _list_pooling_values(maps: Array, size: tuple[int, int], stride: int) -> list[Array]:
    windows = [window for window in _list_windows(maps, size, stride, False) if window.ndim != 3]
    return [*windows, *(window == window.max(axis=(-2, -1), keepdims=True) for window in windows)]


def _list_padding_cases(context: Context) -> Iterator[Case]:
    (X,) = context.draw_arrays((2, 4, 5, 3))
    for pad in (2, 1):
        yield Case((X, pad), {"X_pad": np.pad(X, ((0, 0), (pad, pad), (pad, pad), (0, 0)))})


def _list_single_step_cases(context: Context) -> Iterator[Case]:
    patch, W, b = context.draw_arrays((2, 2, 3), (2, 2, 3), (1, 1, 1))
    yield Case((patch, W, b), {"Z": (patch * W).sum() + b.item()}, (patch * W, (patch * W).sum()))


def _list_convolution_cases(is_dls: bool, is_backward: bool, context: Context) -> Iterator[Case]:
    """Padding is at least 1, since the DLS notebook removes it with `[pad:-pad]`."""
    for size, kernel, stride, pad in (((3, 5), (3, 3), 2, 1), ((2, 1), (4, 4 if is_dls else 3), 1, 2)):
        x, w, b = context.draw_arrays(
            (_EXAMPLE_COUNT, _CHANNEL_COUNT, *size),
            (_FILTER_COUNT, _CHANNEL_COUNT, *kernel),
            (_FILTER_COUNT,),
        )
        layer = Convolution(_FILTER_COUNT, Window(kernel, (stride, stride), ((pad, pad),) * 2), "linear")
        theta = np.column_stack([b, w.reshape(_FILTER_COUNT, -1)])
        out, dout, dx, Delta = compute_layer_values(layer, x, theta, context.generator)
        dw, db = Delta[:, 1:].reshape(w.shape), Delta[:, 0]
        maps = [x, out, dout, dx, np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)))]
        windows = [window for window in _list_windows(maps[-1], kernel, stride, is_dls) if window.ndim > 2]
        names = ("out", "dx", "dw", "db")
        if is_dls:
            x, out, dout, dx, _padded = maps = [_move_channels_last(array) for array in maps]
            w, dw = (array.transpose(2, 3, 1, 0).copy() for array in (w, dw))
            b, db, names = b.reshape(1, 1, 1, -1), db.reshape(1, 1, 1, -1), ("Z", "dA_prev", "dW", "db")
        arguments = (x, w, b, {"stride": stride, "pad": pad})
        if is_backward:
            yield Case(
                (dout, Cache(arguments, arguments)),
                dict(zip(names[1:], (dx, dw, db))),
                (w, *maps, *maps[-1], *windows),
            )
        else:
            yield Case(arguments, {names[0]: out}, (*maps, *maps[-1], *windows, *out.ravel()))


def _list_dls_pooling_cases(is_backward: bool, context: Context) -> Iterator[Case]:
    for mode, layer_class in (("max", MaxPooling), ("average", AveragePooling)):
        (x,) = context.draw_arrays((_EXAMPLE_COUNT, _CHANNEL_COUNT, 5, 8))
        values = compute_layer_values(layer_class(Window.create_square(3, 2)), x, None, context.generator)
        A_prev, A, dA, dA_prev = map(_move_channels_last, (x, *values[:3]))
        windows = _list_pooling_values(x, (3, 3), 2)
        arguments = (A_prev, {"f": 3, "stride": 2}, mode)
        if is_backward:
            yield Case(
                (dA, Cache(arguments, arguments[:2]), mode), {"dA_prev": dA_prev}, (A_prev, *A_prev, *windows)
            )
        else:
            yield Case(arguments, {"A": A}, (*A_prev, *windows, *A.ravel()))


def _list_max_pooling_cases(is_backward: bool, context: Context) -> Iterator[Case]:
    """The windows do not overlap, as in the assignment, so the backward pass need not accumulate."""
    for size, window, stride in (((4, 6), (2, 2), 2), ((5, 6), (2, 3), 3)):
        (x,) = context.draw_arrays((_EXAMPLE_COUNT, _CHANNEL_COUNT, *size))
        layer = MaxPooling(Window(window, (stride, stride)))
        out, dout, dx, _Delta = compute_layer_values(layer, x, None, context.generator)
        windows = _list_pooling_values(x, window, stride)
        arguments = (x, {"pool_height": window[0], "pool_width": window[1], "stride": stride})
        if is_backward:
            yield Case((dout, Cache(arguments, arguments)), {"dx": dx}, (x, *windows))
        else:
            yield Case(arguments, {"out": out}, (*windows, *out.ravel()))


def _list_mask_cases(context: Context) -> Iterator[Case]:
    (x,) = context.draw_arrays((2, 3))
    yield Case((x,), {"mask": x == x.max()})


def _list_distribution_cases(context: Context) -> Iterator[Case]:
    dz = float(context.generator.normal())
    yield Case((dz, (2, 3)), {"a": np.full((2, 3), dz / 6)})


def create_convolution_families() -> dict[str, Family]:
    families = {
        "zero-pad": Family("zero_?pad", "x,pad", (_list_padding_cases,)),
        "convolution-step": Family("", "a_slice_prev,w,b", (_list_single_step_cases,)),
        "pooling-mask": Family("mask_from_window", "x", (_list_mask_cases,)),
        "pooling-distribution": Family("distribute", "dz,shape", (_list_distribution_cases,)),
    }
    for family_id, name, forward, backward, list_cases in (
        (
            "dls-convolution",
            "conv",
            "a_prev,w,b,hparameters",
            "dz,cache",
            partial(_list_convolution_cases, True),
        ),
        ("dls-pooling", "pool", "a_prev,hparameters,mode", "da,cache,mode", _list_dls_pooling_cases),
        (
            "convolution",
            "^conv_(for|back)ward(_naive)?$",
            "x,w,b,conv_param",
            "dout,cache",
            partial(_list_convolution_cases, False),
        ),
        (
            "max-pooling",
            "^max_?pool_(for|back)ward(_naive)?$",
            "x,pool_param",
            "dout,cache",
            _list_max_pooling_cases,
        ),
    ):
        families[family_id] = Family(name, forward, (partial(list_cases, False),))
        families[f"{family_id}-backward"] = Family(
            name, backward, (partial(list_cases, True),), forward_id=family_id
        )
    return families
