#pragma once

#include "gemm.hpp"

// Compiled once per instruction set, so everything here has internal linkage.
namespace tegel::gemm {
namespace {

template <class T, int Lanes>
struct VectorOf {
  using Type __attribute__((vector_size(Lanes * sizeof(T)))) = T;
};
template <class T, int Lanes>
using Vector = typename VectorOf<T, Lanes>::Type;

template <int Lanes, class T>
[[gnu::always_inline]] inline Vector<T, Lanes> load(const T* from) {
  Vector<T, Lanes> result;
  __builtin_memcpy(&result, from, sizeof result);
  return result;
}

template <class V>
[[gnu::always_inline]] inline void store(float* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <Element E>
using Stored = std::conditional_t<E == Element::f32 || E == Element::tf32, float, std::uint16_t>;

/// Consecutive elements, as floats. No step handles a subnormal float, which is slow and depends on the CPU's mode.
template <Element E, int Lanes>
[[gnu::always_inline]] inline Vector<float, Lanes> read(const Stored<E>* from) {
  using Floats = Vector<float, Lanes>;
  using Ints = Vector<std::int32_t, Lanes>;
  using Bits = Vector<std::uint32_t, Lanes>;
  if constexpr (E == Element::f32) {
    return load<Lanes>(from);
  } else if constexpr (E == Element::tf32) {
    const auto bits = Bits(load<Lanes>(from));
    return Floats(Ints(bits & 0x7fffffff) > 0x7f800000 ? bits : (bits + 0x1000) & 0xffffe000);
  } else if constexpr (E == Element::bf16) {
    return Floats(__builtin_convertvector(load<Lanes>(from), Bits) << 16);
  } else {
    const auto bits = __builtin_convertvector(load<Lanes>(from), Bits);
    const auto size = Ints(bits & 0x7fff);
    const Ints normal = (size << 13) + ((127 - 15) << 23);
    const auto subnormal = Ints(__builtin_convertvector(size, Floats) * 0x1p-24F);
    const Ints finite = size < 0x0400 ? subnormal : normal;
    return Floats(Bits(size < 0x7c00 ? finite : normal | 0x7f800000) | (bits >> 15 << 31));
  }
}

/// Lanes of `a` and `b` in turn, starting at lane `First` of each.
template <int First, class V, int... Lane>
[[gnu::always_inline]] inline V zip(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * int{sizeof...(Lane)})...);
}

/// A perfect shuffle rotates the bits of an element's number by one, so log2(Lanes) of them swap row and column.
template <int Lanes, class V>
[[gnu::always_inline]] inline void transpose(V (&rows)[Lanes]) {
  constexpr std::make_integer_sequence<int, Lanes> lanes;
#pragma GCC unroll 4
  for (int round = 1; round < Lanes; round *= 2) {
    V mixed[Lanes];
#pragma GCC unroll 8
    for (int i = 0; i < Lanes / 2; ++i) {
      mixed[2 * i] = zip<0>(rows[i], rows[i + Lanes / 2], lanes);
      mixed[2 * i + 1] = zip<Lanes / 2>(rows[i], rows[i + Lanes / 2], lanes);
    }
#pragma GCC unroll 16
    for (int i = 0; i < Lanes; ++i) rows[i] = mixed[i];
  }
}

/// A block of floats cut into panels of `Width` columns, each row-major, one after another.
template <int Lanes, Index Width>
struct Packed {
  float* data;
  Index rows;
  Index cols;

  float* at(Index row, Index col) const { return data + (col / Width * rows + row) * Width + col % Width; }

  /// Fills the block from `source`, starting at (row, col), and pads each row with zeros to whole vectors.
  void pack(const Operand& source, Index row, Index col) const {
    switch (source.element) {
      case Element::f32:
        return pack_as<Element::f32>(source, row, col);
      case Element::tf32:
        return pack_as<Element::tf32>(source, row, col);
      case Element::f16:
        return pack_as<Element::f16>(source, row, col);
      case Element::bf16:
        return pack_as<Element::bf16>(source, row, col);
    }
  }

 private:
  template <Element E>
  void pack_as(const Operand& source, Index row, Index col) const {
    const Index down = source.row_stride, across = source.col_stride;
    const auto* from = static_cast<const Stored<E>*>(source.data) + (row * down + col * across);
    const Index whole_cols = cols / Lanes * Lanes;
    Index whole_rows = 0;
    if (across == 1) {
      whole_rows = rows;
      copy_rows<E>(*this, from, down, whole_cols);
    } else if (down == 1) {
      whole_rows = rows / Lanes * Lanes;
      copy_columns<E>(*this, from, across, whole_rows, whole_cols);
    }

    // The edges, and everything if neither stride is 1.
    for (Index i = whole_cols == cols ? whole_rows : 0; i < rows; ++i) {
      for (Index j = i < whole_rows ? whole_cols : 0; j < cols; j += Lanes) {
        Stored<E> gathered[Lanes] = {};
        for (Index l = 0; l < Lanes && j + l < cols; ++l) gathered[l] = from[i * down + (j + l) * across];
        store(at(i, j), read<E, Lanes>(gathered));
      }
    }
  }

  // These two take the block by value, so that its members stay in registers across the stores.
  template <Element E>
  static void copy_rows(Packed to, const Stored<E>* from, Index pitch, Index cols) {
    for (Index i = 0; i < to.rows; ++i) {
      const Stored<E>* row = from + i * pitch;
      // The CPU's own prefetcher does not follow a jump to another page.
      const Stored<E>* later = i + 4 < to.rows ? row + 4 * pitch : row;
      for (Index first = 0; first < cols; first += Width) {
        float* out = to.at(i, first);
        const Index count = cols - first < Width ? cols - first : Width;
        for (Index j = 0; j < count; j += Lanes) {
          __builtin_prefetch(later + first + j);
          store(out + j, read<E, Lanes>(row + first + j));
        }
      }
    }
  }

  template <Element E>
  static void copy_columns(Packed to, const Stored<E>* from, Index pitch, Index rows, Index cols) {
    for (Index j = 0; j < cols; j += Lanes) {
      const Index later = j + Lanes < cols ? Lanes * pitch : 0;
      for (Index i = 0; i < rows; i += Lanes) {
        Vector<float, Lanes> square[Lanes];
        const Stored<E>* column = from + (j * pitch + i);
#pragma GCC unroll 16
        for (int l = 0; l < Lanes; ++l) {
          __builtin_prefetch(column + l * pitch + later, 0, 2);
          square[l] = read<E, Lanes>(column + l * pitch);
        }
        transpose(square);
        float* out = to.at(i, j);
#pragma GCC unroll 16
        for (int l = 0; l < Lanes; ++l) store(out + l * Width, square[l]);
      }
    }
  }
};

}  // namespace
}  // namespace tegel::gemm
