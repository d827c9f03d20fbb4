"""What each library's arrays look like from C++."""

import numpy as np
import pytest
import torch

import tegel
from tegel import _arrays


def numbers(*shape):
    return np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a.T,
        lambda a: a[1::2, 3:-2:3],
        lambda a: a[::-1, ::-2],
        lambda a: a[:0],
        lambda a: a[4:5, 6:7],
    ],
)
def test_numpy_strides(kernels, view):
    x, found, expected = numbers(13, 37), numbers(13, 37), numbers(13, 37)
    kernels.affine(view(x), view(found), alpha=3)
    view(expected)[...] = 3 * view(x)
    np.testing.assert_array_equal(found, expected)


def test_read_only_arrays_are_const(kernels):
    x, out = np.broadcast_to(numbers(7), (5, 7)), numbers(5, 7)
    kernels.affine(x, out, bias=x[0])
    np.testing.assert_array_equal(out, 3 * x)
    out.flags.writeable = False
    with pytest.raises(tegel.ArgumentError, match="affine: argument 'out': it is read-only"):
        kernels.affine(x, out)


def test_nothing_is_copied(kernels, device, both_ways):
    array = numbers(5, 7)[::-1, 2:]
    assert kernels.address(array) == array.ctypes.data
    tensor = torch.ones(5, 7, device=device, requires_grad=True)[1:, 2::2]
    assert kernels.address(tensor) == tensor.data_ptr()


def test_torch_strides(kernels, device, both_ways):
    x, out = torch.randn(37, 1, device=device).expand(37, 13), torch.zeros(13, 75, device=device)
    kernels.affine(x, out[:, 1::2].T)
    assert torch.equal(out[:, 1::2].T, 2 * x) and not out[:, ::2].any()


@pytest.mark.parametrize("count", [0, 1])
def test_the_stride_of_at_most_one_element_does_not_count(kernels, device, both_ways, count):
    x, out = torch.arange(1.0, 10, device=device), torch.zeros(9, device=device)
    kernels.add(x[2::7][:count], x[3::6][:count], out[4::5][:count])
    assert out.tolist() == [0, 0, 0, 0, 7 * count, 0, 0, 0, 0]


