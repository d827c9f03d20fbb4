"""The block-scaled formats by their specifications, since PyTorch needs a Blackwell GPU for them."""

import torch
from torch.nn import functional as F


def fp4_values():
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    return torch.cat([sizes, -sizes])


def fp4_codes(x):
    """The nearest, and of two the even one."""
    sizes = fp4_values()[:8]
    middles = (sizes[1:] + sizes[:-1]) / 2
    low, high = (torch.bucketize(x.abs(), middles, right=right) for right in (False, True))
    codes = (torch.where(low % 2 == 0, low, high) + 8 * x.signbit()).to(torch.uint8)
    return codes[:, ::2] | codes[:, 1::2] << 4


def swizzled(scales):
    padded = F.pad(scales, (0, -scales.shape[1] % 4, 0, -scales.shape[0] % 128))
    return padded.view(-1, 4, 32, padded.shape[1] // 4, 4).permute(0, 3, 2, 1, 4).flatten()


def encode(name, x, whole=1):
    """The values, and the scales row by row."""
    blocks = x.float().unflatten(1, (-1, 16 if name == "nvfp4" else 32))
    peaks = blocks.abs().amax(-1, keepdim=True)
    if name == "nvfp4":
        # On a GPU, PyTorch would multiply by the reciprocal of a plain number.
        scales = (peaks / torch.full_like(peaks, 6) * whole).clamp(max=448).to(torch.float8_e4m3fn)
        factors = torch.where(scales.float() > 0, torch.full_like(peaks, whole) / scales.float(), 0)
    else:
        exponents = ((peaks.view(torch.int32) >> 23) - (8 if name == "mxfp8" else 2)).clamp(min=0)
        scales, factors = exponents.to(torch.uint8), (254 - exponents << 23).view(torch.float32)
    scaled = (blocks * factors).flatten(1)
    values = scaled.clamp(-448, 448).to(torch.float8_e4m3fn) if name == "mxfp8" else fp4_codes(scaled)
    return values.view(torch.uint8), scales[..., 0].view(torch.uint8)


def decode(name, values, scales, whole=1):
    if name == "mxfp8":
        numbers = values.view(torch.float8_e4m3fn).double()
    else:
        numbers = fp4_values().double()[torch.stack([values & 15, values >> 4], -1).flatten(1).long()]
    factors = scales.view(torch.float8_e4m3fn).double() if name == "nvfp4" else torch.exp2(scales.double() - 127)
    return (numbers.unflatten(1, (scales.shape[1], -1)) * factors[..., None] / whole).flatten(1)
