"""The pin of the Python package. Later changes only add to it: one that makes it fail would break users' programs."""

import inspect
import pkgutil

import pytest

import tegel

# A new parameter has a default, and takes no other's position.
FUNCTIONS = {
    "tegel.load": "(path, *, defines=None, include_dirs=(), check=False)",
    "tegel.Function.__call__": "(self, /, *args, check=None, wait=False, **kwargs)",
    "tegel.Function.profile": "(self, /, *args, **kwargs)",
    "tegel.Function.resources": "(self, /, *args, arch=None, **kwargs)",
    "tegel.Function.tuned": "(self, /, *configurations, **choices)",
    "tegel.Grid.over": "(shape)",
    "tegel.Grid.tiles": "(shape, tile, threads=None)",
    "tegel.torch.custom_op": "(name, function)",
    "tegel.ops.fill": "(out, value, *, check=False)",
    "tegel.ops.copy": "(x, out=None, *, check=False)",
    "tegel.ops.leaky_relu": "(x, out=None, slope=0.01, *, check=False)",
    "tegel.ops.matmul": "(a, b, out=None, *, precision='full', check=False)",
    "tegel.ops.scaled_matmul": "(a, a_scales, b, b_scales, out=None, *, check=False)",
    "tegel.ops.attention": (
        "(query, key, value, out=None, *, causal=False, scale=None, bottom_right=False, window=None, bias=None, "
        "query_lengths=None, key_lengths=None, query_starts=None, key_starts=None, page_table=None, log_sum_exp=False, "
        "check=False)"
    ),
    "tegel.ops.pool1d": "(x, out=None, size=None, *, stride=1, padding=0, dilation=1, kind='average', check=False)",
    "tegel.ops.pool2d": "(x, out=None, size=None, *, stride=1, padding=0, dilation=1, kind='average', check=False)",
    "tegel.ops.conv1d": "(x, weight, out=None, *, stride=1, padding=0, dilation=1, groups=1, check=False)",
    "tegel.ops.conv2d": "(x, weight, out=None, *, stride=1, padding=0, dilation=1, groups=1, check=False)",
    "tegel.ops.softmax": "(x, out=None, axis=-1, *, check=False)",
    "tegel.ops.log_softmax": "(x, out=None, axis=-1, *, check=False)",
    "tegel.ops.layer_norm": "(x, out=None, *, weight=None, bias=None, axes=None, epsilon=1e-05, check=False)",
    "tegel.ops.rms_norm": "(x, out=None, *, weight=None, axes=None, epsilon=1e-05, check=False)",
    "tegel.ops.transpose": "(x, out=None, first=-2, second=-1, *, check=False)",
    "tegel.ops.permute": "(x, out=None, axes=None, *, check=False)",
    "tegel.ops.activate": "(x, out=None, *, kind, check=False)",
    "tegel.ops.add_layer_norm": (
        "(x, residual, out=None, total=None, *, weight=None, bias=None, axes=None, epsilon=1e-05, activation='none', "
        "check=False)"
    ),
    "tegel.ops.add_rms_norm": (
        "(x, residual, out=None, total=None, *, weight=None, axes=None, epsilon=1e-05, activation='none', check=False)"
    ),
    "tegel.ops.cross_entropy": (
        "(logits, labels, out=None, *, grad_logits=None, ignore_index=-100, reduction=None, check=False)"
    ),
    "tegel.ops.dequantize_weight": "(packed, scales, out=None, *, length=None, group_size=128, check=False)",
    "tegel.ops.grouped_matmul": "(a, b, sizes, out=None, *, check=False)",
    "tegel.ops.linear": (
        "(x, weight, out=None, *, bias=None, activation='none', residual=None, precision='full', check=False)"
    ),
    "tegel.ops.linear_cross_entropy": "(x, weight, labels, *, ignore_index=-100, reduction='mean', check=False)",
    "tegel.ops.quantize_weight": "(weight, *, bits=4, group_size=128, check=False)",
    "tegel.ops.quantized_linear": "(x, packed, scales, out=None, *, group_size=128, check=False)",
    "tegel.ops.self_attention": "(qkv, *, causal=False, scale=None, check=False)",
}

# With the classes that each derives from.
CLASSES = {
    "tegel.Function": [],
    "tegel.Module": [],
    "tegel.Kernel": ["tegel.Function"],
    "tegel.Grid": [],
    "tegel.Tuned": [],
    "tegel.Error": ["builtins.Exception"],
    "tegel.ArgumentError": ["tegel.Error", "builtins.ValueError"],
    "tegel.ArgumentTypeError": ["tegel.Error", "builtins.TypeError"],
    "tegel.BuildError": ["tegel.Error"],
    "tegel.CheckError": ["tegel.Error"],
    "tegel.DeviceError": ["tegel.Error"],
    "tegel.KernelError": ["tegel.Error"],
    "tegel.LimitError": ["tegel.Error"],
    "tegel.OutOfMemoryError": ["tegel.Error", "builtins.MemoryError"],
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_keeps_its_parameters(name):
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    assert str(inspect.Signature([one.replace(annotation=one.empty) for one in parameters])) == FUNCTIONS[name]


@pytest.mark.parametrize("name", CLASSES)
def test_class_keeps_its_bases(name):
    assert set(pkgutil.resolve_name(name).__mro__) >= set(map(pkgutil.resolve_name, CLASSES[name]))


def test_module_yields_named_functions(kernels):
    assert isinstance(kernels, tegel.Module)
    function = next(iter(kernels))
    assert isinstance(function, tegel.Function)
    assert getattr(kernels, function.name) is function


def test_version_is_text():
    assert tegel.__version__.split(".")[0].isdigit()