@pytest.mark.skipif(not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"), reason="this PyTorch has only capsules")
def test_torch_tensors_need_no_capsule(kernels, device, monkeypatch):
    def fail(*_):
        pytest.fail("the call took the long way")

    x, out = torch.nn.Parameter(torch.arange(5.0, device=device)), torch.empty(5, device=device)
    for tensor in x, out:
        monkeypatch.setitem(_arrays.FAMILIES, type(tensor), _arrays.learn(tensor)._replace(export=fail, stream=fail))
    with torch.no_grad():
        kernels.add(x, x, out)
    assert torch.equal(out, 2 * x)


def test_torch_small_floats(kernels, device, both_ways):
    dtypes = torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2
    inputs, out = [torch.randn(33, device=device).to(dtype) for dtype in dtypes], torch.empty(4, 33, device=device)
    kernels.widen(*inputs, out)
    assert torch.equal(out, torch.stack([x.float() for x in inputs]))


@pytest.mark.parametrize("library", ["numpy", "jax.numpy"])
def test_small_floats_of_ml_dtypes(kernels, library):
    ml_dtypes, xp = pytest.importorskip("ml_dtypes"), pytest.importorskip(library)
    dtypes = np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
    inputs, out = [(numbers(33) / 7).astype(dtype) for dtype in dtypes], numbers(4, 33)
    kernels.widen(*map(xp.asarray, inputs), out)
    np.testing.assert_array_equal(out, [x.astype(np.float32) for x in inputs])


def test_jax_arrays_are_const(kernels):
    jax = pytest.importorskip("jax")
    x, out = jax.numpy.asarray(numbers(5, 7)), numbers(5, 7)
    assert kernels.address(x) == x.unsafe_buffer_pointer()
    kernels.affine(x, out)
    np.testing.assert_array_equal(out, 2 * x)
    with pytest.raises(tegel.ArgumentError, match="'out': it is read-only"):
        kernels.affine(out, x)
    with pytest.raises(tegel.ArgumentTypeError, match="'x': it is being traced"):
        jax.jit(lambda traced: kernels.address(traced))(x)


def test_a_lazily_negated_view_is_refused(kernels, both_ways):
    negated, out = torch.randn(3, 5, dtype=torch.complex64).conj().imag, torch.empty(3, 5)
    with pytest.raises(tegel.ArgumentError, match="'x': it is a lazily negated view"):
        kernels.affine(negated, out)
    kernels.affine(negated.resolve_neg(), out)
    assert torch.equal(out, 2 * negated)


@pytest.mark.parametrize("start", [0, 3, 1_000_003])
def test_a_tensor_without_memory_is_refused(kernels, device, both_ways, start):
    x, whole = torch.ones(4, device=device), torch.ones(start + 4, device=device)
    with pytest.raises(tegel.ArgumentError, match="'b': it has no memory"):
        torch.func.functionalize(lambda traced: kernels.add(x, traced[start:], x))(whole)
    view = whole[start:]
    whole.untyped_storage().resize_(0)
    with pytest.raises(tegel.ArgumentError, match="'b': it has no memory: its storage was freed"):
        kernels.add(x, view, x)
    assert x.eq(1).all()


def test_a_tensor_that_stands_for_others_is_named(kernels, both_ways, tmp_path, monkeypatch):
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.distributed.tensor import DTensor, init_device_mesh
    from torch.testing._internal.two_tensor import TwoTensor

    def refused(words):
        return pytest.raises(tegel.ArgumentError, match=f"'b': it has no memory: .*{words}")

    x, out = torch.ones(5), torch.zeros(5)
    with refused("fake tensor"):
        kernels.add(x, FakeTensorMode().from_tensor(x), out)
    with refused("TwoTensor, a subclass that wraps"):
        kernels.add(x, TwoTensor(torch.ones(7), torch.ones(7))[2:], out)
    with refused("vmap"):
        torch.vmap(lambda row: kernels.add(x, row, out))(torch.ones(3, 5))
    with refused("grad"):
        torch.func.grad(lambda row: kernels.add(x, row, out))(x)
    with refused("zeros"):
        kernels.add(x, torch._efficientzerotensor(5), out)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", (tmp_path / "meeting").as_uri(), rank=0, world_size=1)
    try:
        spread = DTensor.from_local(x, init_device_mesh("cpu", (1,)))
        with refused(r"DTensor.*to_local\(\)"):
            kernels.add(x, spread, out)
        assert not out.any()
        kernels.add(x, spread.to_local(), out)
    finally:
        torch.distributed.destroy_process_group()
    assert out.eq(2).all()


@pytest.mark.parametrize(
    ("b", "error", "words"),
    [
        (np.zeros(4), TypeError, "its dtype is float64, but must be float32"),
        (np.zeros(4, np.complex64), TypeError, "its dtype is complex64"),
        (np.zeros(4, ">f4"), TypeError, "byte order"),
        (np.zeros(4, object), TypeError, "its dtype is object"),
        (numbers(2, 2), TypeError, "has rank 2, but must have rank 1"),
        (numbers(*[1] * 9), TypeError, "9 axes"),
        (numbers(8)[::2], ValueError, "stride"),
        (np.zeros(17, np.uint8)[1:].view(np.float32), ValueError, "aligned"),
        (None, TypeError, "it is None, but must be an array"),
        (1.5, TypeError, "it is a float, but must be an array"),
        ([1.0] * 4, TypeError, "pass an array"),
        ("text", TypeError, "it is a str"),
        (torch.empty(4, device="meta"), TypeError, "meta"),
        (torch.zeros(4).to_sparse(), TypeError, ""),
        (torch.zeros(4, dtype=torch.complex64).conj(), TypeError, "its dtype is complex64"),
        (torch.zeros([1] * 9), TypeError, "9 axes"),
    ],
)
def test_a_wrong_array_is_named(kernels, b, error, words):
    out = np.zeros(4, np.float32)
    with pytest.raises(error, match=f"add: argument 'b': .*{words}") as caught:
        kernels.add(numbers(4), b, out)
    assert isinstance(caught.value, tegel.Error) and not out.any()
