"""Products with a matrix for each group of rows, and with packed weights."""

import pytest
import torch
from conftest import needs_gpu
from oracle import assert_near, assert_same_function, randn, ways

import tegel
from tegel import ops


@ways
@pytest.mark.parametrize(("k", "n"), [(45, 67), pytest.param(136, 264, marks=pytest.mark.slow)])
@pytest.mark.parametrize("turned", [False, True])
def test_grouped_matmul(way, k, n, turned):
    sizes = [0, 131, 1, 0, 200, 0]

    def exact(a, b):
        *groups, rest = a.split([*sizes, 7])
        return torch.cat([*map(torch.matmul, groups, b), rest.new_zeros(7, n)])

    a, b = randn(way, (339, k), (6, n, k))
    on_device = torch.tensor(sizes, device=way[0])
    assert_same_function(
        lambda a, b: ops.grouped_matmul(a, b, on_device, check=way[2]),
        exact,
        [a, b.mT if turned else b.mT.contiguous()],
    )


@needs_gpu
@pytest.mark.parametrize("n", [104, 760, 1000])
def test_more_grouped_tiles_than_blocks(n):
    sizes = [700, 0, 1, 2500, 64, 129] * 5
    a, b = randn(("cuda", torch.bfloat16), (sum(sizes) + 300, 520), (len(sizes), n, 520))
    *groups, rest = a.double().split([*sizes, 300])
    expected = torch.cat([*map(torch.matmul, groups, b.mT.double()), rest.new_zeros(300, n)])
    for given in (b.mT, b.mT.contiguous()):
        assert_near(ops.grouped_matmul(a, given, torch.tensor(sizes, device="cuda")), expected, torch.bfloat16)


@pytest.mark.parametrize(("sizes", "words"), [([5, 5], "group 1 has size 5"), ([-1, 3], "group 0 has size -1")])
def test_bad_sizes(device, sizes, words):
    a = torch.ones(9, 4, device=device)
    with pytest.raises(tegel.KernelError, match=words):
        ops.grouped_matmul(a, torch.ones(2, 4, 4, device=device), torch.tensor(sizes, device=device)).cpu()
        ops.copy(a)


def unpacked(packed, scales, length, group):
    """By the format of docs/training.md."""
    if packed.dtype == torch.uint8:
        low, high = packed.unflatten(1, (-1, 8, 2)).unbind(-1)
        packed = torch.cat([low & 15, low >> 4, high & 15, high >> 4], -1).flatten(1).double() - 8
    return packed[:, :length].double() * scales.double().repeat_interleave(group, 1)[:, :length]


@ways
@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(("rows", "length", "group"), [(3, 301, 96), (17, 1152, 128), (70, 64, 32)])
def test_packed_weights(way, bits, rows, length, group):
    x, weight = randn(way, (rows, length), (75, length))
    weight[1] = 0
    packed, scales = ops.quantize_weight(weight, bits=bits, group_size=group, check=way[2])
    exact = unpacked(packed, scales, length, group)
    steps = scales.double().repeat_interleave(group, 1)[:, :length]
    assert ((exact - weight).abs() <= 0.501 * steps).all()
    assert_near(scales[:, 0], weight[:, :group].double().abs().amax(1) / (2 ** (bits - 1) - 1), way[1])
    assert_near(ops.dequantize_weight(packed, scales, length=length, group_size=group, check=way[2]), exact, way[1])
    assert_same_function(
        lambda x: ops.quantized_linear(x, packed, scales, group_size=group, check=way[2]), lambda x: x @ exact.T, [x]
    )


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("bits", "rows", "outputs", "length", "group"),
    [(4, 16, 3001, 9000, 128), (4, 64, 20001, 1100, 64), (8, 1, 999, 7001, 256)],
)
def test_large_packed_weights(dtype, bits, rows, outputs, length, group):
    x, weight = randn(("cuda", dtype), (rows, length), (outputs, length))
    packed, scales = ops.quantize_weight(weight, bits=bits, group_size=group)
    expected = x.double() @ unpacked(packed, scales, length, group).T
    assert_near(ops.quantized_linear(x, packed, scales, group_size=group), expected, dtype)


def test_a_packed_parameter_lets_gradients_pass(device):
    x, weight = (x.requires_grad_() for x in randn((device, torch.float32), (3, 64), (5, 64)))
    packed, scales = ops.quantize_weight(weight)
    ops.quantized_linear(x, packed, scales).sum().backward()
    assert_near(x.grad[0], unpacked(packed, scales, 64, 128).sum(0), torch.float32)


def test_wrong_packing():
    weight = torch.ones(4, 256)
    for size in (48, -32):
        with pytest.raises(tegel.ArgumentError, match="multiple of 32"):
            ops.quantize_weight(weight, group_size=size)
    with pytest.raises(tegel.ArgumentError, match="must be 4 or 8"):
        ops.quantize_weight(weight, bits=3)
    with pytest.raises(tegel.ArgumentError, match="in groups of 64"):
        ops.quantized_linear(weight, *ops.quantize_weight(weight), group_size=64)
