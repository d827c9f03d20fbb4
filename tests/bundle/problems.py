"""Each Tensara problem: its arguments, PyTorch's answer, the judge's tolerances, some of its sizes, and odd ones."""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import block_formats
import torch
from torch.nn import functional as F

OUT = object()  # stands for an output among a solution's arguments
PRIME = 2**31 - 1


class Problem(NamedTuple):
    # Takes sizes. Gives the solution's arguments, and a function from the tensors among them to the outputs.
    case: Callable
    rtol: float
    atol: float
    judged: list
    odd: list


def uniform(*shape):
    return torch.rand(shape) * 2 - 1


def per_element(function, rtol, atol, *extra):
    def case(rows, cols):
        return [uniform(rows, cols) * 5, OUT, rows, cols, *extra], function

    return Problem(case, rtol, atol, [(4096, 4096), (8192, 8192)], [(1, 1), (37, 131)])


def per_pair(function, rtol, atol, draw=uniform):
    return Problem(lambda n: ([draw(n), draw(n), OUT, n], function), rtol, atol, [(2**20,), (2**26,)], [(1,), (4099,)])


def per_row(function, rtol, atol, judged):
    return Problem(
        lambda m, n: ([uniform(m, n), OUT, m, n], function), rtol, atol, judged, [(1, 1), (37, 131), (3, 5001)]
    )


def along_axis(function, rtol, atol, on_host=None, offset=0):
    """The judge keeps some problems' shapes `on_host`, as integers of that type."""

    def case(shape, dim):
        x = (uniform(*shape) * 64).round() / (64 + 6400 * offset) + offset  # with ties
        extents = (on_host * len(shape))(*shape) if on_host else torch.tensor(shape)
        return [x, dim, OUT, extents, len(shape)], lambda x, *_: function(x, dim)

    judged = [((16, 128, 256), 1), ((64, 128, 128, 128), 2), ((128, 64, 64, 64), 3), ((256, 50, 50), 0)]
    odd = [((3, 1001, 7), 1), ((5, 33, 129), 2), ((67, 3, 5, 9), 0), ((10_003,), 0), ((4, 1, 3), 1), ((300, 70), -2)]
    return Problem(case, rtol, atol, judged, odd)


def pooling(rank, is_max, rtol, atol, judged):
    def case(side, size, stride, padding, dilation=1):
        shape, window = (
            [side + axis * (side % 2) for axis in range(rank)],
            [size, stride, padding, *[dilation] * is_max],
        )
        pool = getattr(F, f"{'max' if is_max else 'avg'}_pool{rank}d")
        return [uniform(*shape), *window, OUT, *shape], lambda x: pool(x[None], *window)[0]

    side = [3001, 67, 19][rank - 1]
    return Problem(case, rtol, atol, judged, [(1, 1, 1, 0), (side, 7, 4, 3), (side, 3, 2, 1, 3)])


