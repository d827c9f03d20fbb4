"""The ready operations compile only the kernels that their plans name."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import needs_gpu
from torch.nn import functional as F

import tegel
from tegel import ops


def run(script, tmp_path, **variables):
    environment = os.environ | {"TEGEL_CACHE_DIR": str(tmp_path / "cache"), "TEGEL_LOG": "1"} | variables
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False)


SOFTMAXES = """
import numpy, tegel
for shape in (5, 77), (3, 2, 1001), (33,):
    x = to_device(numpy.random.default_rng(0).normal(size=(2, *shape)).astype("float32"))[1]
    assert abs(float(tegel.ops.softmax(x, x).sum()) * shape[-1] / numpy.prod(shape) - 1) < 1e-5
"""
TO_DEVICE = {
    "cpu": "to_device = lambda x: x",
    "cuda": "import torch\nto_device = lambda x: torch.from_numpy(x).cuda()",
}


def test_shapes_and_processes_share_kernels(device, tmp_path):
    # On a GPU no other compiler may be needed.
    bare = {"CXX": "/nowhere/c++", "CUDACXX": "/nowhere/nvcc", "PATH": "/nowhere"} if device == "cuda" else {}
    first, second = (run(TO_DEVICE[device] + SOFTMAXES, tmp_path, **bare) for _ in range(2))
    assert first.returncode == second.returncode == 0, first.stderr
    assert first.stderr.count("tegel: softmax on") == 3
    kernels = 2 if device == "cpu" else 1  # the CPU takes lines of 16 to 255 elements in batches
    assert first.stderr.replace("compiled Tegel's headers", "").count("tegel: compiled") == kernels, first.stderr
    assert "tegel: compiled" not in second.stderr
    if device == "cpu":
        other_lengths = run(TO_DEVICE[device] + SOFTMAXES.replace("77", "255").replace("1001", "256"), tmp_path)
        assert other_lengths.stderr.count("tegel: softmax on") == 3
        assert "tegel: compiled" not in other_lengths.stderr


@needs_gpu
def test_a_missing_nvrtc_is_named(tmp_path):
    finished = run(TO_DEVICE["cuda"] + SOFTMAXES, tmp_path, TEGEL_NVRTC="/nowhere/libnvrtc.so")
    assert "DeviceError: softmax: ops on a GPU need NVRTC" in finished.stderr


def test_a_missing_host_compiler_is_named(tmp_path):
    finished = run(TO_DEVICE["cpu"] + SOFTMAXES, tmp_path, CXX="/nowhere/c++")
    assert "BuildError" in finished.stderr
    assert "/nowhere/c++" in finished.stderr


def misaligned(x):
    """The same elements, from an odd address on."""
    memory = bytearray(1) + x.numpy().tobytes()
    return torch.frombuffer(memory, dtype=x.dtype, offset=1).view(x.shape)


def test_inputs_may_start_at_any_byte():
    torch.manual_seed(0)
    x, weight, bias, matrix = torch.randn(7, 33), torch.randn(33), torch.randn(33), torch.randn(9, 33)
    found = ops.layer_norm(misaligned(x), torch.empty(7, 33), weight=misaligned(weight), bias=misaligned(bias))
    torch.testing.assert_close(found, F.layer_norm(x, (33,), weight, bias))
    torch.testing.assert_close(ops.matmul(x, misaligned(matrix).T, torch.empty(7, 9)), x @ matrix.T)
    backwards = np.frombuffer(b"." + x.numpy().tobytes(), np.float32, offset=1)[::-2]
    np.testing.assert_array_equal(ops.copy(backwards, np.empty(116, np.float32)), x.numpy().ravel()[::-2])
    with pytest.raises(tegel.ArgumentError, match="the output is aligned to 1 bytes, but its type needs 4"):
        ops.copy(x, misaligned(x))


def test_dtypes_are_checked_before_anything_is_compiled():
    x = torch.ones(2, 2, dtype=torch.float64)
    with pytest.raises(tegel.ArgumentError, match=r"^matmul: a holds double"):
        ops.matmul(x, x, torch.empty_like(x))
    with pytest.raises(tegel.ArgumentError, match="'value': 300 does not fit int8"):
        ops.fill(torch.empty(3, dtype=torch.int8), 300)


def test_under_the_checker():
    x = torch.randn(3, 41)
    torch.testing.assert_close(ops.softmax(x, torch.empty_like(x), check=True), x.softmax(-1))


@needs_gpu
@pytest.mark.parametrize("size", [(1, 136, 72), (300, 257, 131), (256, 256, 8200), (2049, 2056, 520)])
def test_products_on_tensor_cores(size):
    m, n, k = size
    a, b = torch.randn(m, k, device="cuda").bfloat16(), torch.randn(n, k, device="cuda").bfloat16()
    found = ops.matmul(a, b.T, torch.empty(m, n, device="cuda"))
    torch.testing.assert_close(found, (a.double() @ b.double().T).float(), atol=3e-4 * k**0.5, rtol=0)


@needs_gpu
@pytest.mark.parametrize("size", [1, 1e3, 1e6])
def test_attention_on_large_inputs(size):
    torch.manual_seed(0)
    inputs = [(torch.randn(2, 3, 333, 128, device="cuda") * size).bfloat16() for _ in range(3)]
    expected = F.scaled_dot_product_attention(*(x.double() for x in inputs), is_causal=True)
    found = ops.attention(*inputs, torch.empty_like(inputs[0]), causal=True)
    torch.testing.assert_close(found.double(), expected, atol=0.03 * size, rtol=0)
