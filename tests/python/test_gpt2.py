"""examples/python/gpt2.py against a plain GPT-2 in float64, and against `transformers` with published weights."""

import importlib
import subprocess
import sys

import pytest
import torch
from oracle import assert_near
from torch.nn import functional as F

PUBLISHED = "distilbert/distilgpt2"


@pytest.fixture
def gpt2(examples):
    return importlib.import_module("gpt2")


@pytest.fixture
def tiny(gpt2, device):
    torch.manual_seed(0)
    model = gpt2.GPT2(gpt2.Config(vocab_size=97, n_positions=40, n_embd=48, n_layer=2, n_head=3))
    for parameter in model.parameters():
        parameter.detach().normal_(std=0.3)
    return model.to(device)


def plain_logits(w, tokens):
    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    def norm(x, name):
        return F.layer_norm(x, [48], w[f"{name}.weight"], w[f"{name}.bias"])

    x = w["wte.weight"][tokens] + w["wpe.weight"][: tokens.shape[1]]
    for h in ("h.0", "h.1"):
        parts = dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").unflatten(-1, (9, 16)).transpose(1, 2).chunk(3, 1)
        x = x + dense(
            F.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2), f"{h}.attn.c_proj"
        )
        x = x + dense(F.gelu(dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc"), approximate="tanh"), f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


def exact_weights(model):
    return {name: weight.double().requires_grad_() for name, weight in model.state_dict().items()}


def test_loss_and_gradients(tiny, device):
    tokens = torch.randint(97, (3, 34), device=device)
    weights = exact_weights(tiny)
    found, expected = tiny.loss(tokens), F.cross_entropy(plain_logits(weights, tokens[:, :-1]).mT, tokens[:, 1:])
    assert_near(found, expected, torch.float32)
    (found + expected).backward()
    for name, parameter in tiny.named_parameters():
        assert_near(parameter.grad, weights[name].grad, torch.float32, name)


def test_generates_with_a_cache_until_the_positions_end(tiny, device):
    tokens = [5, 81, 13]
    tokens += tiny.generate(tokens.copy(), 100)
    assert len(tokens) == 41
    assert (
        tokens[3:]
        == plain_logits(exact_weights(tiny), torch.tensor([tokens[:-1]], device=device))[0, 2:].argmax(-1).tolist()
    )


def test_training_lowers_the_loss(gpt2, tiny, device):
    losses = list(gpt2.train(tiny, torch.arange(20, device=device), steps=5, batch=2, length=19))
    assert losses[-1] < losses[0]


@pytest.mark.slow
def test_published_weights(gpt2, examples, tmp_path):
    transformers = importlib.import_module("transformers")
    ours, theirs = gpt2.load(PUBLISHED), transformers.GPT2LMHeadModel.from_pretrained(PUBLISHED).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(PUBLISHED)
    prompt = "Tiles have covered the floors of Dutch kitchens for four centuries, and"
    tokens = tokenizer(prompt, return_tensors="pt").input_ids
    # In float32, PyTorch's own gradients are further than this from the true ones.
    logits = theirs.double()(tokens).logits
    (ours.loss(tokens) + F.cross_entropy(logits[0, :-1], tokens[0, 1:])).backward()
    pairs = [(p.grad, theirs.transformer.get_parameter(name).grad) for name, p in ours.named_parameters()]
    for found, expected in [(ours(tokens), logits), *pairs]:
        assert (found - expected).abs().max() <= 1e-4 * expected.abs().max()

    text = tokenizer.decode(
        theirs.float().generate(tokens, max_new_tokens=40, do_sample=False)[0], skip_special_tokens=True
    )
    command = [sys.executable, examples / "gpt2.py", PUBLISHED, "--device", "cpu", "--prompt", prompt]
    assert subprocess.check_output(command, text=True) == text + "\n"
    (tmp_path / "text").write_text(prompt)
    assert "step 2 of 2: loss" in subprocess.check_output(
        [*command, "--train", tmp_path / "text", "--steps=2"], text=True
    )
