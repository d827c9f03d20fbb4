"""Streams, graphs and devices. The other files run on the GPU too, through the fixture `device`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import tegel

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
LONG = 200_000_000  # clock cycles


def test_work_goes_on_the_current_stream_without_a_wait(kernels, both_ways):
    x, out = torch.zeros(1001, device="cuda"), torch.zeros(1001, device="cuda")
    assert kernels.stream(x) == torch.cuda.current_stream().cuda_stream
    kernels.add(x, x, out)
    x.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert kernels.stream(x) == side.cuda_stream
        torch.cuda._sleep(LONG)
        x.fill_(3)
        kernels.add(x, x, out)
        assert not side.query()
        assert out.eq(6).all()


def test_a_graph_replays_direct_calls_operators_and_ops(kernels, examples):
    from swish import swish

    # Lines this long and few take scratch memory.
    x, doubled, out = (torch.zeros(2, 500_001, device="cuda") for _ in range(3))

    def work():
        kernels.affine(x, doubled)
        tegel.ops.log_softmax(swish(doubled), out)

    work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        work()
    for _ in range(2):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(out, torch.nn.functional.silu(2 * x.double()).log_softmax(-1).float())


def test_memory_comes_from_pytorch(kernels):
    x, out, room = torch.arange(1001.0, device="cuda"), torch.empty(1001, device="cuda"), 25_000_001
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    kernels.quadruple(x, out, room)
    assert torch.equal(out, 4 * x)
    assert torch.cuda.max_memory_allocated() >= before + 4 * room and torch.cuda.memory_allocated() == before
    with pytest.raises(tegel.OutOfMemoryError):
        kernels.quadruple(x, out, torch.cuda.mem_get_info()[1] // 4 - 1_000_000)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        kernels.quadruple(x, out, room)
    torch.cuda.empty_cache()
    other = torch.zeros(room, device="cuda")
    x += 1
    graph.replay()
    assert torch.equal(out, 4 * x) and not other.any()


def test_the_next_call_raises_a_fault_of_any_library_and_stream(kernels):
    x, out = torch.zeros(3, device="cuda"), torch.ones(3, device="cuda")
    tegel.ops.copy(out, torch.empty_like(out))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        kernels.demand_positive(x)
    torch.cuda.synchronize()
    with pytest.raises(tegel.KernelError, match=r"(?s)an earlier kernel on cuda:0 failed.*x must be positive"):
        tegel.ops.copy(x, out)
    assert out.all() and not tegel.ops.copy(x, out).any()


def test_a_program_that_leaves_a_fault_fails(kernels):
    program = "import sys, torch, tegel; tegel.load(sys.argv[1]).demand_positive(torch.zeros(3, device='cuda'))"
    command = [sys.executable, "-c", program, Path(__file__).with_name("kernels.cpp")]
    finished = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, timeout=600)
    assert finished.returncode == 1 and "x must be positive" in finished.stderr


def test_a_wrong_device_is_named(kernels):
    x = torch.ones(4, device="cuda")
    with pytest.raises(tegel.DeviceError, match="'b': it lies on cpu, but the arrays before it on cuda:0"):
        kernels.add(x, x.cpu(), x)
    with pytest.raises(tegel.DeviceError, match="'a': it lies on cuda:0, but the checker runs on the CPU"):
        kernels.add(x, x, x, check=True)


def test_pinned_memory_is_the_cpus(kernels):
    x = torch.ones(4).pin_memory()
    kernels.add(x, torch.ones(4), x)
    assert x.eq(2).all()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_a_device_that_is_not_the_current_one(kernels):
    x = torch.ones(4, device="cuda:1")
    kernels.add(x, x, x)
    assert x.eq(2).all() and torch.cuda.current_device() == 0


def test_another_librarys_array_is_ordered_and_waited_for(kernels):
    class Foreign:
        def __init__(self, tensor):
            self.tensor = tensor

        def __dlpack__(self, **options):
            with torch.cuda.stream(side):
                return self.tensor.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.tensor.__dlpack_device__()

    x, out = torch.zeros(1001, device="cuda"), torch.zeros(1001, device="cuda")
    kernels.add(x, x, out, wait=True)
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(LONG)
        x.fill_(3)
    kernels.add(Foreign(x), Foreign(x), out)
    assert side.query() and out.eq(6).all()


def test_cupy(kernels):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.arange(35, dtype="float32").reshape(5, 7)[:, ::2]
        out = cupy.empty_like(x)
        assert (kernels.address(x), kernels.stream(x)) == (x.data.ptr, stream.ptr)
        kernels.affine(x, out)
        assert (out == 2 * x).all()
        mixed = torch.empty(5, 4, device="cuda")
        kernels.affine(x, mixed)
        assert mixed.tolist() == out.tolist()


def test_jax(kernels):
    jax = pytest.importorskip("jax")
    gpu = jax.devices()[0]
    if gpu.platform != "gpu":
        pytest.skip("this JAX has no GPU")
    x = jax.device_put(jax.numpy.arange(35.0).reshape(5, 7), gpu) + 1
    out = torch.empty(5, 7, device="cuda")
    assert kernels.address(x) == x.unsafe_buffer_pointer()
    kernels.affine(x, out)
    assert out.tolist() == (2 * x).tolist()


def test_halves_reach_the_tensor_cores():
    torch.manual_seed(0)
    a, b = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in [(301, 520), (263, 520)])
    out = tegel.ops.matmul(a, b.T, torch.full((301, 263), torch.nan, device="cuda"))
    torch.testing.assert_close(out, (a.double() @ b.double().T).float(), rtol=0, atol=1e-3)


@pytest.mark.parametrize("rows", [1, 3, 16, 40])
def test_each_kernel_for_few_rows_takes_the_epilogue(rows):
    x, weight, bias = (torch.randn(*shape, device="cuda").half() for shape in [(rows, 776), (333, 776), (333,)])
    expected = (x.double() @ weight.double().T + bias).relu()
    torch.testing.assert_close(
        tegel.ops.linear(x, weight, bias=bias, activation="relu").double(), expected, rtol=1e-3, atol=1e-3
    )


def test_training_over_nccl(examples, tmp_path):
    import train_ddp

    weights = tmp_path / "weights.pt"
    command = [sys.executable, examples / "train_ddp.py", "--cuda", "--init-method", (tmp_path / "meeting").as_uri()]
    variables = os.environ | {"WORLD_SIZE": "1", "RANK": "0", "LOCAL_RANK": "0", "NCCL_SOCKET_IFNAME": "lo"}
    subprocess.run([*command, "--save", weights], env=variables, check=True, timeout=600)
    torch.manual_seed(0)
    network = train_ddp.Network(lambda x, beta: x * torch.sigmoid(beta * x))
    train_ddp.train(network, train_ddp.samples())
    torch.testing.assert_close(torch.load(weights, map_location="cpu"), network.state_dict(), rtol=0, atol=1e-4)
