#pragma once

#include "tegel/ops/sliding/halo_kernels.hpp"
#include "tegel/ops/sliding/product_plan.hpp"

// The tiles of a convolution with few channels in a group. Each Coord<3> is (channel, row, column).
namespace TEGEL_NAMESPACE::ops::detail {

inline bool has_channels_last(const Untyped<3>& t) {
  return t.shape[0] > 1 && (t.shape[2] == 1 || abs(t.strides[0]) < abs(t.strides[2]));
}

/// Whether a tensor's fastest axis lies in aligned runs of so many elements. `side` is 0 for the input of `work`, and 1
/// for its output.
inline bool lies_in_runs(const Sliding& work, int side, Index run, Index element_bytes) {
  const Untyped<3>& t = side == 0 ? work.in : work.out;
  const int fastest = has_channels_last(t) ? 0 : 2;
  Index bits = reinterpret_cast<std::intptr_t>(t.data) / element_bytes | t.shape[fastest];
  for (int axis = 0; axis < 3; ++axis) bits |= axis == fastest || t.shape[axis] == 1 ? 0 : t.strides[axis];
  for (Batches<2> images = work.images; images.count() > 1;) bits |= images.take_innermost().second[side];
  return t.strides[fastest] == 1 && bits % run == 0;
}

/// A patch with its size in shared memory, and its strides there.
struct PlacedPatch {
  Patch patch;
  Index cells;
  Patch::Place strides;

  /// With a `run` above 1, the box's fastest axis has multiples of it. That axis gets a pitch of an odd multiple of
  /// `unit`, and so neighbours along the next fall into different banks.
  PlacedPatch(const Untyped<3>& t, const Coord<3>& box, const Coord<3>& steps, const Coord<3>& before, int run,
              int unit) {
    const bool last = has_channels_last(t);
    const auto ordered = [&](const Coord<3>& given) {
      Patch::Place place;
      for (int i = 0; i < 3; ++i) place[i] = static_cast<int>(given[last ? (i + 1) % 3 : i]);
      return place;
    };
    const Patch::Place size = ordered(box);
    const int pitch = (ceil_div(size[2], unit) | 1) * unit;
    const int slab = last ? pitch * size[1] : (pitch / unit * size[1] | 1) * unit;
    patch = {t.data,
             ordered(t.shape),
             ordered(t.strides),
             ordered(steps),
             ordered(before),
             size[0],
             Divisor(size[1]),
             Divisor(size[2] / run),
             static_cast<unsigned>(ceil_div(size[0], Patch::batch) * size[1] * (size[2] / run)),
             run > 1,
             last,
             {slab, pitch}};
    cells = Index{slab} * size[0];
    strides = last ? Patch::Place{{1, slab, pitch}} : Patch::Place{{slab, pitch, 1}};
  }
};

/// The inputs along one axis under so many outputs.
inline Index halo_length(const Slide& slide, Index outputs) {
  return slide.source(outputs - 1, slide.size - 1) + slide.before + 1;
}

/// Whether an int counts the offsets of an image and of the tiles around it, and a window fits a tile.
inline bool suits_halos(const Sliding& work) {
  const auto span = [](const Untyped<3>& t) {
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis)
      sum += static_cast<double>(t.shape[axis] + (axis == 0 ? 512 : 1024)) *
             static_cast<double>(max(abs(t.strides[axis]), 1));
    return sum;
  };
  const auto is_small = [](const Slide& slide, Index outputs, Index inputs) {
    return slide.stride <= 4 && halo_length(slide, 1) <= 64 && slide.before <= 64 &&
           outputs * slide.stride <= inputs + 128;
  };
  return max(span(work.in), span(work.out)) < 0x1p31 && is_small(work.rows, work.out.shape[1], work.in.shape[1]) &&
         is_small(work.cols, work.out.shape[2], work.in.shape[2]);
}

/// The halo of each `tile` of outputs, with so many input `channels`, which move on by `step` from tile to tile. With
/// `may_deal`, its even and odd columns may lie apart in shared memory.
struct PlacedHalo {
  Halo halo;
  Index cells;
  Grid grid;

  PlacedHalo(const Sliding& work, int element_bytes, const Coord<3>& tile, Index channels, Index step,
             bool may_deal = false) {
    const bool last = has_channels_last(work.in);
    Coord<3> box{channels, halo_length(work.rows, tile[1]), halo_length(work.cols, tile[2])};
    const Coord<3> steps{step, tile[1] * work.rows.stride, tile[2] * work.cols.stride};
    Coord<3> before{0, work.rows.before, work.cols.before};
    const Index across = ceil_div(work.out.shape[2], tile[2]);
    int run = run_length(element_bytes, 1);
    if (!lies_in_runs(work, 0, run, element_bytes) || (last ? channels | step : (across > 1 ? steps[2] : 0)) % run != 0)
      run = 1;
    const Index lead = last ? 0 : -before[2] & (run - 1);
    before[2] += lead;
    if (!last) box[2] = round_up(box[2] + lead, run);
    PlacedPatch in(work.in, box, steps, before, run, run > 1 ? run : (last && channels % 2 == 0 ? 2 : 1));
    if (last && run > 1) {
      // Neighbouring windows then start in different banks, and a tile's next row of them goes on where the last ended.
      if (may_deal && work.cols.stride == 2) in.patch.odd = static_cast<int>(ceil_div(box[2], 2)) * in.strides[2];
      const Index gap = (in.patch.odd > 0 ? tile[2] : steps[2]) * in.strides[2];
      const auto misses = [&](Index pitch) { return (pitch * work.rows.stride - gap) % (8 * run) != 0; };
      int more = 0;
      while (more < 8 * run && misses(in.strides[1] + more)) more += run;
      in.patch.pitches[0] += more % (8 * run);
      in.strides[1] = in.patch.pitches[0];
      in.cells = in.strides[1] * box[1];
    }
    halo = {in.patch,
            {{static_cast<int>(tile[0]), static_cast<int>(tile[1]), static_cast<int>(tile[2])}},
            Divisor(across),
            in.strides,
            static_cast<int>(lead)};
    cells = in.cells;
    grid = Grid{.blocks = {ceil_div(work.out.shape[0], tile[0]), ceil_div(work.out.shape[1], tile[1]) * across,
                           work.images.count()}};
  }
};

/// The least multiple of `unit` that cuts `extent` into as few parts as `size` does.
inline Index evened(Index extent, Index size, Index unit) {
  return round_up(ceil_div(extent, ceil_div(extent, size)), unit);
}

