"""GPT-2 on Tegel's products, attention, norms and loss. It continues a text, or takes training steps on one.

    python gpt2.py distilbert/distilgpt2 --prompt "A tile is"
    python gpt2.py FOLDER --train text.txt --steps 20

It needs the packages safetensors and tokenizers, and for a model of the hub huggingface_hub.
"""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from torch import Tensor, nn

from tegel import ops


@dataclass(frozen=True)
class Config:
    """As config.json names them. The defaults are GPT-2 small's."""

    vocab_size: int = 50257
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 12
    n_head: int = 12
    layer_norm_epsilon: float = 1e-5
    eos_token_id: int = 50256


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.02 * torch.randn(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, activation: ops.Activation = "none") -> Tensor:
        y: Tensor = ops.linear(x, self.weight.T, bias=self.bias, activation=activation)
        return y


class AddNorm(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(config.n_embd))
        self.bias = nn.Parameter(torch.zeros(config.n_embd))
        self.epsilon = config.layer_norm_epsilon

    def forward(self, x: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        """The norm of their sum, and that sum."""
        x, total = ops.add_layer_norm(x, total, weight=self.weight, bias=self.bias, epsilon=self.epsilon)
        return x, total


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self.heads = config.n_embd, config.n_head
        self.ln_1, self.ln_2 = AddNorm(config), AddNorm(config)
        self.attn = nn.ModuleDict({"c_attn": Dense(width, 3 * width), "c_proj": Dense(width, width)})
        self.mlp = nn.ModuleDict({"c_fc": Dense(width, 4 * width), "c_proj": Dense(4 * width, width)})

    def forward(self, x: Tensor, total: Tensor, length: int, cache: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is x + total, which the next norm adds up. It has a row for each position of each text.

        `cache` has the keys and the values of all positions so far, and gets those of x at its end.
        """
        x, total = self.ln_1(x, total)
        qkv = self.attn["c_attn"](x).view(-1, length, 3, self.heads, x.shape[1] // self.heads)
        if cache is None:
            mixed = ops.self_attention(qkv, causal=True)
        else:
            ops.copy(qkv[:, :, 1:].permute(2, 0, 3, 1, 4), cache[..., -length:, :])
            query, hides = qkv[:, :, 0].transpose(1, 2), length > 1  # the last position sees all keys
            mixed = ops.attention(query, cache[0], cache[1], causal=hides, bottom_right=hides).transpose(1, 2)
        x, total = self.ln_2(self.attn["c_proj"](mixed.reshape(x.shape)), total)
        return self.mlp["c_proj"](self.mlp["c_fc"](x, "gelu_tanh")), total


class GPT2(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.wte, self.wpe = (nn.Embedding(count, config.n_embd) for count in (config.vocab_size, config.n_positions))
        for table in (self.wte, self.wpe):
            nn.init.normal_(table.weight, std=0.02)
        self.h = nn.ModuleList(Block(config) for _ in range(config.n_layer))
        self.ln_f = AddNorm(config)

    def features(self, tokens: Tensor, cache: Tensor | None = None) -> Tensor:
        length = tokens.shape[1]
        end = length if cache is None else cache.shape[-2]
        x, total = self.wte(tokens.flatten()), self.wpe.weight[end - length : end].repeat(len(tokens), 1)
        for number, block in enumerate(self.h):
            x, total = block(x, total, length, None if cache is None else cache[number])
        features: Tensor = self.ln_f(x, total)[0].unflatten(0, tokens.shape)
        return features

    def forward(self, tokens: Tensor, cache: Tensor | None = None) -> Tensor:
        """The logits of each position's next token; with a cache, only the last one's."""
        x = self.features(tokens, cache)
        logits: Tensor = ops.linear(x if cache is None else x[:, -1:], self.wte.weight)
        return logits

    def loss(self, tokens: Tensor) -> Tensor:
        loss: Tensor = ops.linear_cross_entropy(self.features(tokens[:, :-1]), self.wte.weight, tokens[:, 1:])
        return loss

    @torch.no_grad()
    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        """The likeliest next token each time, until the text or the model's positions end."""
        config, table = self.config, self.wte.weight
        ends = range(len(prompt), min(len(prompt) + count, config.n_positions + 1))
        cache = table.new_empty(config.n_layer, 2, 1, config.n_head, ends.stop, config.n_embd // config.n_head)
        tokens = prompt
        for end in ends:
            tokens = [int(self(torch.tensor([tokens], device=table.device), cache[..., :end, :]).argmax())]
            if tokens[0] == config.eos_token_id:
                return
            yield tokens[0]


def find(model: str, name: str) -> Path:
    if Path(model).is_dir():
        return Path(model, name)
    return Path(importlib.import_module("huggingface_hub").hf_hub_download(model, name))


def load(model: str) -> GPT2:
    given = json.loads(find(model, "config.json").read_bytes())
    if (given.get("model_type"), given.get("activation_function", "gelu_new")) != ("gpt2", "gelu_new"):
        raise ValueError("its config.json needs the model_type gpt2 and the activation_function gelu_new")
    with torch.device("meta"):
        found = GPT2(Config(**{field.name: given[field.name] for field in fields(Config) if field.name in given}))
    stored = importlib.import_module("safetensors.torch").load_file(find(model, "model.safetensors"))
    weights = {name.removeprefix("transformer."): weight for name, weight in stored.items()}
    found.load_state_dict({name: weights[name] for name in found.state_dict() if name in weights}, assign=True)
    return found


def train(model: GPT2, tokens: Tensor, steps: int, batch: int, length: int) -> Iterator[float]:
    """Takes steps on random pieces of the text, and gives the loss of each. A GPU multiplies in bf16."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    pieces = tokens.unfold(0, length + 1, 1)
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=tokens.is_cuda):
            loss = model.loss(pieces[torch.randint(len(pieces), [batch])])
        torch.autograd.backward(loss)
        optimizer.step()
        yield loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="openai-community/gpt2", help="a name on the hub, or a folder")
    parser.add_argument("--prompt", default="The quickest way to multiply two matrices is")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate")
    parser.add_argument("--train", type=Path, metavar="FILE", help="a text to train on first")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--length", type=int, default=128, help="the tokens in each piece of the text")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    if min(options.batch, options.length) < 1 or min(options.steps, options.tokens) < 0:
        parser.error("--batch and --length must be 1 or more, and --steps and --tokens 0 or more")
    try:
        text = options.train.read_text(encoding="utf-8-sig") if options.train else ""
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.train}: {error}")
    try:
        model = load(options.model).to(options.device, torch.float32)
        words = find(options.model, "tokenizer.json").read_text(encoding="utf-8")
        tokenizer = importlib.import_module("tokenizers").Tokenizer.from_str(words)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        parser.error(f"cannot load {options.model}: {error}")
    prompt = tokenizer.encode(options.prompt).ids or [model.config.eos_token_id]
    if len(prompt) > model.config.n_positions:
        parser.error(f"the prompt has {len(prompt)} tokens, but the model takes {model.config.n_positions}")

    if options.train:
        tokens = torch.tensor(tokenizer.encode(text).ids, device=options.device)
        length = min(options.length, len(tokens) - 1, model.config.n_positions)
        if length < 1:
            parser.error(f"{options.train} needs at least two tokens")
        start = time.perf_counter()
        for step, loss in enumerate(train(model, tokens, options.steps, options.batch, length), 1):
            rate = options.batch * length / (time.perf_counter() - start)
            print(f"step {step} of {options.steps}: loss {loss:.3f}, {rate:.0f} tokens a second", flush=True)
            start = time.perf_counter()

    print(options.prompt, end="", flush=True)
    decoder = importlib.import_module("tokenizers.decoders").DecodeStream()
    times = []
    for token in model.generate(prompt, options.tokens):
        print(decoder.step(tokenizer, token) or "", end="", flush=True)
        times.append(time.perf_counter())
    print()
    if len(times) > 2:  # the first two may compile kernels
        print(f"{(len(times) - 2) / (times[-1] - times[1]):.1f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
