"""Times cuDNN's attention for tegel_bench: attention_peer.py REPORT LENGTH causal|full.

REPORT gets the median in milliseconds, and stays empty where PyTorch or a GPU is missing.
"""

import importlib
import statistics
import sys
from pathlib import Path


def measure(length: int, causal: bool) -> float | None:
    try:
        torch = importlib.import_module("torch")
        backends = importlib.import_module("torch.nn.attention")
    except ImportError:
        return None
    if not torch.cuda.is_available():
        return None
    inputs = [torch.empty(4, 16, length, 128, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1) for _ in range(3)]
    times = []
    with backends.sdpa_kernel(backends.SDPBackend.CUDNN_ATTENTION):
        for _ in range(24):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=causal)
            end.record()
            times.append((start, end))
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in times[3:]))


if __name__ == "__main__":
    report, length_text, mask = sys.argv[1:]
    milliseconds = measure(int(length_text), mask == "causal")
    Path(report).write_text("" if milliseconds is None else f"{milliseconds}\n")