/// Returns false unless each channel has a filter of its own, whose windows overlap enough along some axis.
inline bool add_depthwise(Plan& plan, const Sliding& work, Dtype in, Dtype out, Dtype filter) {
  const bool last = has_channels_last(work.in);
  const int axis = last ? 2 : 1;
  const Slide& slide = last ? work.cols : work.rows;
  const Coord<3> shape = work.out.shape;
  if (work.inputs != 1 || work.outputs != 1 || slide.stride > 2 || slide.dilation > 1 || shape[axis] < 4 ||
      !suits_halos(work))
    return false;
  const bool fits = plan.machine.compiles_on_demand;
  const int bytes = bytes_of(in);
  const int run = fits && round_up(shape[axis], 8) < round_up(shape[axis], 7) ? 8 : 7;
  const int width =
      fits && last && bytes == 2 && has_channels_last(work.out) && lies_in_runs(work, 1, 2, bytes_of(out)) ? 2 : 1;
  const Index taps = Index{work.rows.size} * work.cols.size;
  const Coord<3> units{last ? min(16 / bytes, round_up(shape[0], width)) : 1, last ? 1 : run,
                       last ? run : (shape[2] > 64 ? 8 : 1)};
  const auto room = [&](const Coord<3>& tile) {
    return PlacedHalo(work, bytes, tile, tile[0], tile[0]).cells * bytes +
           tile[0] * taps * bytes_of(computed_dtype(in));
  };
  const auto grown = [&](Coord<3> tile, int along, Index size) {
    tile[along] = evened(shape[along], round_up(size, units[along]), units[along]);
    return tile;
  };
  // A tile starts with a warp's width along the fastest axis. It grows in the plane, which shrinks the halo's share,
  // and then in channels.
  Coord<3> tile = last ? grown({1, 1, run}, 0, taps > 9 ? 16 : 32) : grown({1, run, 1}, 2, 64);
  if (room(tile) > plan.machine.shared_bytes / 2) return false;
  const Index wanted = 4 * Index{plan.machine.compute_units};
  for (bool grows = true; grows;) {
    grows = false;
    for (const int along : {tile[1] <= tile[2] ? 1 : 2, tile[1] <= tile[2] ? 2 : 1, 0}) {
      const Coord<3> larger = grown(tile, along, 2 * tile[along]);
      const Index items = tile[0] * tile[1] * tile[2] / run / width;
      const Index blocks = ceil_div(shape[0], larger[0]) * ceil_div(shape[1], larger[1]) *
                           ceil_div(shape[2], larger[2]) * work.images.count();
      grows = larger[along] > tile[along] && larger[along] <= 256 && room(larger) <= 24576 &&
              (blocks >= wanted || items < Patch::threads);
      if (!grows) continue;
      tile = larger;
      break;
    }
  }
  const PlacedHalo placed(work, bytes, tile, tile[0], tile[0]);
  const ChannelItems items{Divisor(last ? tile[0] / width : tile[2]), Divisor(last ? tile[1] : tile[1] / run),
                           static_cast<unsigned>(tile[0] * tile[1] * tile[2] / run / width), Divisor(work.cols.size),
                           Divisor(taps)};
  plan.launch(slide_channels(in, out, filter, slide.stride, run, fits && slide.size <= 8 ? slide.size : 4, width),
              placed.grid, work, placed.halo, items, Coord<1>(placed.cells), Coord<1>(tile[0] * taps));
  return true;
}

/// The rows and columns of a tile for MultiplyGroups with which a plane costs least: in products, halos, and for
/// channels first, rows that are no whole runs.
inline Coord<2> cheapest_pixels(const Sliding& work) {
  const Index rows = work.out.shape[1], cols = work.out.shape[2];
  Coord<2> best;
  Index least = INT64_MAX;
  for (Index width = 1; width <= min(cols, GroupProducts::pixels); ++width) {
    const Index height = evened(rows, GroupProducts::pixels / width, 1);
    const Index each = halo_length(work.rows, height) * halo_length(work.cols, width) * work.inputs +
                       GroupProducts::pixels * (4 * work.inputs + work.outputs);
    const bool is_ragged = !has_channels_last(work.out) && width < cols && width % 16 != 0;
    const Index cost =
        ceil_div(rows, height) * ceil_div(cols, width) * each * (is_ragged ? (width % 8 == 0 ? 5 : 8) : 4);
    if (cost < least) best = {height, width}, least = cost;
  }
  return best;
}

