"""Matrix products, against cuBLAS."""

import functools
import random
from typing import Literal, NamedTuple

import torch
from measure import Family, Work, poisoned, relative_error, size_between, uniform

from tegel import ops


class Product(NamedTuple):
    m: int
    n: int
    k: int
    # As in BLAS: "t" for an operand that is stored transposed.
    order: str = "nt"
    batch: int = 1


class Scaled(NamedTuple):
    m: int
    n: int
    k: int
    scales: Literal["tensor", "row", "block"]


def _operand(batch: int, rows: int, cols: int, order: str, dtype: torch.dtype) -> torch.Tensor:
    lead = [batch] * (batch > 1)
    return uniform(*lead, rows, cols, dtype=dtype) if order == "n" else uniform(*lead, cols, rows, dtype=dtype).mT


def product(shape: Product, dtype: torch.dtype = torch.bfloat16, precision: ops.Precision = "full") -> Work:
    a = _operand(shape.batch, shape.m, shape.k, shape.order[0], dtype)
    b = _operand(shape.batch, shape.k, shape.n, shape.order[1], dtype)
    c = poisoned(*a.shape[:-1], shape.n, dtype=dtype)
    theirs = torch.empty_like(c)
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    return Work(
        lambda: ops.matmul(a, b, c, precision=precision),
        [lambda: torch.matmul(a, b, out=theirs)],
        lambda: relative_error(c, a.double() @ b.double()),
    )


