"""Convolution, pooling, padding and sampling, one window or tap at a time."""

import math

import numpy as np


def _each(sizes, axes):
    return np.broadcast_to(sizes, axes).astype(np.int64)


def _window_count(lengths, kernel, stride, padding, dilation, ceil_mode=False):
    room = np.array(lengths) + 2 * padding - dilation * (kernel - 1) - 1
    if not ceil_mode:
        return room // stride + 1
    count = -(-room // stride) + 1
    return count - ((count - 1) * stride >= np.array(lengths) + padding)


def _tap_positions(lengths, count, kernel, stride, padding, dilation):
    """For each tap and window, a position in the flattened plane. Padding lies one past its end."""
    axes = len(lengths)
    taps = np.indices(tuple(kernel)).reshape(axes, -1, 1)
    windows = np.indices(tuple(count)).reshape(axes, 1, math.prod(count))
    stride, padding, dilation, limits = (np.reshape(x, (axes, 1, 1)) for x in (stride, padding, dilation, lengths))
    points = windows * stride - padding + taps * dilation
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(axes)]
    return np.where(((points >= 0) & (points < limits)).all(0), np.tensordot(strides, points, 1), math.prod(lengths))


def columns_of(x, count, kernel, stride, padding, dilation):
    positions = _tap_positions(x.shape[2:], count, kernel, stride, padding, dilation)
    planes = np.pad(x.reshape(*x.shape[:2], math.prod(x.shape[2:])), [(0, 0), (0, 0), (0, 1)])
    return planes[:, :, positions].reshape(len(x), x.shape[1] * len(positions), positions.shape[1])


def images_of(columns, size, count, kernel, stride, padding, dilation):
    positions = _tap_positions(size[2:], count, kernel, stride, padding, dilation)
    planes = np.zeros((*size[:2], math.prod(size[2:]) + 1), columns.dtype)
    taps = columns.reshape(*size[:2], *positions.shape)
    for tap, own in enumerate(positions):
        planes[:, :, own] += taps[:, :, tap]  # within a tap, only the padding repeats
    return planes[:, :, :-1].reshape(size)


def unfold_images(x, kernel, dilation, padding, stride):
    if x.ndim == 3:
        return unfold_images(x[None], kernel, dilation, padding, stride)[0]
    steps = [_each(sizes, 2) for sizes in (kernel, stride, padding, dilation)]
    return columns_of(x, _window_count(x.shape[2:], *steps), *steps)


def fold_images(x, size, kernel, dilation, padding, stride):
    if x.ndim == 2:
        return fold_images(x[None], size, kernel, dilation, padding, stride)[0]
    steps = [_each(sizes, 2) for sizes in (kernel, stride, padding, dilation)]
    shape = (len(x), x.shape[1] // steps[0].prod(), *_each(size, 2))
    return images_of(x, shape, _window_count(shape[2:], *steps), *steps)


def _grouped(x, groups):
    return x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))


def _biased(x, bias):
    return x if bias is None else x + bias.reshape(len(bias), *[1] * (x.ndim - 2))


def conv_of_size(x, weight, bias, size, stride, padding, dilation, groups):
    columns = _grouped(columns_of(x, size[2:], weight.shape[2:], stride, padding, dilation), groups)
    return _biased((_grouped(weight[None], groups) @ columns).reshape(size), bias)


def conv_transpose_of_size(x, weight, bias, size, stride, padding, dilation, groups):
    columns = _grouped(weight[None], groups).swapaxes(2, 3) @ _grouped(x, groups)
    return _biased(images_of(columns, size, x.shape[2:], weight.shape[2:], stride, padding, dilation), bias)


def conv_weight_of_size(upstream, x, size, stride, padding, dilation, groups):
    columns = _grouped(columns_of(x, upstream.shape[2:], size[2:], stride, padding, dilation), groups)
    return (_grouped(upstream, groups) @ columns.swapaxes(2, 3)).sum(0, x.dtype).reshape(size)


def convolve(x, weight, bias, stride, padding, dilation, groups):
    if x.ndim < weight.ndim:
        return convolve(x[None], weight, bias, stride, padding, dilation, groups)[0]
    kernel, stride, dilation = (_each(sizes, x.ndim - 2) for sizes in (weight.shape[2:], stride, dilation))
    if padding == "same":
        padding, count = dilation * (kernel - 1) // 2, x.shape[2:]
    else:
        padding = _each(0 if padding == "valid" else padding, x.ndim - 2)
        count = _window_count(x.shape[2:], kernel, stride, padding, dilation)
    return conv_of_size(x, weight, bias, (len(x), len(weight), *count), stride, padding, dilation, groups)


def convolve_transposed(x, weight, bias, stride, padding, output_padding, groups, dilation):
    if x.ndim < weight.ndim:
        return convolve_transposed(x[None], weight, bias, stride, padding, output_padding, groups, dilation)[0]
    kernel, stride, padding, dilation = (_each(s, x.ndim - 2) for s in (weight.shape[2:], stride, padding, dilation))
    lengths = (np.array(x.shape[2:]) - 1) * stride - 2 * padding + dilation * (kernel - 1) + output_padding + 1
    size = (len(x), weight.shape[1] * groups, *lengths)
    return conv_transpose_of_size(x, weight, bias, size, stride, padding, dilation, groups)


def _sliding(lengths, kernel, stride, padding, dilation, ceil_mode):
    """For each axis and window, the positions of its taps within the input, and its size with the padding."""
    steps = [_each(sizes, len(lengths)) for sizes in (kernel, stride or kernel, padding, dilation)]
    return [
        [
            ([i for i in taps if 0 <= i < n], sum(i < n + p for i in taps))
            for taps in (range(w * s - p, w * s - p + k * d, d) for w in range(count))
        ]
        for n, count, k, s, p, d in zip(lengths, _window_count(lengths, *steps, ceil_mode), *steps, strict=True)
    ]


