#pragma once

#include "tegel/arch/memory.hpp"
#include "tegel/kernel/shared.hpp"

// The layouts that TMA and wgmma understand: lines of 32, 64 or 128 bytes, one after another, in which the 16-byte
// units trade places. A tile that is wider than a line is a row of such columns.
namespace TEGEL_NAMESPACE {
namespace detail {

TEGEL_FN constexpr int log2_of(Index power) {
  int bits = 0;
  for (; power > 1; power /= 2) ++bits;
  return bits;
}

template <class T, Index Rows, Index Cols>
struct TileLayoutOf {
  static constexpr Index bytes = Cols * Index{sizeof(T)};
  static_assert(Rows > 0 && Rows % 8 == 0 && bytes > 0 && bytes % 32 == 0 && 16 % sizeof(T) == 0,
                "a SharedTile needs a multiple of 8 rows, each of a multiple of 32 bytes");
  static constexpr Index line_bytes = bytes % 128 == 0 ? 128 : (bytes % 64 == 0 ? 64 : 32);
  static constexpr Index line = line_bytes / Index{sizeof(T)};
  using Columns = Layout<Axis<Rows, line>, Layout<Axis<line, 1>, Axis<Cols / line, Rows * line>>>;
  using type = Swizzled<Swizzle<Const<log2_of(line_bytes / 16)>::value, Const<log2_of(16 / sizeof(T))>::value, 3>,
                        std::conditional_t<Cols == line, RowMajor<Rows, Cols>, Columns>>;
};

/// The same swizzle. It marks the tiles of `pipelined`, and views of them, which wgmma may read with no further fence.
template <int Bits, int Base>
struct StageSwizzle : Swizzle<Bits, Base, 3> {};

template <class V>
inline constexpr bool is_staged = false;
template <class T, int Bits, int Base, class L, class Origin, int Align>
inline constexpr bool is_staged<Tensor<T, Swizzled<StageSwizzle<Bits, Base>, L, Origin>, Align>> = true;

/// What the type of a matrix in shared memory says of its lines.
template <class V>
struct TileLines {
  using L = typename V::layout_type;
  using Plain = decltype(without_swizzle(std::declval<L>()));
  static_assert(V::rank == 2 && Plain::is_static, "TMA and mma_async need a matrix with a static layout");
  static constexpr int element_bytes = sizeof(typename V::value_type);

  /// Whether lines run down the columns; how many lines lie side by side; and the elements along them.
  static constexpr bool transposed = V::capacity(1) > 1 && Plain{}(0, 1) != 1;
  static constexpr int count = V::capacity(transposed ? 1 : 0);
  static constexpr int length = V::capacity(transposed ? 0 : 1);

  /// The bytes from the matrix's start to a place on a line, before any swizzle.
  TEGEL_FN static constexpr int offset(int line, int along) {
    return element_bytes * static_cast<int>(transposed ? Plain{}(along, line) : Plain{}(line, along));
  }

  /// The bytes of a swizzled line; 0 with no swizzle, and -1 with one that the hardware lacks.
  static constexpr int swizzle = [] {
    if constexpr (is_swizzled<L>) {
      using S = typename L::swizzle_type;
      return S::bits >= 1 && S::bits <= 3 && S::shift == 3 && S::run * element_bytes == 16 ? 16 << S::bits : -1;
    } else {
      return 0;
    }
  }();

  /// The elements of a line, and the bytes from one column of lines to the next.
  static constexpr int line = swizzle > 0 ? swizzle / element_bytes : length;
  static constexpr int column_bytes = length > line ? offset(0, line) : 0;

  /// What a start must be a multiple of: eight swizzled lines, after which the swizzle repeats.
  static constexpr int group_bytes = swizzle > 0 ? 8 * swizzle : 128;

  static constexpr bool is_regular = [] {
    bool regular = swizzle >= 0 && (length <= line || length % line == 0) && column_bytes >= 0;
    for (int i = 0; i < count; ++i) regular &= offset(i, 0) == i * line * element_bytes;
    for (int i = 0; i < length; ++i) regular &= offset(0, i) == i / line * column_bytes + i % line * element_bytes;
    return regular && column_bytes % group_bytes == 0;
  }();

  /// Where the first line starts, before any swizzle. Refused where the hardware's swizzle, which goes by the address,
  /// would differ from the layout's, or the view starts more than `slack` bytes into a group of eight lines.
  TEGEL_FN static auto* start(const V& t, const char* call, int slack = 0) {
    using Byte = std::conditional_t<std::is_const_v<typename V::element_type>, const unsigned char, unsigned char>;
    constexpr int group = group_bytes;
    int origin = 0;
    if constexpr (is_swizzled<L>) origin = static_cast<int>(t.layout().origin.value) * element_bytes;
    arch::demand(arch::is_shared(t.data()), call, " needs a tile in shared memory");
    arch::demand(reinterpret_cast<std::uintptr_t>(t.data()) % group == 0, call, " needs a tile that is aligned to ",
                 group, " bytes");
    arch::demand(origin % 16 == 0 && origin % group <= slack, call,
                 " needs a view that starts at a multiple of 8 lines of its tile, and of 16 bytes");
    return reinterpret_cast<Byte*>(t.data()) + origin;
  }
};

}  // namespace detail

/// The element of a `SharedTile` that holds tf32. A `TmaSource` of such tiles takes floats, and rounds them as it
/// loads.
struct TensorFloat {
  float value;
};

/// A matrix in shared memory with the swizzle that TMA writes and `mma_async` reads, free of bank conflicts.
template <class T, Index Rows, Index Cols>
using SharedTile = SharedTensor<T, typename detail::TileLayoutOf<T, Rows, Cols>::type>;

}  // namespace TEGEL_NAMESPACE