def scaled(shape: Scaled) -> Work:
    m, n, k, kind = shape
    a, b = uniform(m, k, dtype=torch.float8_e4m3fn), uniform(n, k, dtype=torch.float8_e4m3fn).mT
    counts = {"tensor": (1, 1, 1), "row": (m, 1, n), "block": (m, k // 128, n // 128)}[kind]
    # cuBLAS wants those of blocks by columns.
    a_scales = (uniform(counts[1], counts[0], dtype=torch.float32) / 2 + 1).mT
    b_scales = (uniform(counts[2], counts[1], dtype=torch.float32) / 2 + 1).mT
    if kind != "block":
        a_scales, b_scales = a_scales.reshape(-1).view(-1, 1), b_scales.reshape(-1).view(1, -1)
    c = poisoned(m, n, dtype=torch.bfloat16)

    def exact(x: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
        return (
            x.double().view(scales.size(0), x.size(0) // scales.size(0), scales.size(1), -1) * scales[:, None, :, None]
        ).view(x.shape)

    return Work(
        lambda: ops.scaled_matmul(a, a_scales, b, b_scales, c),
        [lambda: torch._scaled_mm(a, b, a_scales, b_scales, out_dtype=torch.bfloat16)],
        lambda: relative_error(c, exact(a, a_scales) @ exact(b.contiguous(), b_scales)),
    )


def _draw_layer(rng: random.Random) -> Product:
    return Product(size_between(rng, 1, 16384), size_between(rng, 256, 32768, 64), size_between(rng, 256, 16384, 64))


def _draw_gradient(rng: random.Random) -> Product:
    return Product(
        size_between(rng, 128, 8192, 64), size_between(rng, 128, 8192, 64), size_between(rng, 2048, 65536), "tn"
    )


def _draw_batch(rng: random.Random) -> Product:
    m, n, k = (size_between(rng, 8, 1024, 8) for _ in range(3))
    return Product(
        m, n, k, rng.choice(["nn", "nt", "tn"]), max(size_between(rng, 2**21, 2**26) // (m * k + k * n + m * n), 2)
    )


def _draw_floats(rng: random.Random) -> Product:
    m, n = size_between(rng, 1, 8192), size_between(rng, 1, 8192)
    return Product(
        m, n, size_between(rng, 16, min(2**35 // (m * n), 2**27 // max(m, n), 2**18)), rng.choice(["nn", "nt", "tn"])
    )


def _draw_tf32(rng: random.Random) -> Product:
    m, n, k = size_between(rng, 16, 8192, 4), size_between(rng, 64, 8192, 4), size_between(rng, 64, 16384, 4)
    return Product(m, n, k, rng.choice(["nn", "nt", "tn"]))


def _draw_scaled(rng: random.Random) -> Scaled:
    m, n, k = size_between(rng, 16, 16384, 16), size_between(rng, 512, 16384, 128), size_between(rng, 512, 16384, 512)
    return Scaled(m, n, k, rng.choice(["tensor", "row", "block"]))


# fmt: off
linear_bf16 = Family(product, [Product(*sizes) for sizes in [
    (1, 4096, 4096), (8, 28672, 4096), (32, 4096, 14336), (64, 6144, 4096), (128, 128256, 4096),  # Llama 3, 8B
    (256, 4096, 14336), (777, 28672, 4096), (2048, 6144, 4096), (8192, 4096, 14336),
    (48, 3584, 18944), (333, 4608, 3584), (5000, 37888, 3584),  # Qwen 2, 7B
    (1024, 2304, 768), (16384, 768, 3072), (4096, 50257, 768),  # GPT-2
    (197, 3072, 768), (6304, 768, 768), (4112, 4096, 1024), (12544, 384, 96),  # ViT-B, ViT-L, Swin-T
    (1500, 1280, 5120),  # Whisper
]], _draw_layer)

weight_gradient = Family(product, [Product(*sizes, "tn") for sizes in [
    (768, 768, 16384), (2304, 768, 16384), (768, 3072, 16384), (50304, 768, 8192), (4096, 4096, 8192),
    (14336, 4096, 8192), (1024, 4096, 8192), (3072, 768, 25216), (1024, 1024, 16448), (384, 96, 200704),
    (1280, 5120, 12000), (16, 4096, 8192), (2048, 5632, 4099),
]], _draw_gradient)

batched_bf16 = Family(product, [Product(*sizes) for sizes in [
    (16, 16, 16, "nn", 16384), (32, 32, 32, "nn", 8192), (49, 49, 32, "nt", 6144), (64, 64, 64, "nn", 4096),
    (128, 128, 64, "nt", 768), (128, 64, 128, "nn", 768), (197, 197, 64, "nt", 384), (512, 512, 64, "nt", 192),
    (1024, 64, 1024, "nn", 96), (1, 4096, 128, "nt", 256), (64, 128, 256, "tn", 1024), (256, 1408, 2048, "nt", 64),
    (1024, 1024, 1024, "nn", 16), (2048, 14336, 4096, "nt", 2),
]], _draw_batch)

matmul_f32 = Family(functools.partial(product, dtype=torch.float32), [Product(*sizes) for sizes in [
    (128, 128, 128, "nn"), (512, 512, 512, "nn"), (1000, 1000, 1000, "nn"), (2048, 2048, 2048, "nt"),
    (4096, 4096, 4096, "nn"), (1, 4096, 4096, "nt"), (1, 8192, 8192, "nn"), (8192, 1, 8192, "nn"),
    (64, 64, 131072, "nn"), (256, 256, 65536, "tn"), (16, 4096, 4096, "nt"), (64, 1000, 2048, "nt"),
    (6304, 3072, 768, "nt"), (65536, 32, 64, "nt"), (1023, 771, 3077, "nn"),
]], _draw_floats)

matmul_tf32 = Family(functools.partial(product, dtype=torch.float32, precision="tf32"), [Product(*sizes) for sizes in [
    (512, 512, 512, "nn"), (1024, 1024, 1024, "nn"), (4096, 4096, 4096, "nn"), (4096, 4096, 4096, "nt"),
    (8192, 8192, 8192, "nn"), (16384, 2304, 768, "nt"), (16384, 768, 3072, "nn"), (3072, 768, 16384, "tn"),
    (6304, 768, 768, "nt"), (32, 4096, 4096, "nt"), (256, 1000, 2048, "nt"), (1500, 5120, 1280, "nt"),
]], _draw_tf32)

matmul_fp8 = Family(scaled, [
    Scaled(16, 4096, 4096, "tensor"), Scaled(128, 28672, 4096, "tensor"), Scaled(4096, 4096, 4096, "tensor"),
    Scaled(8192, 8192, 8192, "tensor"), Scaled(2000, 4096, 14336, "tensor"), Scaled(64, 8192, 28672, "row"),
    Scaled(784, 6144, 4096, "row"), Scaled(4096, 28672, 4096, "row"), Scaled(16384, 3072, 768, "row"),
    Scaled(128, 4096, 7168, "block"), Scaled(4096, 7168, 2048, "block"), Scaled(4096, 24576, 1536, "block"),
], _draw_scaled)
# fmt: on