def _adaptive(lengths, counts):
    return [
        [(range(w * n // count, -(-(w + 1) * n // count)), None) for w in range(count)]
        for n, count in zip(lengths, counts, strict=True)
    ]


def _each_window(x, windows):
    """The place of each window in the result, its flat positions, its elements and its size with the padding."""
    lengths = x.shape[-len(windows) :]
    planes = x.reshape(*x.shape[: -len(windows)], math.prod(lengths))
    for place in np.ndindex(*map(len, windows)):
        taps, sizes = zip(*(axis[w] for axis, w in zip(windows, place, strict=True)), strict=True)
        positions = np.ravel_multi_index(np.ix_(*taps), lengths).ravel()
        yield (..., *place), positions, planes[..., positions], sizes


def _maxima(x, windows):
    shape = (*x.shape[: -len(windows)], *map(len, windows))
    values, indices = np.zeros(shape, x.dtype), np.zeros(shape, np.int64)
    for place, positions, elements, _ in _each_window(x, windows):
        values[place] = elements.max(-1)
        last_nan = positions[::-1][elements[..., ::-1].argmax(-1)]
        indices[place] = np.where(np.isnan(values[place]), last_nan, positions[elements.argmax(-1)])
    return values, indices


def _means(x, windows, count_include_pad=False, divisor=None):
    means = np.zeros((*x.shape[: -len(windows)], *map(len, windows)))
    for place, positions, elements, sizes in _each_window(x, windows):
        means[place] = elements.sum(-1) / (divisor or (math.prod(sizes) if count_include_pad else len(positions)))
    return means if x.dtype.kind == "f" else means.astype(np.int64).astype(x.dtype)


def max_pooled(x, axes, kernel, stride=None, padding=0, dilation=1, ceil_mode=False):
    return _maxima(x, _sliding(x.shape[-axes:], kernel, stride, padding, dilation, ceil_mode))


def average_pooled(x, axes, kernel, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor=None):
    return _means(x, _sliding(x.shape[-axes:], kernel, stride, padding, 1, ceil_mode), count_include_pad, divisor)


def adaptively_maximised(x, size):
    return _maxima(x, _adaptive(x.shape[-len(size) :], size))


def adaptively_averaged(x, size):
    return _means(x, _adaptive(x.shape[-len(size) :], size))


def padded(x, pad, mode, value):
    pairs = [(0, 0)] * (x.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2], strict=True))[::-1]
    if not pairs:
        return x

    def crop(y):
        return y[tuple(slice(max(-a, 0), n + min(b, 0)) for n, (a, b) in zip(y.shape, pairs, strict=True))]

    widths = np.maximum(pairs, 0)
    if mode == "constant":
        return np.pad(crop(x), widths, constant_values=value)
    if mode == "circular":
        return np.pad(crop(x), widths, "wrap")
    return crop(np.pad(x, widths, "edge" if mode == "replicate" else "reflect"))


def adjoint_of(linear, upstream, size, *options):
    units = np.eye(math.prod(size)).reshape(-1, *size)
    return np.array([(linear(unit, *options) * upstream).sum() for unit in units]).reshape(size)


def shuffle_pixels(x, side):
    *batch, channels, height, width = x.shape
    result = np.zeros((*batch, channels // side**2, height * side, width * side), x.dtype)
    for i, j in np.ndindex(side, side):
        result[..., i::side, j::side] = x[..., i * side + j :: side**2, :, :]
    return result


def unshuffle_pixels(x, side):
    *batch, channels, height, width = x.shape
    result = np.zeros((*batch, channels * side**2, height // side, width // side), x.dtype)
    for i, j in np.ndindex(side, side):
        result[..., i * side + j :: side**2, :, :] = x[..., i::side, j::side]
    return result


def _keys_kernel(distance, slope=-0.75):
    inner = np.polyval([slope + 2, -slope - 3, 0, 1], distance)
    return inner if distance <= 1 else slope * np.polyval([1, -5, 8, -4], distance)


def _weights_at(coordinate, length, mode, padding_mode, align_corners):
    """How much each element along one axis adds to a point."""
    low, high = (0, length - 1) if align_corners else (-0.5, length - 0.5)

    def inside(x):
        while padding_mode == 2 and length > 1 and not low <= x <= high:
            x = 2 * (low if x < low else high) - x
        return x if padding_mode == 0 else np.clip(x, 0, length - 1)

    x = low + (coordinate + 1) / 2 * (high - low)
    if mode == 0:
        return np.maximum(1 - np.abs(np.arange(length) - inside(x)), 0)
    if mode == 1:
        return np.arange(length) == np.round(inside(x))
    taps = np.floor(x) + np.arange(-1, 3)
    return sum((np.arange(length) == inside(tap)) * _keys_kernel(abs(x - tap)) for tap in taps)


def sampled_at(x, grid, *modes):
    result = np.zeros((*x.shape[:2], *grid.shape[1:-1]))
    for image, *point in np.ndindex(grid.shape[:-1]):
        values = x[image]
        for coordinate in grid[image][tuple(point)]:
            values = values @ _weights_at(coordinate, values.shape[-1], *modes)
        result[(image, slice(None), *point)] = values
    return result


def mapped_grid(theta, size, align_corners):
    centres = [
        np.linspace(-1, 1, n) if align_corners and n > 1 else np.linspace(-1, 1, 2 * n + 1)[1::2] for n in size[2:]
    ]
    points = np.stack([*np.meshgrid(*centres, indexing="ij")[::-1], np.ones(size[2:])], -1)
    return np.einsum("...j,nij->n...i", points, theta)
