"""Attention under every kind of mask, with its gradients."""

import math

import pytest
import torch
from conftest import needs_gpu
from oracle import assert_near, assert_same_function, randn, ways

import tegel
from tegel import ops


def exact(query, key, value, sees=None, bias=0):
    """The output and the log-sum-exp. `sees` takes the positions of queries and of keys."""
    key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.mT / math.sqrt(query.shape[-1]) + bias
    rows, cols = (torch.arange(n, device=query.device) for n in scores.shape[-2:])
    seen = (sees or (lambda i, j: i + j >= 0))(rows[:, None], cols).expand(scores.shape)
    is_blind = ~seen.any(-1, keepdim=True)
    scores = scores.masked_fill(~seen & ~is_blind, -math.inf)
    out = scores.softmax(-1).masked_fill(is_blind, 0) @ value
    return out, scores.logsumexp(-1).masked_fill(is_blind[..., 0], -math.inf)


def integers(way, *values):
    return torch.tensor(values, device=way[0])


MASKS = {
    "none": ({}, None),
    "causal": ({"causal": True}, lambda i, j: j <= i),
    "causal_at_the_end": ({"causal": True, "bottom_right": True}, lambda i, j: j <= i + 58),
    "window": ({"window": (70, 3)}, lambda i, j: (j >= i - 70) & (j <= i + 3)),
    "only_before": ({"window": (40, 0)}, lambda i, j: (j >= i - 40) & (j <= i)),
    "causal_window": ({"window": 9, "causal": True, "bottom_right": True}, lambda i, j: (j >= i + 49) & (j <= i + 58)),
}


@ways
@pytest.mark.parametrize("mask", MASKS)
def test_masks(way, mask):
    options, sees = MASKS[mask]
    assert_same_function(
        lambda *x: ops.attention(*x, **options, log_sum_exp=True, check=way[2]),
        lambda *x: exact(*x, sees),
        randn(way, (2, 4, 139, 40), (2, 2, 197, 40), (2, 2, 197, 24)),
    )


@pytest.mark.slow
@ways
@pytest.mark.parametrize("features", [7, 72, 128, 160, 256])
def test_sizes_of_heads(way, features):
    assert_same_function(
        lambda *x: ops.attention(*x, causal=True, bottom_right=True, check=way[2]),
        lambda *x: exact(*x, lambda i, j: j <= i - 20)[0],
        randn(way, (2, 131, features), (1, 111, features), (2, 111, features)),
    )


@needs_gpu
@pytest.mark.parametrize(("queries", "keys", "features"), [(1001, 1001, 128), (700, 333, 64), (50, 400, 256)])
@pytest.mark.parametrize("window", [0, 127, 200, 2**40])
def test_long_windows(queries, keys, features, window):
    inputs = randn(("cuda", torch.bfloat16), (40, queries, features), (2, keys, features), (2, keys, features))
    found = ops.attention(*inputs, causal=True, window=window, log_sum_exp=True)
    for y, z in zip(
        found, exact(*(x.double() for x in inputs), lambda i, j: (j <= i) & (j >= i - window)), strict=True
    ):
        assert_near(y, z, torch.bfloat16)


@needs_gpu
@pytest.mark.parametrize(("queries", "keys", "features"), [(1001, 1001, 128), (700, 333, 64), (50, 1400, 88)])
@pytest.mark.parametrize("window", [(None, None), (None, 0), (200, 70)])
def test_gradients_of_more_heads_than_blocks(queries, keys, features, window):
    before, after = (keys + queries if reach is None else reach for reach in window)
    assert_same_function(
        lambda *x: ops.attention(*(y.transpose(1, 2) for y in x), window=window),
        lambda *x: exact(*(y.transpose(1, 2) for y in x), lambda i, j: (j >= i - before) & (j <= i + after))[0],
        randn(("cuda", torch.float16), (5, queries, 22, features), (5, keys, 11, features), (5, keys, 11, features)),
    )


@needs_gpu
@pytest.mark.parametrize("causal", [False, True])
def test_gradients_of_large_groups_of_heads(causal):
    assert_same_function(
        lambda *x: ops.attention(*x, causal=causal),
        lambda *x: exact(*x, lambda i, j: j <= (i if causal else i + 1001))[0],
        randn(("cuda", torch.float16), (2, 28, 1001, 128), (2, 2, 1001, 128), (2, 2, 1001, 88)),
    )


@needs_gpu
@pytest.mark.parametrize(("queries", "keys"), [(5, 3003), (32, 130), (9, 4)])
def test_a_few_queries_at_the_end(queries, keys):
    inputs = randn(("cuda", torch.bfloat16), (3, 8, queries, 64), (3, 2, keys, 64), (3, 2, keys, 64))
    expected = exact(*(x.double() for x in inputs), lambda i, j: j <= i + keys - queries)
    for y, z in zip(ops.attention(*inputs, causal=True, bottom_right=True, log_sum_exp=True), expected, strict=True):
        assert_near(y, z, torch.bfloat16)


@ways
def test_self_attention(way):
    assert_same_function(
        lambda parts: ops.self_attention(parts, causal=True, check=way[2]),
        lambda parts: exact(*parts.permute(2, 0, 3, 1, 4), lambda i, j: j <= i)[0].transpose(1, 2),
        randn(way, (2, 139, 3, 2, 40)),
    )
    with pytest.raises(tegel.ArgumentError, match="position, 3, head"):
        ops.self_attention(torch.ones(2, 9, 2, 2, 16))


