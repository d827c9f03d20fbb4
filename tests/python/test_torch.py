"""Custom operators, and training with them."""

import os
import subprocess
import sys

import pytest
import torch

import tegel
from tegel.torch import custom_op


def plain_swish(x, beta):
    return x * torch.sigmoid(beta * x)


@pytest.fixture
def example(examples):
    import swish

    return swish


def test_opcheck(example, device):
    x = torch.randn(7, 33, device=device, requires_grad=True)
    torch.library.opcheck(example.swish, (x,))
    torch.library.opcheck(example.swish, (x, 0.5))
    torch.library.opcheck(example.swish_backward, (x.detach(), x.detach() + 1, 0.5))


@pytest.mark.parametrize("mode", ["eager", "default", "reduce-overhead"])
def test_values_and_gradients(example, device, mode):
    def loss(activation, x):
        return (activation(x * 2, 0.7) * x.cos()).sum()

    def ours(x):
        return loss(example.swish, x)

    if mode != "eager":
        if mode != "default" and device == "cpu":
            pytest.skip("that mode is CUDA graphs")
        torch.compiler.reset()
        ours = torch.compile(ours, fullgraph=True, mode=mode)
    torch.manual_seed(0)
    for _ in range(4):  # CUDA graphs are replayed from the third call on
        x = torch.randn(7, 33, device=device, requires_grad=True)
        found, expected = ours(x), loss(plain_swish, x.double())
        torch.testing.assert_close(found, expected.float())
        torch.testing.assert_close(torch.autograd.grad(found, x), torch.autograd.grad(expected, x))


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_a_direct_call_works_in_compiled_code(kernels):
    def triple(x):
        out = torch.empty_like(x)
        kernels.add(x, 2 * x, out)
        return out + 1

    for x in torch.randn(2, 5):
        assert torch.equal(torch.compile(triple, backend="aot_eager")(x), x + 2 * x + 1)


def test_optional_inputs_and_defaults(kernels):
    @custom_op("test::affine", kernels.affine)
    def affine(x: torch.Tensor, bias: torch.Tensor | None = None, *, alpha: float = 5.0) -> torch.Tensor:
        return x.new_empty(x.shape)

    x = torch.arange(15.0).view(3, 5)
    assert torch.equal(affine(x), 5 * x)
    assert torch.equal(affine(x, x[1], alpha=3.0), 3 * x + x[1])
    negated = torch.complex(x, x).conj().imag
    assert torch.equal(affine(negated), -5 * x)
    torch.library.opcheck(affine, (x, x[1]), {"alpha": 3.0})


@pytest.mark.parametrize(
    ("allocate", "words"),
    [(lambda a, b, out: a, "'out', which add writes"), (lambda a: a, "must take 'b'"), (lambda a, c: a, "takes 'c'")],
)
def test_a_signature_must_match(kernels, allocate, words):
    with pytest.raises(tegel.ArgumentTypeError, match=words):
        custom_op("test::wrong", kernels.add)(allocate)


def test_two_processes_train_as_one_and_build_once(examples, tmp_path, count_builds):
    weights = tmp_path / "weights.pt"
    command = [sys.executable, examples / "train_ddp.py", "--init-method", (tmp_path / "meeting").as_uri()]
    variables = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    processes = [subprocess.Popen([*command, "--save", weights], env=variables | {"RANK": rank}) for rank in "01"]
    try:
        assert [process.wait(timeout=600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert count_builds() == 3  # the list of exports, and an instance of each

    import train_ddp

    torch.manual_seed(0)
    network = train_ddp.Network(plain_swish)
    losses = train_ddp.train(network, train_ddp.samples())
    assert losses[-1] < losses[0] / 5
    torch.testing.assert_close(torch.load(weights), network.state_dict())


def test_the_courses_operator_trains(examples):
    course = examples.parents[1] / "puzzles"
    subprocess.run([sys.executable, course / "use_in_pytorch.py", course / "solutions"], check=True, timeout=600)
