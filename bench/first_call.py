"""Times a first call for tegel_bench: first_call.py REPORT triton|matmul|attention|softmax|edit.

The caches are empty, and the imports and CUDA's context are not timed. REPORT gets the milliseconds and the error, and
stays empty where a package or a GPU is missing.
"""

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def prepare(work: str, torch: Any, folder: Path) -> tuple[Callable[[], object], Any, Any]:
    """The call, the tensor that it fills, and what that should hold."""
    shape = (2, 8, 2048, 128) if work == "attention" else (4096, 4096)
    dtype = torch.float16 if work == "edit" else torch.bfloat16
    a, b, c = (torch.randn(shape, dtype=dtype, device="cuda") for _ in range(3))
    out = torch.full_like(a, torch.nan, dtype=torch.float32 if work == "edit" else dtype)
    if work == "triton":
        peer = importlib.import_module("first_call_peer")
        return lambda: peer.matmul[32, 32](a, b, out, 4096, 4096, 128, 64), out, a.double() @ b.double()
    tegel = importlib.import_module("tegel")
    if work == "matmul":
        return lambda: tegel.ops.matmul(a, b, out), out, a.double() @ b.double()
    if work == "softmax":
        return lambda: tegel.ops.softmax(a, out), out, a.double().softmax(-1)
    if work == "attention":
        expected = torch.nn.functional.scaled_dot_product_attention(a.double(), b.double(), c.double())
        return lambda: tegel.ops.attention(a, b, c, out), out, expected
    source, path = (HERE / "first_call" / "product.cpp").read_text(), folder / "product.cpp"
    path.write_text(source.replace("0.0F", "1.0F"))
    tegel.load(path).relu_product(a, b, out)
    path.write_text(source)
    return lambda: tegel.load(path).relu_product(a, b, out), out, (a.double() @ b.double()).relu()


def measure(work: str, folder: Path) -> str:
    os.environ.update(TEGEL_CACHE_DIR=f"{folder}/tegel", TRITON_CACHE_DIR=f"{folder}/triton", CUDA_CACHE_DISABLE="1")
    try:
        torch = importlib.import_module("torch")
        if not torch.cuda.is_available():
            return ""
        call, out, expected = prepare(work, torch, folder)
    except ImportError:
        return ""
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    milliseconds = (time.perf_counter() - start) * 1e3
    return f"{milliseconds} {float(((out - expected).abs().max() / expected.abs().max()).nan_to_num(1))}\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(sys.argv[1]).write_text(measure(sys.argv[2], Path(scratch)))
