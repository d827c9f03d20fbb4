#pragma once

#include "pin.hpp"

namespace pin {

template <class... Errors>
constexpr bool are_errors = (std::is_convertible_v<Errors*, Error*> && ...);
static_assert(std::is_convertible_v<Error*, std::exception*>);
static_assert(are_errors<ArgumentError, LimitError, OutOfMemoryError, DeviceError, KernelError>);

static_assert(std::is_copy_constructible_v<Queue> && !std::is_convertible_v<std::string, Queue>);
static_assert(same<Buffer<int>, Buffer<int, RowMajor<dyn>>> && std::is_convertible_v<Buffer<int>&, Span<const int>>);
static_assert(std::is_default_constructible_v<Buffer<int>> && std::is_nothrow_move_assignable_v<Buffer<int>>);
static_assert(!std::is_copy_constructible_v<Buffer<int>>);

static_assert(LaunchOptions{}.max_threads == 0 && LaunchOptions{}.min_blocks == 0);
static_assert(LaunchOptions{}.target == Target::any && Target::cpu != Target::gpu);

constexpr Grid full_grid{.blocks = {4, 6, 8}, .threads = {16, 8}, .cluster = 2};
static_assert(full_grid.blocks.x == 4 && full_grid.blocks.y == 6 && full_grid.blocks.z == 8);
static_assert(full_grid.threads.z == 1 && full_grid.cluster.x == 2 && Grid{}.cluster.x == 1);

inline void devices(CUstream_st* stream) {
  is<Queue>(Queue(), Queue("cpu"), Queue::adopt(stream));
  const Queue q;
  is<CUstream_st*>(q.cuda_stream());
  const Device& device = q.device();
  const Device::Limits& limits = device.limits;
  is<DeviceKind>(device.kind, DeviceKind::cpu, DeviceKind::cuda, DeviceKind::opencl);
  is<std::string>(device.id, device.name);
  is<int>(device.sm, device.compute_units, limits.threads, limits.block_size[2], limits.cluster_blocks);
  is<int>(q.max_cluster_blocks());
  is<Index>(device.memory_bytes, device.cache_bytes, limits.blocks, limits.shared_bytes);
  is<bool>(device.blocks_make_progress);
  is<bool>(device.has_doubles);
}

inline void buffers(Queue& q, const std::vector<float>& values, Span<float> target, Index n) {
  is<Buffer<float>>(q.allocate<float>(n), q.upload(values), q.upload({1.0F, 2.0F}));
  using Rows = Buffer<float, RowMajor<dyn, dyn>>;
  is<Rows>(q.allocate<float>(n, n), q.allocate<float>(Coord{n, n}));
  is<Rows>(q.upload(values, n, n), q.upload(values, Coord{n, n}), q.upload({1.0F, 2.0F}, 1, 2));
  is<Buffer<float, ColMajor<2, 3>>>(q.allocate<float>(ColMajor<2, 3>()));
  q.upload(values, target);
  is<std::vector<float>>(q.download(target));
}

TEGEL_FN void per_thread(Thread /*t*/, Span<float> /*out*/, float /*x*/, Shared<float, dyn> /*cells*/,
                         Shared<int, dyn, 2> /*pairs*/, Shared<float, 4> /*fixed*/) {}

struct PerBlock {
  using scope_type = Block<128>;
  TEGEL_FN void operator()(Block<128> /*blk*/, auto /*out*/, auto /*cells*/) const {}
};

inline void launching(Queue& q, const Buffer<float>& out, Index n) {
  is<Grid>(Grid::over(n), Grid::over(n, n), Grid::over(n, n, n), Grid::over(out.shape()));
  is<Grid>(Grid::tiles<64>(n), Grid::tiles<64, 32>({n, n}), Grid::tiles<64>(out.shape(), {32, 8}));
  const Grid grid{.blocks = n, .threads = 128};
  constexpr LaunchOptions options{.max_threads = 128, .min_blocks = 2, .target = Target::any};
  const Shared<float, 64> cells{};
  q.launch<per_thread>(grid, out, 1.0F, n, Coord{n, 2});
  launch<per_thread, options>(q, grid, out, 1.0F, n, Coord{n, 2});
  q.launch<options>(grid, PerBlock{}, out, cells);
  launch<options>(q, grid, PerBlock{}, out, cells);
  q.launch(grid, [=] TEGEL_LAMBDA(Thread) {});

  const Occupancy fit = q.occupancy<per_thread>(grid, out, 1.0F, n, Coord{n, 2});
  is<Occupancy>(q.occupancy<options>(grid, PerBlock{}, out, cells));
  is<int>(fit.blocks_per_unit, fit.registers);
  is<Index>(fit.resident_blocks, fit.shared_bytes, fit.local_bytes);
}

inline void order_and_time(Queue& q) {
  const Event event = q.record();
  event.wait();
  q.wait_for(event);
  q.wait();
  is<double>(q.time([] {}), event.milliseconds_since(event));
  const Graph graph = q.capture([] {});
  graph.replay();
}

inline void choosing(Queue& q, Index n) {
  specialize<Sizes<dyn, 64>>(
      Coord{n, n}, [](Index, Const<64>) {}, [](Index, Index) {});
  const Tuning tuning = tune(
      q, "key", [](auto) {}, Const<16>{}, Const<32>{});
  is<Tuning>(tune(
      q, "key", [](int) {}, std::vector{16, 32}));
  is<int>(tuning.best);
  is<std::vector<double>>(tuning.milliseconds);
}

}  // namespace pin