/// For halves. Returns false unless a group has so few channels that a product of its own would idle.
inline bool add_group_products(Plan& plan, const Sliding& work, Dtype dtype, Dtype out) {
  constexpr Index widest = 64;
  const Index groups = work.out.shape[0] / work.outputs;
  const Index depth = work.inputs * work.rows.size * work.cols.size;
  const bool overlaps = work.rows.size > work.rows.stride || work.cols.size > work.cols.stride;
  // A product would read the few channels of a pointwise layer in steps of k that are mostly padding.
  const bool is_thin = depth == work.inputs && has_channels_last(work.in) && min(work.inputs + 1, work.outputs) <= 32;
  // With few outputs, runs of channels are quicker from a halo than by TMA, which brings them again for each tap.
  const bool has_runs = has_channels_last(work.in) && work.inputs % 8 == 0;
  const bool is_narrow = has_runs && work.outputs <= 32;
  if (work.inputs > (groups > 1 || is_thin || is_narrow ? 32 : 16) || depth > (is_narrow ? 1600 : 512) ||
      (groups > 1 ? work.outputs > widest : !overlaps && !is_thin) || work.outputs < 2 || !suits_halos(work))
    return false;
  const bool last = has_channels_last(work.in);
  const Index outputs =
      groups > 1 ? work.outputs : min(work.outputs, evened(work.outputs, is_thin ? 4 * widest : widest, 16));
  const Index slab = last && work.cols.stride == 1 ? 32 : 16;
  const Index together = evened(groups, max(slab / max(work.inputs, outputs), 1), 1);
  const Coord<2> pixels = cheapest_pixels(work);
  const Coord<3> tile{together * outputs, pixels[0], pixels[1]};
  const PlacedHalo placed(work, 2, tile, together * work.inputs, groups > 1 ? together * work.inputs : 0, true);
  int run = run_length(bytes_of(out), 1);
  const int fastest = has_channels_last(work.out) ? 0 : 2;
  if (!lies_in_runs(work, 1, run, bytes_of(out)) || tile[fastest] % run != 0) run = 1;
  PlacedPatch results(work.out, tile, tile, {}, run, 8);
  if (fastest == 2)
    results.patch.pitches[0] = GroupProducts::pixels + 8, results.patch.pitches[1] = static_cast<int>(tile[2]);

  const int cols = plan.machine.compiles_on_demand ? power_of_two_for(outputs, 8, outputs > widest ? 32 : widest) : 32;
  const int rows = plan.machine.compiles_on_demand && pixels[0] * pixels[1] <= 64 ? 64 : GroupProducts::pixels;
  const Index result_cells = fastest == 2 ? tile[0] * results.patch.pitches[0] : Index{rows} * results.patch.pitches[1];
  const Index steps = ceil_div(depth, GroupProducts::step), pitch = round_up(depth, 8);
  const Index blocks = together * ceil_div(outputs, cols) * steps;
  const Index halo_cells = round_up(placed.cells, 8) + 8;
  const Index bytes = (halo_cells + blocks * cols * GroupProducts::pitch) * 2 + result_cells * bytes_of(out) +
                      4 * steps * GroupProducts::step + 2048;
  if (bytes > plan.machine.shared_bytes || work.out.shape[0] * pitch >= 1 << 30) return false;
  // Images share a block's copy of the filter, as far as that leaves the device enough blocks: more of them
  // where the filter is small and the windows are slow to gather.
  Grid grid = placed.grid;
  const Index resident = plan.machine.compute_units * min(plan.machine.shared_bytes / bytes, cols > 32 ? 4 : 6);
  const Index waves = groups > 1 && outputs <= 16 && !has_runs ? 4 : 1;
  const Index each = ceil_div(grid.blocks.z, max(waves * resident / (grid.blocks.x * grid.blocks.y), 1));
  grid.blocks.z = ceil_div(grid.blocks.z, each);
  void* filter = work.filter.data;
  const AnyOperand taps(AnyLayout(work.filter.shape, work.filter.strides), work.filter.data, dtype);
  if (depth != pitch || taps.address() % 16 != 0 || !(last ? in_order(taps, {0, 2, 3, 1}) : taps).is_row_major()) {
    filter = plan.scratch(work.out.shape[0] * pitch, 2);
    const Coord<4> strides = work.filter.strides;
    add_unfolding(plan,
                  taps.viewed(Dims(1, work.out.shape[0], work.rows.size, work.cols.size, work.inputs),
                              Dims(0, strides[0], strides[2], strides[3], strides[1])),
                  {work.rows.size}, {work.cols.size}, {1, 1}, last, filter, pitch);
  }
  const GroupProducts products{filter,
                               static_cast<int>(pitch / 8),
                               static_cast<int>(depth),
                               static_cast<int>(steps),
                               results.patch,
                               static_cast<int>(together),
                               static_cast<int>(outputs),
                               Divisor(tile[2]),
                               Divisor(work.inputs),
                               Divisor(work.rows.size),
                               Divisor(work.cols.size),
                               !last || work.inputs % 2 != 0 ? 1 : (has_runs && placed.halo.in.has_runs ? 8 : 2)};
  plan.launch(multiply_groups(dtype, out, rows, cols), grid, work, placed.halo, products, Coord<1>(halo_cells),
              Coord<1>(blocks * cols * GroupProducts::pitch), Coord<1>(result_cells),
              Coord<1>(steps * GroupProducts::step));
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
