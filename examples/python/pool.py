"""Calls a kernel on NumPy arrays, and then once more under the checker."""

from pathlib import Path

import numpy as np

import tegel

kernels = tegel.load(Path(__file__).with_name("pool.cpp"))
x = np.arange(8, dtype=np.float32)
for check in (False, True):
    out = np.zeros_like(x)
    kernels.pool(x, out, check=check)
    print(*out.astype(int), "checked" if check else "plain")
