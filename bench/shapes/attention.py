"""Attention, against the best of PyTorch's fused back ends."""

import functools
import math
import random
import warnings
from collections.abc import Callable
from typing import NamedTuple

import torch
from measure import Family, Work, poisoned, relative_error, size_between, uniform
from torch.nn.attention import SDPBackend, sdpa_kernel

from tegel import ops


class Heads(NamedTuple):
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    features: int
    causal: bool = False


def _runs(call: Callable[[], object]) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            call()
    except RuntimeError:
        return False
    return True


def fused_back_ends(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> list[Callable[[], object]]:
    def peer(backend: SDPBackend) -> None:
        with sdpa_kernel(backend):
            torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=causal, enable_gqa=q.size(1) != k.size(1)
            )

    backends = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
    return [call for backend in backends if _runs(call := functools.partial(peer, backend))]


def attention(shape: Heads) -> Work:
    batch, heads, key_heads, queries, keys, features, causal = shape
    q = uniform(batch, heads, queries, features, dtype=torch.bfloat16) * 4
    k, v = (uniform(batch, key_heads, keys, features, dtype=torch.bfloat16) for _ in range(2))
    out = poisoned(*q.shape, dtype=torch.bfloat16)

    def error_of(b: int, h: int) -> float:
        group = h // (heads // key_heads)
        scores = q[b, h].double() @ k[b, group].double().T / math.sqrt(features)
        if causal:
            scores.masked_fill_(torch.ones_like(scores, dtype=torch.bool).triu(1), -math.inf)
        return relative_error(out[b, h], scores.softmax(-1) @ v[b, group].double())

    return Work(
        lambda: ops.attention(q, k, v, out, causal=causal),
        fused_back_ends(q, k, v, causal),
        lambda: math.nan if out.isnan().any() else max(error_of(0, heads // 3), error_of(batch - 1, heads - 1)),
    )


def _draw_prefill(rng: random.Random) -> Heads:
    length, group, key_heads = size_between(rng, 48, 8192), rng.choice([1, 1, 2, 4, 7]), size_between(rng, 2, 16)
    batch = max(size_between(rng, 2**14, 2**19) // (length * group * key_heads), 1)
    return Heads(batch, group * key_heads, key_heads, length, length, 8 * rng.randint(4, 32), rng.random() < 0.5)


def _draw_decode(rng: random.Random) -> Heads:
    batch, group, key_heads = size_between(rng, 1, 256), rng.choice([1, 2, 4, 7, 8, 16]), size_between(rng, 1, 32)
    keys = size_between(rng, 128, min(2**17, 2**21 // (batch * key_heads)))
    return Heads(batch, group * key_heads, key_heads, size_between(rng, 1, 8), keys, rng.choice([64, 80, 96, 128, 256]))


# fmt: off
attention_prefill = Family(attention, [
    Heads(1, 32, 8, 8192, 8192, 128, True), Heads(8, 32, 8, 512, 512, 128, True),  # Llama 3
    Heads(1, 28, 4, 1777, 1777, 128, True),  # Qwen 2
    Heads(16, 12, 12, 1024, 1024, 64, True), Heads(32, 12, 12, 512, 512, 64),  # GPT-2, BERT
    Heads(64, 12, 12, 197, 197, 64), Heads(512, 6, 6, 49, 49, 32),  # ViT-B, Swin-T
    Heads(16, 16, 16, 729, 729, 72), Heads(4, 32, 32, 2048, 2048, 80, True),  # SigLIP, Phi-2
    Heads(2, 32, 32, 4096, 4096, 96, True), Heads(2, 16, 8, 4096, 4096, 256, True),  # Phi-3, Gemma 2
    Heads(2, 8, 8, 4096, 4096, 40), Heads(2, 8, 8, 4096, 77, 40), Heads(8, 8, 8, 256, 256, 160),  # Stable Diffusion
    Heads(1, 24, 24, 4608, 4608, 128), Heads(1, 32, 32, 4096, 4096, 192, True),  # Flux, DeepSeek
], _draw_prefill)

attention_decode = Family(attention, [Heads(*sizes) for sizes in [
    (1, 32, 8, 1, 1024, 128), (1, 32, 8, 1, 8192, 128), (1, 32, 8, 1, 131072, 128), (32, 32, 8, 1, 4096, 128),
    (256, 32, 8, 1, 1000, 128), (8, 64, 8, 4, 16384, 128), (4, 28, 4, 8, 3333, 128), (16, 32, 32, 1, 2048, 96),
    (1, 12, 12, 1, 512, 64), (64, 12, 12, 1, 777, 64), (8, 16, 8, 1, 8192, 256), (16, 71, 1, 1, 2048, 64),
    (3, 20, 20, 5, 1500, 64),
]], _draw_decode)
# fmt: on