def convolve(x, taps):
    return getattr(F, f"conv{x.ndim}d")(x[None, None], taps[None, None], padding=[k // 2 for k in taps.shape])[0, 0]


def conv_2d(h, w, kh, kw, finish=lambda x: x):
    return [uniform(h, w), uniform(kh, kw), OUT, h, w, kh, kw], lambda a, b: finish(convolve(a, b))


def box_blur(h, w, size):
    def blur(x):
        taps = x.new_ones(size, size)
        return convolve(x, taps) / convolve(torch.ones_like(x), taps)

    return [uniform(h, w), size, OUT, h, w], blur


def edges(x):
    slopes = F.pad(torch.hypot(x[1:-1, 2:] - x[1:-1, :-2], x[2:, 1:-1] - x[:-2, 1:-1]), [1] * 4)
    return slopes / slopes.max() * 255


def product(function, rtol, atol, judged, *extra):
    def case(m, n, k):
        return [uniform(m, k), uniform(k, n), *extra, OUT, m, n, k], lambda a, b: function(a @ b)

    return Problem(case, rtol, atol, judged, PRODUCTS)


def square_product(part, rtol, atol):
    def case(n):
        return [uniform(n, n), uniform(n, n), OUT, n], lambda a, b: part(a) @ part(b)

    return Problem(case, rtol, atol, [(4096,), (8192,)], [(1,), (67,)])


def graph(n, share, symmetric=False):
    weights = torch.randint(1, 20, (n, n)) * (torch.rand(n, n) < share).float()
    return weights.triu(1) + weights.triu(1).T if symmetric else weights.fill_diagonal_(0)


def all_distances(weights):
    distances = torch.where(weights == 0, math.inf, weights).fill_diagonal_(0)
    for via in range(len(weights)):
        distances = torch.minimum(distances, distances[:, via, None] + distances[via])
    return distances.nan_to_num(posinf=-1)


def distances_from(source, weights):
    steps, distances = torch.where(weights > 0, weights, math.inf), torch.full_like(weights[0], math.inf)
    distances[source] = 0
    while not torch.equal(shorter := torch.minimum(distances, (distances[:, None] + steps).amin(0)), distances):
        distances = shorter
    return distances.nan_to_num(posinf=-1)


def tree_weight(weights):
    """By Kruskal's method."""
    parts, total, steps = (
        torch.arange(len(weights)),
        weights.new_zeros(()),
        torch.where(weights == 0, math.inf, weights),
    )
    for _ in range(len(weights) - 1):
        weight, place = steps.masked_fill(parts[:, None] == parts, math.inf).flatten().min(0)
        total, parts = (
            total + weight,
            torch.where(parts == parts[place // len(parts)], parts[place % len(parts)], parts),
        )
    return total


def residues(n):
    return torch.randint(PRIME, (n,), dtype=torch.int32)


def polynomial_product(a, b):
    places = torch.arange(len(a))
    terms = (a.long()[:, None] * b % PRIME).flatten()
    return (terms.new_zeros(2 * len(a) - 1).index_add(0, (places[:, None] + places).flatten(), terms) % PRIME).int()


def negated_points(n, p=2**61 - 1):
    xs, ys = torch.randint(p, (n,)), torch.randint(2 * p, (n,)) * (torch.arange(n) > 0)
    return [xs, ys, p, OUT, n], lambda xs, ys: torch.stack([xs, -ys % p], 1)


def scaled_matrix(name, rows, cols):
    """A matrix with blocks of many sizes, and its global scale."""
    x = (torch.randn(rows, cols) * 2 ** (3 * uniform(rows, cols // 16)).repeat_interleave(16, 1)).half()
    x[0, :32] = 0
    return (x, [float(6 * 448 / x.float().abs().max())]) if name == "nvfp4" else (x.float(), [])


def quantize(name, m, k):
    x, whole = scaled_matrix(name, m, k)

    def encode(x):
        values, scales = block_formats.encode(name, x, *whole)
        return values, block_formats.swizzled(scales) if name == "nvfp4" else scales

    return [x, *whole, OUT, OUT, m, k], encode


def encoded(name, rows, k, swizzles):
    """The arguments for a matrix, and a function that decodes them."""
    x, whole = scaled_matrix(name, rows, k)
    values, scales = block_formats.encode(name, x, *whole)
    stored = block_formats.swizzled(scales) if swizzles else scales
    return [values, stored, *whole], lambda: block_formats.decode(name, values, scales, *whole)


def dequantize(name, m, k):
    arguments, decode = encoded(name, m, k, name == "nvfp4")
    return [*arguments, OUT, m, k], lambda *_: decode()


def block_product(name, m, n, k):
    (a, left), (b, right) = encoded(name, m, k, True), encoded(name, n, k, True)
    return [*a, *b, OUT, m, n, k], lambda *_: (left() @ right().T).to(torch.half if name == "nvfp4" else torch.double)


def divergence(prediction, target):
    return torch.where(target > 0, target.clamp(1e-10) * (target.clamp(1e-10) / prediction.clamp(1e-10)).log(), 0)


PRODUCTS = [(1, 1, 1), (67, 45, 33)]
SMALL_PRODUCTS = [(512, 512, 512), (1024, 1024, 1024)]
IMAGES, ODD_IMAGES = [(1024, 768), (3840, 2160)], [(3, 3), (37, 131)]
SCANS = [(65536,), (2**20,)], [(1,), (10_003,)]
FILTERS = [(65536, 8191), (524288, 8191)], [(1, 1), (1001, 31), (9, 31)]
BLOCKS = [(1024, 1024), (8192, 4096)], [(2, 32), (131, 160)]

# fmt: off
PROBLEMS = {
    "relu": per_element(F.relu, 6e-5, 3e-5),
    "elu": per_element(F.elu, 1e-4, 5e-5, 1.0),
    "selu": per_element(F.selu, 1e-4, 8e-5),
    "gelu": per_element(functools.partial(F.gelu, approximate="tanh"), 1e-4, 2e-5),
    "swish": per_element(lambda x: x * x.sigmoid(), 1e-4, 4e-5),
    "sigmoid": per_element(torch.sigmoid, 1e-4, 6e-5),
    "hard-sigmoid": per_element(F.hardsigmoid, 1e-4, 6e-5),
    "soft-plus": per_element(F.softplus, 1e-4, 9e-5),
    "tanh": per_element(torch.tanh, 1e-4, 6e-5),
    "leaky-relu": Problem(lambda m, n: ([uniform(m, n), 0.01, OUT, m, n], F.leaky_relu), 1e-4, 1e-6,
                          [(4096, 4096), (6144, 4096)], ODD_IMAGES),
    "threshold": Problem(lambda h, w: ([uniform(h, w), 0.25, OUT, h, w], lambda x: (x > 0.25) * 255.0), 0, 0,
                         IMAGES, ODD_IMAGES),
    "grayscale": Problem(lambda h, w: ([uniform(h, w, 3), OUT, h, w, 3],
                                       lambda x: 0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]),
                         1e-5, 1e-5, IMAGES, ODD_IMAGES),
    "matrix-scalar": Problem(lambda n: ([uniform(n, n), -0.5, OUT, n], lambda x: x * -0.5), 1e-4, 7e-6,
                             [(8192,), (9216,)], [(67,)]),
    "vector-addition": per_pair(torch.add, 2e-4, 1e-4),
    "vector-multiply-ff": per_pair(lambda a, b: (a.long() * b % PRIME).int(), 0, 0, residues),
    "hinge-loss": per_pair(lambda a, b: (1 - a * b).clamp(0), 1e-4, 1e-4, torch.randn),
    "huber-loss": per_pair(functools.partial(F.smooth_l1_loss, reduction="none"), 2e-4, 1e-4),
    "kl-loss": per_pair(divergence, 1e-5, 1e-5, lambda n: uniform(n).clamp(0)),
    "mse-loss": Problem(lambda *shape: ([uniform(*shape), uniform(*shape), OUT,
                                         (ctypes.c_size_t * len(shape))(*shape), len(shape)],
                                        lambda a, b: (a - b).square().mean()),
                        5e-5, 1e-4, [(4096, 4096), (512, 512, 512)], [(1,), (7, 33, 19)]),
    "cosine-similarity": Problem(lambda m, n: ([uniform(m, n), uniform(m, n), OUT, m, n],
                                               lambda a, b: 1 - F.cosine_similarity(a, b)),
                                 1e-4, 1e-4, [(4096, 4096), (16384, 4096)], ODD_IMAGES),
    "triplet-margin": Problem(lambda m, n: ([*uniform(3, m, n), OUT, m, n, 1.0], F.triplet_margin_loss), 6e-4, 6e-4,
                              [(128, 4096), (1024, 1024)], ODD_IMAGES),
    "frobenius-norm": Problem(lambda n: ([uniform(n), OUT, n], lambda x: x / x.norm()), 3e-3, 1e-6,
                              [(2**22,), (2**25,)], SCANS[1]),
    "l1-norm": per_row(lambda x: x / (x.abs().sum(1, True) + 1e-10), 7e-4, 5e-5, [(128, 4096), (128, 16384)]),
    "l2-norm": per_row(lambda x: x / (x.norm(2, 1, True) + 1e-10), 1e-4, 1e-6, [(128, 4096), (128, 16384)]),
    "rms-norm": per_row(lambda x: x / (x.square().mean(1, True) + 1e-5).sqrt(), 2e-4, 1e-4,
                        [(1024, 1024), (2048, 8192)]),
    "log-softmax": per_row(lambda x: x.log_softmax(1), 1e-4, 2e-5, [(4096, 4096), (8192, 8192)]),
    "layer-norm": Problem(lambda *shape: ([uniform(*shape) + 2, *uniform(2, *shape[1:]), OUT, *shape],
                                          lambda x, w, b: F.layer_norm(x, w.shape, w, b)),
                          2e-4, 1e-4, [(16, 64, 32, 32), (8, 256, 128, 128)], [(1, 1, 1, 3), (2, 17, 29, 63)]),
    "batch-norm": Problem(lambda *shape: ([uniform(*shape) + 2, OUT, *shape],
                                          lambda x: F.batch_norm(x, None, None, training=True)),
                          1e-4, 1e-4, [(16, 64, 256, 256), (8, 256, 64, 64)], [(67, 5, 1, 3), (3, 5, 29, 63)]),
    "softmax": along_axis(torch.softmax, 2e-3, 1e-4),
    "sum-dim": along_axis(torch.sum, 2e-4, 9e-4),
    "mean-dim": along_axis(torch.mean, 2e-4, 7e-6),
    "product-dim": along_axis(torch.prod, 2e-2, 7e-3, offset=1),
    "max-dim": along_axis(lambda x, dim: x.max(dim)[0], 1e-3, 1e-3),
    "min-dim": along_axis(lambda x, dim: x.min(dim)[0], 1e-3, 1e-3, ctypes.c_size_t),
    "argmax": along_axis(lambda x, dim: x.argmax(dim).int(), 0, 0, ctypes.c_int),
    "argmin": along_axis(lambda x, dim: x.argmin(dim).int(), 0, 0, ctypes.c_int),
    "cumsum": Problem(lambda n: ([uniform(n), OUT, n], lambda x: x.cumsum(0)), 3e-2, 1e-2, *SCANS),
    "cumprod": Problem(lambda n: ([(uniform(n) / 1000).exp(), OUT, n], lambda x: x.cumprod(0)), 1e-2, 2e-2, *SCANS),
    "array-sort": Problem(lambda n: ([residues(n) - 2**30, OUT, n], lambda x: x.sort()[0]), 0, 0,
                          [(16384,), (262144,)], SCANS[1]),
    "histogram": Problem(lambda h, w: ([torch.rand(h, w) * 80 - 8, 64, OUT, h, w],
                                       lambda x: x.clamp(0, 63).long().flatten().bincount(minlength=64).float()),
                         0, 0, [(2560, 1440), (4096, 4096)], ODD_IMAGES),
    "avg-pool-1d": pooling(1, False, 2e-4, 4e-5, [(2**21, 7, 4, 3), (2**26, 5, 3, 2)]),
    "avg-pool-2d": pooling(2, False, 2e-4, 2e-5, [(8192, 3, 3, 1), (4096, 7, 3, 3)]),
    "avg-pool-3d": pooling(3, False, 2e-4, 1e-5, [(192, 5, 2, 2), (512, 3, 3, 1)]),
    "max-pool-1d": pooling(1, True, 1e-4, 7e-5, [(2**21, 7, 4, 3), (2**24, 4, 2, 1, 2)]),
    "max-pool-2d": pooling(2, True, 1e-4, 8e-5, [(1024, 3, 3, 1, 2), (4096, 7, 3, 3)]),
    "max-pool-3d": pooling(3, True, 9e-5, 9e-5, [(256, 2, 2, 0, 2), (512, 3, 3, 1, 3)]),
    "conv-1d": Problem(lambda n, k: ([uniform(n), uniform(k), OUT, n, k], convolve), 2e-4, 5e-3, *FILTERS),
    "running-sum-1d": Problem(lambda n, k: ([uniform(n), k, OUT, n], lambda x: convolve(x, x.new_ones(k))), 5e-4, 3e-2,
                              FILTERS[0], [*FILTERS[1], (33, 4)]),
    "conv-2d": Problem(conv_2d, 2e-4, 1e-3, [(4096, 4096, 9, 9), (1024, 1024, 31, 31)],
                       [(1, 1, 3, 3), (67, 45, 5, 13)]),
    "conv2d-relu-hardswish": Problem(functools.partial(conv_2d, finish=lambda x: F.hardswish(x.relu())), 9e-5, 2e-4,
                                     [(512, 512, 3, 3), (2048, 2048, 13, 13)], [(67, 45, 5, 13)]),
    "conv-square-3d": Problem(lambda n, k: ([uniform(n, n, n), uniform(k, k, k), OUT, n, k], convolve), 1e-3, 1e-2,
                              [(64, 3), (128, 5)], [(1, 3), (19, 5)]),
    "box-blur": Problem(box_blur, 1e-4, 1e-4, [(1920, 1080, 15), (2048, 2048, 27)], [(3, 3, 7), (37, 131, 5)]),
    "edge-detect": Problem(lambda h, w: ([uniform(h, w), OUT, h, w], edges), 1e-3, 1e-3, IMAGES, ODD_IMAGES),
    "matrix-multiplication": product(lambda c: c, 2e-4, 5e-3, [(4096, 4096, 4096), (8192, 8192, 8192)]),
    "matmul-sigmoid-sum": product(lambda c: c.sigmoid().sum(), 5e-2, 1e-2, SMALL_PRODUCTS),
    "matmul-swish-scaling": product(lambda c: 2 * F.silu(c), 5e-4, 2e-4, SMALL_PRODUCTS, 2.0),
    "square-matmul": square_product(lambda x: x, 2e-4, 5e-3),
    "symmetric-matmul": Problem(lambda n: ([*(x + x.T for x in uniform(2, n, n)), OUT, n], torch.matmul), 1e-6, 5e-3,
                                [(4096,), (9216,)], [(67,)]),
    "lower-trig-matmul": square_product(torch.tril, 8e-4, 2e-2),
    "upper-trig-matmul": square_product(torch.triu, 1e-4, 1e-3),
    "diagonal-matmul": Problem(lambda n, m: ([uniform(n), uniform(n, m), OUT, n, m], lambda a, b: a.diag() @ b),
                               1e-4, 3e-5, [(2048, 2048), (8192, 4096)], ODD_IMAGES),
    "matrix-vector": Problem(lambda m, k: ([uniform(m, k), uniform(k), OUT, m, k], torch.matmul), 2e-4, 3e-3,
                             [(4096, 4096), (9216, 4096)], ODD_IMAGES),
    "matmul-3d": Problem(lambda *sizes: ([uniform(*sizes[:3]), uniform(*sizes[2:]), OUT, *sizes], torch.matmul),
                         2e-4, 3e-3, [(32, 4096, 4096, 4096)], [(3, 19, 33, 45)]),
    "matmul-4d": Problem(lambda *sizes: ([uniform(*sizes[:4]), uniform(*sizes[3:]), OUT, *sizes], torch.matmul),
                         2e-4, 6e-4, [(4, 32, 64, 32, 128), (16, 256, 512, 256, 768)], [(2, 3, 7, 33, 45)]),
    "matrix-power": Problem(lambda n, power: ([uniform(n, n) / n**0.5, power, OUT, n], lambda x: x.matrix_power(power)),
                            1e-4, 1e-3, [(512, 2), (2048, 8)], [(7, power) for power in (0, 1, 2, 3, 6)]),
    "gemm-relu": Problem(lambda b, n, m: ([uniform(b, n), uniform(m, n), uniform(m), OUT, b, n, m],
                                          lambda x, w, bias: (x @ w.T + bias).relu()),
                         3e-3, 2e-4, [(512, 6144, 1024), (1024, 4096, 4096)], PRODUCTS),
    "matmul-swish": Problem(lambda b, k, n: ([uniform(b, k) / 6, uniform(n, k) / 6, uniform(n), 2.0, OUT, b, k, n],
                                             lambda x, w, bias: 2 * F.silu(x @ w.T + bias)),
                            3e-4, 1e-5, [(128, 1024, 512), (32, 256, 128)], PRODUCTS),
    "gemm-multiply-leakyrelu": Problem(lambda m, n, k: ([uniform(m, k), uniform(k, n), uniform(m, n), 0.01, OUT,
                                                         m, n, k],
                                                        lambda a, b, c: F.leaky_relu(a @ b * c)),
                                       3e-4, 1e-4, SMALL_PRODUCTS, PRODUCTS),
    "scaled-dot-attention": Problem(lambda *shape: ([*uniform(3, *shape), OUT, *shape], F.scaled_dot_product_attention),
                                    2e-2, 5e-3, [(8, 16, 512, 256), (8, 16, 2048, 64)], [(1, 2, 67, 19)]),
    "all-pairs-shortest-path": Problem(lambda n, share: ([graph(n, share), OUT, n], all_distances), 1e-4, 1e-3,
                                       [(512, 0.3), (4096, 0.3)], [(1, 1), (37, 0.05)]),
    "shortest-path": Problem(lambda n, share: ([graph(n, share), n // 2, OUT, n],
                                               functools.partial(distances_from, n // 2)),
                             1e-4, 1e-3, [(512, 0.5), (8192, 0.5)], [(1, 1), (67, 0.03)]),
    "min-spanning-tree": Problem(lambda n, share: ([graph(n, share, True), OUT, n], tree_weight), 1e-4, 1e-3,
                                 [(1024, 0.3)], [(1, 1), (37, 0.3), (37, 0.01)]),
    "ecc-point-negation": Problem(negated_points, 0, 0, [(2**18,), (2**21,)], SCANS[1]),
    "poly-multiply-ff": Problem(lambda n: ([residues(n), residues(n), OUT, n], polynomial_product), 0, 0,
                                [(64,), (1024,)], [(1,), (67,)]),
}
# fmt: on
for name in ("mxfp4", "mxfp8", "nvfp4"):
    PROBLEMS[f"{name}-quantize"] = Problem(functools.partial(quantize, name), 0, 0, *BLOCKS)
    PROBLEMS[f"{name}-dequantize"] = Problem(functools.partial(dequantize, name), 1e-3, 1e-3, *BLOCKS)
    PROBLEMS[f"{name}-gemm"] = Problem(
        functools.partial(block_product, name), 2e-2, 5e-2, [(1024, 1024, 1024), (8192, 4096, 8192)], [(131, 45, 160)]
    )
