#pragma once

#include "pin.hpp"

namespace pin {

namespace kit = ops::kit;

static_assert(kit::Floating<f16> && kit::Half<bf16> && kit::Fp8<e4m3> && same<kit::Computed<f16>, float>);
static_assert(kit::dtype_of<float> == kit::Dtype::f32 && kit::bytes_of(kit::Dtype::i16) == 2);
static_assert(kit::is_floating(kit::Dtype::e5m2) && kit::computed_dtype(kit::Dtype::bf16) == kit::Dtype::f32);
static_assert(kit::run_length(2, 4) == 4 && !kit::is_checked && !kit::builds_mma_async);
static_assert(kit::has_load_matrices && sizeof(kit::HeldRun<f16, 8>) == 16);

constexpr kit::KernelTemplate pinned_kernel{.name = "Pinned", .types = 1, .constants = 1};

template <class T, int Count>
struct Pinned {
  static constexpr kit::KernelId id = pinned_kernel(kit::dtype_of<T>, Count);
  static constexpr LaunchOptions options{};
  kit::NoState state;

  TEGEL_FN void operator()(Block<128> blk, kit::Untyped<2> given, kit::Batches<2> batches, kit::Real number,
                           SharedTile<float, 64, 8> staged) const {
    const auto matrix = given.as<Matrix<T>>(batches.offsets(batches.count() - 1)[0]);
    const kit::Array<T, Count> run = kit::load_run<T, Count>(kit::address_of(matrix, {0, 0}, {1, 0}));
    is<unsigned>(kit::banded_tile(0, 1, 1, 8)[0]);
    is<unsigned>(kit::thread_number(blk));
    std::uint32_t words[1][4] = {};
    Fragment<float, 16, 8, 32> sums{};
    kit::load_matrices<false>(words[0], staged.data(), kit::thread_of(blk).lane());
    kit::multiply_words<f16>(sums, words, {{0, 0}}, 0);
    kit::prefetch(matrix.data(), 64);
    kit::StreamingStores().copy(nullptr, nullptr, kit::StreamingStores::least_bytes);
    kit::store_run(matrix.data(), run);
    kit::copy_run_async<Count>(staged.data(), matrix.data());
    is<float>(kit::element_as<float>(run[0]), kit::quick_max(number.as<float>(), kit::exp_of_nonpositive(0)));
    kit::exps_of_nonpositive<1>(
        1, [](int) { return 0.0F; }, [](int, float) {});
    kit::stage_columns<0>(blk, WarpgroupFragment<float, 8>{}, staged);
  }
};

template <class Pipeline>
void start(Block<256> blk, const Pipeline& pipeline) {
  kit::start_pipeline(blk, 128, pipeline, 2);
}

inline void edges(Solo me, TmaSource<SharedTile<f16, 64, 64>> map, SharedTile<f16, 64, 64> to, Mbarrier& full) {
  const kit::EdgeLoad<SharedTile<f16, 64, 64>, true, 2> load(5);
  const decltype(load)::Edge edge = map;
  load.start(me, map, edge, {0, 0}, to, full);
  unsigned number = load.bytes();
  const kit::Divisor three(3);
  is<unsigned>(three.quotient(number), three.take(number), three.value);
}

inline void planned(Thread t) {
  for (const TilePlace at : kit::PlannedTiles(1, 2, 3, 1).of(t)) is<int>(at.row);
}

inline void members(kit::AnyOperand operand, kit::Batches<2> batches) {
  using Dtype = kit::Dtype;
  is<Dtype>(Dtype::boolean, Dtype::i8, Dtype::i32, Dtype::i64, Dtype::u8, Dtype::u16, Dtype::u32, Dtype::u64,
            Dtype::f16, Dtype::f64, Dtype::e4m3, Dtype::other);
  const kit::Machine machine{.compute_units = 132,
                             .shared_bytes = 1024,
                             .cluster_blocks = 8,
                             .is_cpu = false,
                             .has_mma_async = true,
                             .compiles_on_demand = true};
  is<kit::Machine>(kit::Plan(machine).machine);
  const kit::Untyped<2> untyped = operand.last_axes<2>();
  is<void*>(operand.data, untyped.data);
  is<Coord<2>>(untyped.shape, untyped.strides);
  is<kit::TmaOperand>(kit::TmaOperand{.tensor = operand, .windows = {}, .rows = 8});
  batches.add(4, {8, 8});
  batches.take_innermost();
}

inline void an_op(Queue& q, Matrix<float> matrix) {
  const auto planner = [&](kit::Plan& plan) {
    const kit::AnyOperand out = kit::output_operand(matrix);
    const kit::AnyOperand in(out, plan.scratch(out.size(), out.element_bytes), out.dtype);
    plan.check_input("op", "in", in);
    plan.check_output("op", "out", out);
    kit::demand_apart("op", out, "in", in.viewed(in.shape(), in.strides()));
    kit::demand_apart_or_in_place("op", out, in);
    if (!kit::tma_can_store(out)) kit::refuse("op: ", kit::axis_position("op", -1, out.rank()));
    plan.launch(pinned_kernel(in.dtype, 4), kit::persistent_grid(plan.machine, kit::power_of_two_for(3, 1, 8)),
                out.last_axes<2>(), kit::axes_in_memory_order(in, out, 1), kit::Real(0.5));
    is<kit::TmaOperand>(kit::edge_of(in, 64));
    is<bool>(kit::tma_can_walk(in, {}));
    is<Index>(kit::capped_product(2, 3));
    is<std::string>(to_string(plan));
  };
  const kit::Machine machine = kit::machine_of<true>(q);
  kit::run_plan<kit::Kernels<kit::KernelsIf<true, Pinned<float, 4>>>>(q, "op", machine, planner, kit::NoState{});
}

}  // namespace pin
