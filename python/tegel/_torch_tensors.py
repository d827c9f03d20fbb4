"""PyTorch's tensors as arguments. This module is imported only once a call is given one."""

from typing import Any

import torch
from torch.autograd import forward_ad

from ._errors import ArgumentError, ArgumentTypeError
from ._family import Autograd, Family

_C: Any = torch._C
_OPERATOR = "or make the function an operator with tegel.torch.custom_op"
# Tensor.__dlpack__ takes microseconds, to order streams that are the same here.
_to_dlpack = _C._to_dlpack
_current_stream = getattr(_C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream)


def _why_no_memory(tensor: torch.Tensor) -> str | None:
    """For the kinds of tensor that stand for others."""
    from torch._subclasses.fake_tensor import is_fake

    kind: Any = type(tensor)
    if is_fake(tensor):
        return f"it is a fake tensor, with which PyTorch traces; call outside the trace, {_OPERATOR}"
    if _C._functorch.is_functorch_wrapped_tensor(tensor) or _C._functorch.is_functionaltensor(tensor):
        return f"a transform such as vmap, grad, jvp or functionalize wraps it; call outside the transform, {_OPERATOR}"
    if _C._dispatch_keys(tensor).has(_C.DispatchKey.Python) and (
        hasattr(kind, "__tensor_flatten__") or tensor.untyped_storage().nbytes() > 0
    ):
        remedy = "its .to_local() or .full_tensor()" if hasattr(kind, "to_local") else "the plain tensor inside"
        return f"it is a {kind.__name__}, a subclass that wraps other tensors; pass {remedy}"
    return "it is a tensor of zeros that PyTorch does not store; pass its .clone()" if tensor._is_zerotensor() else None


def _has_memory(tensor: torch.Tensor) -> bool:
    # The address of a view of nothing is its offset, and so need not be null.
    return tensor.data_ptr() != tensor.storage_offset() * tensor.element_size() or tensor.numel() == 0


def _capsule(tensor: torch.Tensor) -> object:
    try:
        return _to_dlpack(tensor)
    except (BufferError, RuntimeError):
        if not str(tensor.dtype).startswith("torch.float8"):
            raise
        # Older versions export no fp8.
        return _to_dlpack(tensor.detach().view(torch.uint8)), str(tensor.dtype).removeprefix("torch."), False


def _export(tensor: torch.Tensor, _: int) -> object:
    if tensor.is_neg():
        raise ArgumentError("it is a lazily negated view, whose sign DLPack would drop; pass its .resolve_neg()")
    if tensor.is_meta:
        raise ArgumentTypeError("it lies on the meta device, and so has a shape but no memory")
    try:
        exported = _capsule(tensor)
        if _has_memory(tensor):
            return exported
        cause = _why_no_memory(tensor) or "its storage was freed"
    except (BufferError, RuntimeError):
        if (found := _why_no_memory(tensor)) is None:
            raise
        cause = found
    raise ArgumentError(f"it has no memory: {cause}")


def _stream(tensor: torch.Tensor) -> int | None:
    return _current_stream(tensor.get_device()) if tensor.is_cuda else None


def _allocate(size: int, gpu: int) -> tuple[int, object] | None:
    storages: Any = torch.UntypedStorage
    try:
        storage = storages(size, device=torch.device("cuda", gpu))
    except torch.cuda.OutOfMemoryError:
        return None
    return storage.data_ptr(), storage


def has_tangent(tensor: torch.Tensor) -> bool:
    """False where forward-mode differentiation is off, as inside an autograd.Function."""
    if forward_ad._current_level < 0 or not _C._is_fwd_grad_enabled():
        return False
    unpack: Any = forward_ad.unpack_dual
    return unpack(tensor).tangent is not None


def _demand(tensor: torch.Tensor, is_written: bool) -> None:
    """Refuses what PyTorch's `out=` refuses."""
    if is_written and tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise ArgumentError("it is an inference tensor, which can be written only in inference mode; pass its .clone()")
    # Inside an operator, autograd has already seen the call.
    if _C._dispatch_tls_is_dispatch_key_excluded(_C.DispatchKey.AutogradFunctionality):
        return
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ArgumentError(
            f"it requires grad, but a direct call has no gradient; call under torch.no_grad(), detach it, {_OPERATOR}"
        )
    if has_tangent(tensor):
        raise ArgumentError(
            "it has a forward-mode tangent, but a direct call has no derivative; "
            "detach it, or call inside a torch.autograd.Function that has a jvp"
        )


def _increment_each(tensors: list[torch.Tensor]) -> None:
    """Before 2.5, PyTorch takes one at a time, and no inference tensor."""
    for tensor in tensors:
        if not tensor.is_inference():
            _C._increment_version(tensor)


FAMILY = Family(
    _export,
    _stream,
    precedence=2,
    exchange=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    is_lazy=torch.Tensor.is_neg,
    offset=torch.Tensor.storage_offset,
    autograd=Autograd(
        torch.is_grad_enabled,
        torch.is_inference_mode_enabled,
        forward_ad,
        torch.Tensor.is_inference,
        _demand,
        _C._increment_version if torch.__version__ >= "2.5" else _increment_each,
    ),
    allocate=_allocate,
)
