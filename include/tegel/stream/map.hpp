#pragma once

#include "tegel/stream/core/outputs.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

template <class In, class Out, bool Packed>
struct MapOnGpu {
  static constexpr int threads = 128;
  static constexpr int width = narrowest({In::width, Out::width, In::width + Out::width == 32 ? 8 : 16});
  using ThreadShare = Share<2, width, Packed>;
  In in;
  Out out;
  Index size;
  /// How many positions before 0 the first thread starts, so that the first output's runs are aligned.
  Index lead;

  TEGEL_FN void operator()(Thread t) const {
    const Index first = t.block.x * (threads * ThreadShare::count) + t.local.x * width - lead;
    ThreadShare(first, threads * width, 0, size).visit([&](const ThreadShare& share) {
      [[maybe_unused]] const auto values = in.load(share);
      out.for_each_output(
          [&](const auto& leaf, auto pick) { leaf.store(share, [&](int k) { return pick(values[k]); }); });
    });
  }
};

template <class In, class Out>
struct MapOnCpu {
  using V = typename In::value_type;
  In in;
  Out out;
  Index size;

  void operator()(Block<1> blk) const {
    for_chunks(blk.index.x * task, min(size, (blk.index.x + 1) * task), [&](Index first, int count) {
      ChunkBuffer<V> chunk_buffer;
      V* place = chunk_buffer.data();
      if constexpr (std::is_same_v<Out, Outputs<Leaf<V>>>) {
        const Leaf<V>& leaf = slot<0>(out.leaves);
        if (leaf.is_packed()) place = leaf.data + leaf.origin + first;
      }
      [[maybe_unused]] const V* const values = in.fetch(first, count, place);
      if (values == place && place != chunk_buffer.data()) return;
      out.for_each_output(
          [&](const auto& leaf, auto pick) { leaf.put(first, count, [&](int k) { return pick(values[k]); }); });
    });
  }
};

/// out = in, for a stream and a list of outputs. `op` names the caller in errors.
template <class Out, class In>
TEGEL_LAUNCHES void assign(Queue& q, const char* op, Out out, In in) {
  const Operands inputs(q, op, "input", in);
  const Operands written(q, op, "output", out);
  inputs.demand_fit(out.shape);
  written.demand_writable(inputs, true);
  out.route.axes = (Out::count > 0 ? written : inputs).memory_order(out.shape);
  inputs.follow(out.route);
  written.follow(out.route);
  const Index size = out.route.size();
  if (size == 0) return;
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      const auto on_gpu = [&]<class From, class To>(auto packed, const From& from, const To& to) {
        using Kernel = MapOnGpu<From, To, decltype(packed)::value>;
        Index lead = 0;
        if constexpr (Out::count > 0) {
          const auto& leaf = slot<0>(out.leaves);
          lead = reinterpret_cast<std::uintptr_t>(leaf.data + leaf.origin) / sizeof *leaf.data % Kernel::width;
        }
        launch_blocks(q, ceil_div(size + lead, Kernel::threads * Kernel::ThreadShare::count),
                      Kernel{from, to, size, lead});
      };
      by_packing(on_gpu, in, out.written());
    } else {
      launch_tasks(q, ceil_div(size, task), MapOnCpu<In, Out>{in, out, size});
    }
  });
}

}  // namespace detail::streams

namespace streams {

/// out = f(in...), element by element, converted to out's type. The inputs are tensors or streams, and broadcast to
/// out's shape. `out` is a tensor, `outputs(...)`, `subdomain(...)` or `domain(...)`; it may be an input itself, but
/// must not overlap one otherwise. f is called once for each element, in any order.
template <class Out, class F, class... In>
TEGEL_LAUNCHES void map(Queue& q, const Out& out, const F& f, const In&... in) {
  static_assert(!detail::streams::has_lane_mask<decltype(detail::streams::outputs_of(out))>,
                "map writes whole elements; for some lanes use scatter, or write them in the function");
  detail::streams::assign(q, "map", detail::streams::outputs_of(out), mapped(f, in...));
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
