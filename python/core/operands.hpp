#pragma once

// What the exports of the ready operations share. Each takes its inputs, its outputs, its options and `checked`.
#include "kernels.hpp"

// This one has to see the CUDA back end, and so comes second.
#include "tegel/export.hpp"

using tegel::Dims;
using tegel::Index;
using tegel::Queue;
using tegel::ops::kit::AnyOperand;
using tegel::ops::kit::Plan;
using tegel::python::run;
namespace exported = tegel::detail::exported;
namespace ops = tegel::ops;
namespace plans = tegel::ops::detail;

template <bool IsWritten>
struct AnyArray : AnyOperand {
  static constexpr bool is_written = IsWritten;

  static AnyArray from(const exported::Value& value) {
    exported::demand_array(value, IsWritten);
    const tegel::AnyLayout layout(exported::dims_of(value.shape, value.rank),
                                  exported::dims_of(value.strides, value.rank));
    return {{layout, value.data, static_cast<ops::kit::Dtype>(value.dtype)}};
  }
};
using In = AnyArray<false>;
using Out = AnyArray<true>;

using MaybeIn = std::optional<In>;
using MaybeOut = std::optional<Out>;
