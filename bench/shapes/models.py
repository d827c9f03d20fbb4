"""What training and serving a model take. Each of these families has one shape."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from attention import Heads, fused_back_ends
from measure import Work, only, poisoned, relative_error, uniform
from products import Product
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, flex_attention, sdpa_kernel

from tegel import ops

BF16 = torch.bfloat16


class Matrix(NamedTuple):
    rows: int
    cols: int


def _heads(shape: Heads) -> list[Tensor]:
    query = uniform(shape.batch, shape.heads, shape.queries, shape.features, dtype=BF16) * 4
    return [query, *(uniform(shape.batch, shape.key_heads, shape.keys, shape.features, dtype=BF16) for _ in range(2))]


def _last_head(x: Tensor) -> Tensor:
    return x.detach()[-1:, -1:].double()


def _backward(out: Tensor, inputs: list[Tensor], pull: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    return lambda: torch.autograd.grad(out, inputs, pull, retain_graph=True)


def _copy_of(count: int) -> Callable[[], object]:
    source, target = uniform(2, count, dtype=BF16)
    return lambda: target.copy_(source)


def attention_backward(shape: Heads) -> Work:
    inputs = [x.requires_grad_() for x in _heads(shape)]
    pull = uniform(*inputs[0].shape, dtype=BF16)
    ours = _backward(ops.attention(*inputs, causal=shape.causal), inputs, pull)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        peer = _backward(
            F.scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], is_causal=shape.causal), inputs, pull
        )

    def error() -> float:
        q, k, v = (_last_head(x).requires_grad_() for x in inputs)
        exact = _backward(F.scaled_dot_product_attention(q, k, v, is_causal=shape.causal), [q, k, v], _last_head(pull))
        return float(torch.tensor([*map(relative_error, map(_last_head, ours()), exact())]).max())

    return Work(ours, [peer], error)


def attention_window(shape: Heads, window: int = 1024) -> Work:
    def sees(batch: Any, head: Any, query: Tensor, key: Tensor) -> Tensor:
        return (key <= query) & (key > query - window)

    q, k, v = _heads(shape)
    out = poisoned(*q.shape, dtype=BF16)
    blocks = flex_attention.create_block_mask(sees, None, None, shape.queries, shape.keys)
    peer = torch.compile(flex_attention.flex_attention)
    positions = torch.arange(shape.keys, device="cuda")
    seen = sees(0, 0, positions[:, None], positions)
    return Work(
        lambda: ops.attention(q, k, v, out, window=(window - 1, 0)),
        [lambda: peer(q, k, v, block_mask=blocks)],
        lambda: relative_error(
            _last_head(out), F.scaled_dot_product_attention(_last_head(q), _last_head(k), _last_head(v), seen)
        ),
    )


def attention_paged(shape: Heads, page: int = 16) -> Work:
    q, k, v = _heads(shape)
    out = poisoned(*q.shape, dtype=BF16)
    order = torch.randperm(shape.batch * shape.keys // page, device="cuda")
    keys, values = (x.view(*x.shape[:2], -1, page, x.shape[3]).transpose(1, 2).flatten(0, 1)[order] for x in (k, v))
    pages = order.argsort().view(shape.batch, -1).int()
    lengths = torch.full([shape.batch], shape.keys, device="cuda")
    return Work(
        lambda: ops.attention(q, keys, values, out, page_table=pages, key_lengths=lengths),
        fused_back_ends(q, k, v, causal=False),
        lambda: relative_error(
            _last_head(out), F.scaled_dot_product_attention(_last_head(q), _last_head(k), _last_head(v))
        ),
    )


def cross_entropy(shape: Matrix) -> Work:
    logits, gradient = uniform(*shape, dtype=BF16) * 8, poisoned(*shape, dtype=BF16)
    labels, losses = torch.randint(shape.cols, [shape.rows], device="cuda"), poisoned(shape.rows, dtype=torch.float32)

    def error() -> float:
        some = logits[::61].double().requires_grad_()
        exact = F.cross_entropy(some, labels[::61], reduction="none")
        return relative_error(losses[::61], exact.detach()) + relative_error(
            gradient[::61], *torch.autograd.grad(exact.sum(), some)
        )

    return Work(
        lambda: ops.cross_entropy(logits, labels, losses, grad_logits=gradient), [_copy_of(logits.numel())], error
    )


def rms_norm_backward(shape: Matrix) -> Work:
    inputs = [uniform(*sizes, dtype=BF16).requires_grad_() for sizes in (shape, shape[1:])]
    pull = uniform(*shape, dtype=BF16)
    ours = _backward(ops.rms_norm(inputs[0], weight=inputs[1]), inputs, pull)

    def error() -> float:
        x, weight = (x.detach().double().requires_grad_() for x in inputs)
        exact = _backward(F.rms_norm(x, [shape.cols], weight, 1e-5), [x, weight], pull.double())
        return float(torch.tensor([*map(relative_error, ours(), exact())]).max())

    return Work(ours, [_copy_of(pull.numel() * 3 // 2)], error)


def grouped_matmul(shape: Product) -> Work:
    m, n, k, _, groups = shape
    a, b = uniform(groups * m, k, dtype=BF16), uniform(groups, n, k, dtype=BF16).mT
    c, sizes = poisoned(groups * m, n, dtype=BF16), torch.full([groups], m, device="cuda")
    ends = sizes.cumsum(0).int()
    return Work(
        lambda: ops.grouped_matmul(a, b, sizes, c),
        [lambda: torch._grouped_mm(a, b, ends)],
        lambda: relative_error(c.view(groups, m, n), a.view(groups, m, k).double() @ b.double()),
    )


def matmul_int4(shape: Product) -> Work:
    x, weight = uniform(shape.m, shape.k, dtype=BF16), uniform(shape.n, shape.k, dtype=BF16)
    out, theirs = poisoned(2, shape.m, shape.n, dtype=BF16)
    packed, scales = ops.quantize_weight(weight)
    steps = scales.double().repeat_interleave(128, 1)
    return Work(
        lambda: ops.quantized_linear(x, packed, scales, out),
        [lambda: torch.matmul(x, weight.T, out=theirs)],
        lambda: relative_error(out, x.double() @ ((weight / steps).round().clamp(-7, 7) * steps).T),
    )


def _plain_loss(model: Any, tokens: Tensor) -> Tensor:
    """The example's model on PyTorch's own operators."""

    def dense(layer: Any, x: Tensor) -> Tensor:
        return F.linear(x, layer.weight.T, layer.bias)

    def norm(layer: Any, x: Tensor) -> Tensor:
        return F.layer_norm(x, layer.weight.shape, layer.weight, layer.bias)

    x = model.wte(tokens[:, :-1]) + model.wpe.weight
    for h in model.h:
        parts = dense(h.attn.c_attn, norm(h.ln_1, x)).view(*x.shape[:2], 3, h.heads, -1)
        q, k, v = (part.transpose(1, 2) for part in parts.unbind(2))
        x = x + dense(h.attn.c_proj, F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        x = x + dense(h.mlp.c_proj, F.gelu(dense(h.mlp.c_fc, norm(h.ln_2, x)), approximate="tanh"))
    return F.cross_entropy(
        F.linear(norm(model.ln_f, x), model.wte.weight).flatten(0, 1).float(), tokens[:, 1:].flatten()
    )


def gpt2_step(shape: Matrix) -> Work:
    sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
    gpt2 = importlib.import_module("gpt2")
    model = gpt2.GPT2(gpt2.Config()).to("cuda", BF16)
    tokens = torch.randint(model.config.vocab_size, (shape.rows, shape.cols + 1), device="cuda")
    compiled = torch.compile(_plain_loss)

    def gradients(loss: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(loss, [*model.parameters()])

    def peer() -> object:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return gradients(compiled(model, tokens))

    def error() -> float:
        found = gradients(model.loss(tokens[:1]))
        exact = gradients(_plain_loss(model.double(), tokens[:1]))
        return relative_error(*(torch.cat([x.flatten() for x in each]) for each in (found, exact)))

    return Work(lambda: gradients(model.loss(tokens)), [peer], error)


MODELS = {
    "attention_backward": only(attention_backward, Heads(4, 16, 16, 4096, 4096, 128)),
    "attention_backward_causal": only(attention_backward, Heads(4, 16, 16, 4096, 4096, 128, True)),
    "attention_window": only(attention_window, Heads(4, 16, 16, 8192, 8192, 128)),
    "attention_paged": only(attention_paged, Heads(32, 32, 8, 1, 4096, 128)),
    "cross_entropy": only(cross_entropy, Matrix(8192, 128256)),
    "rms_norm_backward": only(rms_norm_backward, Matrix(16384, 8192)),
    "grouped_matmul": only(grouped_matmul, Product(512, 2048, 4096, batch=32)),
    "matmul_int4": only(matmul_int4, Product(16, 8192, 8192)),
    "gpt2_step": only(gpt2_step, Matrix(16, 1024)),
}