@ways
def test_bias(way):
    inputs = randn(way, (2, 3, 67, 16), (2, 3, 75, 16), (1, 3, 75, 16), (3, 67, 75))
    assert_same_function(
        lambda *x: ops.attention(*x[:3], bias=x[3], check=way[2]), lambda *x: exact(*x[:3], bias=x[3])[0], inputs
    )
    seen = (inputs[3][0] > 1.5).contiguous()
    seen[0] = False
    assert_same_function(
        lambda *x: ops.attention(*x, bias=seen, check=way[2]), lambda *x: exact(*x, lambda i, j: seen)[0], inputs[:3]
    )


@ways
def test_what_lies_past_a_length_has_no_effect(way):
    queries, keys = integers(way, 70, 0, 131, 5), integers(way, 65, 9, 140, 0)

    def poisoned(x, lengths):
        is_past = torch.arange(x.shape[2], device=x.device)[:, None] >= lengths[:, None, None, None]
        return x + torch.where(is_past, math.nan, 0).to(x.dtype)

    def ours(query, key, value):
        given = poisoned(query, queries), poisoned(key, keys), poisoned(value, keys)
        lengths = {"query_lengths": queries.int(), "key_lengths": keys}
        return ops.attention(*given, causal=True, bottom_right=True, **lengths, check=way[2])

    m, n = queries[:, None, None, None], keys[:, None, None, None]
    assert_same_function(
        ours,
        lambda *x: exact(*x, lambda i, j: (i < m) & (j < n) & (j <= i + n - m))[0],
        randn(way, (4, 2, 131, 32), (4, 2, 140, 32), (4, 2, 140, 32)),
    )


@ways
def test_packed_sequences(way):
    queries, keys = integers(way, 3, 70, 70, 201, 202), integers(way, 0, 9, 20, 160, 227)

    def sees(i, j):
        own, other = torch.bucketize(i, queries, right=True), torch.bucketize(j, keys, right=True)
        return (own == other) & (own > 0) & (own < 5) & (j - keys[other - 1] <= i - queries[own - 1])

    assert_same_function(
        lambda *x: ops.attention(*x, causal=True, query_starts=queries, key_starts=keys, check=way[2]),
        lambda *x: exact(*x, sees)[0],
        randn(way, (4, 205, 32), (2, 230, 32), (2, 230, 32)),
    )


@ways
@pytest.mark.parametrize(("queries", "page"), [(1, 16), (3, 16), (1, 5), (70, 100), (90, 32)])
def test_pages(way, queries, page):
    count = 300 // page
    query, key, value = randn(way, (3, 8, queries, 64), (3 * count + 1, 2, page, 64), (3 * count + 1, 2, page, 64))
    pages = torch.randperm(3 * count, generator=torch.Generator().manual_seed(0)).view(3, count).to(way[0])
    lengths = integers(way, 283, 71, count * page)
    n = lengths[:, None, None, None]
    unpaged = (x[pages].transpose(1, 2).flatten(2, 3).double() for x in (key, value))
    expected = exact(query.double(), *unpaged, lambda i, j: j <= i + n - queries)
    for x in (key, value):
        x[pages[1, 71 // page], :, 71 % page :] = math.nan
    pages[1, 71 // page + 1 :] = -1
    found = ops.attention(
        query,
        key,
        value,
        causal=True,
        bottom_right=True,
        key_lengths=lengths,
        page_table=pages,
        log_sum_exp=True,
        check=way[2],
    )
    for y, z in zip(found, expected, strict=True):
        assert_near(y, z, way[1])


@ways
def test_deterministic_gradients_have_the_same_bits_every_time(way, request):
    torch.use_deterministic_algorithms(True)
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    inputs = [x.requires_grad_() for x in randn(way, (1, 4, 300, 32), (1, 1, 300, 32), (1, 1, 300, 32))]
    first, second = (torch.autograd.grad(ops.attention(*inputs, causal=True).square().sum(), inputs) for _ in range(2))
    assert all(map(torch.equal, first, second))


@ways
@pytest.mark.parametrize(
    ("rank", "mask", "words"),
    [
        (4, {"key_lengths": [9, 10]}, "sequence 1 has length 10"),
        (4, {"query_lengths": [-1, 2]}, "sequence 0 has length -1"),
        (4, {"key_lengths": [2**40, 1]}, f"length {2**40}"),
        (4, {"page_table": [[0], [2]]}, "has number 2 but there are 2 pages"),
        (4, {"page_table": [[-7], [1]]}, "has number -7"),
        (3, {"query_starts": [0, 6, 4], "key_starts": [0, 1, 2]}, "sequence 1 goes from 6 to 4"),
        (3, {"query_starts": [0, 1, 2], "key_starts": [0, 1, 99]}, "sequence 1 goes from 1 to 99"),
    ],
)
def test_bad_numbers_on_the_device(way, rank, mask, words):
    device, dtype, check = way
    x = torch.ones((2, 1, 9, 16)[-rank:], dtype=dtype, device=device)
    with pytest.raises((tegel.KernelError, tegel.CheckError), match=words) as caught:
        ops.attention(x, x, x, **{name: torch.tensor(v, device=device) for name, v in mask.items()}, check=check).cpu()
        ops.copy(x)
    assert "out-of-bounds" not in str(caught.value)


def test_wrong_masks():
    x = torch.ones(2, 1, 9, 16)
    for mask, words in [
        ({"window": -1}, "reaches -1 keys"),
        ({"bias": torch.ones(9, 8)}, "must broadcast"),
        ({"key_lengths": torch.ones(2)}, "needs integers"),
        ({"key_lengths": torch.tensor([1, 2, 3])}, "needs 2 along"),
        ({"key_starts": torch.tensor([0, 2, 3])}, "packed sequences need"),
    ]:
        with pytest.raises(tegel.ArgumentError, match=words):
            ops.attention(x, x, x, **mask)
