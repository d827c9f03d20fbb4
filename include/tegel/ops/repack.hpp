#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/runtime/queue.hpp"
#include "tegel/stream/core/batches.hpp"
#include "tegel/tensor/view.hpp"

// Copies of matrices whose lines are aligned to 16 bytes, as wide loads and TMA need them.
namespace TEGEL_NAMESPACE::detail {

template <class T>
struct OnePlane {
  template <class U>
  TEGEL_FN Array<T, 1> operator()(U value) const {
    return Array<T, 1>{{element_as<T>(value)}};
  }
};

/// A thread fills 16 bytes of each plane. Where the source runs `across` the lines, so do neighbouring pairs of
/// threads, each of which fills a sector.
template <class T, class U, class Spread>
struct RepackLines {
  static constexpr int run = 16 / sizeof(T);
  static constexpr int planes = sizeof(Spread{}(U{})) / sizeof(T);

  Batches<2> batches;
  Tensor<const U, Strided<dyn, dyn>> from;
  T* to;
  Index pitch;
  Index plane_size;
  bool across;

  TEGEL_FN void operator()(Thread t) const {
    const Index line = across ? t.global.x / 2 : t.global.y;
    const Index first = (across ? 2 * t.global.y + t.global.x % 2 : t.global.x) * run;
    if (first >= from.extent(1)) return;
    const Coord<2> start = batches.offsets(t.global.z);
    const U* const source = &from(line, first) + start[0];
    U values[run] = {};
    if (first + run <= from.extent(1) && from.stride(1) == 1) {
      unroll<run>([&](auto i) { values[i] = source[i]; });
    } else {
      unroll<run>([&](auto i) {
        if (first + i < from.extent(1)) values[i] = source[i * from.stride(1)];
      });
    }
    Array<T, run> runs[planes];
    unroll<run>([&](auto i) {
      const Array<T, planes> parts = Spread{}(values[i]);
      unroll<planes>([&](auto plane) { runs[plane][i] = parts[plane]; });
    });
    unroll<planes>(
        [&](auto plane) { store_run(to + plane * plane_size + start[1] + line * pitch + first, runs[plane]); });
  }
};

template <class T>
struct Repacked {
  Buffer<T> scratch;
  AnyTensor<const T> first;
  Index plane_size = 0;
};

/// An operand in scratch memory, by rows or by columns, in as many planes as `spread(element)` gives values. A batch
/// axis that only repeats its matrix is copied once.
template <class T, class U, class Spread>
TEGEL_LAUNCHES Repacked<T> repack(Queue& q, const AnyTensor<const U>& given, bool by_rows, Spread /*spread*/) {
  using Kernel = RepackLines<T, U, Spread>;
  const int along = given.rank() - (by_rows ? 1 : 2);
  const int line = given.rank() - (by_rows ? 2 : 1);
  const Index runs = ceil_div(given.extent(along), Kernel::run);
  Dims shape = given.shape();
  Dims strides = shape;
  // Long lines start on a cache line, so that each row of a tile lies in one.
  Index size = (runs < 64 ? runs : round_up(runs, 8)) * Kernel::run;
  for (int axis = given.rank() - 1; axis >= 0; --axis) {
    if (axis + 2 < given.rank() && given.stride(axis) == 0) shape[axis] = 1;
    strides[axis] = axis == along ? 1 : size;
    if (axis != along) size *= shape[axis];
  }
  Buffer<T> scratch = q.allocate<T>(size * Kernel::planes);

  Batches<2> batches;
  for (int axis = 0; axis + 2 < given.rank(); ++axis) batches.add(shape[axis], {given.stride(axis), strides[axis]});
  const Strided<dyn, dyn> lines({shape[line], shape[along]}, {given.stride(line), given.stride(along)});
  const bool across = lines.stride(0) == 1 && lines.stride(1) != 1;
  const Grid grid = across ? Grid::over(batches.count(), ceil_div(runs, 2), 2 * shape[line])
                           : Grid::over(batches.count(), shape[line], runs);
  launch(q, grid, Kernel{batches, view(given.data(), lines), scratch.data(), strides[line], size, across});
  const AnyTensor<const T> first = view(scratch.data(), shape, strides);
  return Repacked<T>{std::move(scratch), first, size};
}

/// An operand of U as a GPU's kernels for T need it: itself where it is aligned, and otherwise an aligned copy. TMA
/// also needs strides that go `forwards`.
template <class T, class U = T>
class AlignedOperand {
 public:
  TEGEL_LAUNCHES AlignedOperand(Queue& q, const AnyTensor<const U>& given, bool row_major, bool forwards = false) {
    const int inner = given.rank() - (row_major ? 1 : 2);
    if constexpr (std::is_same_v<T, U>) {
      constexpr Index run = 16 / sizeof(T);
      Dims strides = given.strides();
      if (given.extent(inner) == 1 || given.size() == 0) strides[inner] = 1;
      bool aligned = strides[inner] == 1 && reinterpret_cast<std::uintptr_t>(given.data()) % 16 == 0;
      for (int axis = 0; axis < given.rank(); ++axis) {
        const bool goes_back = strides[axis] < (axis + 2 < given.rank() ? 0 : 1);
        aligned &= axis == inner || given.extent(axis) == 1 || (strides[axis] % run == 0 && !(forwards && goes_back));
      }
      if (aligned || given.size() == 0) {
        tensor = view(given.size() == 0 ? nullptr : given.data(), given.shape(), strides);
        return;
      }
    }
    copy_ = repack<T>(q, given, row_major, OnePlane<T>{});
    tensor = copy_.first;
    padded_axis_ = inner - given.rank();
  }

  /// How far axis -2 or -1 may be read: a copy's lines are filled up to 16 bytes with zeros.
  Index reach(int axis) const {
    return round_up(tensor.extent(axis), axis == padded_axis_ ? 16 / Index{sizeof(T)} : 1);
  }

  AnyTensor<const T> tensor;

 private:
  Repacked<T> copy_;
  int padded_axis_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail
