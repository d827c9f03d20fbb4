#pragma once

#include "tegel/cuda/half.hpp"
#include "tegel/cuda/warp.hpp"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

/// Which elements a lane has is unspecified. Those of an accumulator are the same as on a GPU.
template <class Use, int ProductRows, int ProductCols, int Depth, class Type, class Layout = void>
struct fragment {
  using element_type = std::conditional_t<std::is_same_v<Type, precision::tf32>, float, Type>;
  static constexpr int rows = std::is_same_v<Use, matrix_b> ? Depth : ProductRows;
  static constexpr int cols = std::is_same_v<Use, matrix_a> ? Depth : ProductCols;
  static constexpr int num_elements = rows * cols / 32;
  static constexpr int num_storage_elements = num_elements;

  /// Of the calling lane's element, in row-major order.
  static int place(int element) {
    const int lane = tegel::plain::lane_number();
    if constexpr (!std::is_same_v<Use, accumulator>) return element * 32 + lane;
    const int tile = element / 2, down = rows / 8;
    return (tile % down * 8 + lane / 4) * cols + tile / down * 8 + lane % 4 * 2 + element % 2;
  }

  static std::size_t offset(int element, unsigned pitch, bool is_row_major) {
    const std::size_t row = place(element) / cols, col = place(element) % cols;
    return is_row_major ? row * pitch + col : col * pitch + row;
  }

  /// As the tensor cores take it.
  double value(int element) const {
    if constexpr (std::is_same_v<Type, precision::tf32>) return __uint_as_float(__float_as_uint(x[element]) & ~0x1fffU);
    return x[element];
  }

  element_type x[num_elements];
};

inline float __float_to_tf32(float value) { return __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1fffU); }

template <class Fragment>
void fill_fragment(Fragment& target, typename Fragment::element_type value) {
  for (auto& element : target.x) element = value;
}

template <class Fragment>
void load_matrix_sync(Fragment& target, const typename Fragment::element_type* source, unsigned pitch,
                      layout_t layout) {
  tegel::plain::meet(tegel::plain::Meeting::barrier, ~0U, 0);
  for (int i = 0; i < Fragment::num_elements; ++i)
    target.x[i] = source[Fragment::offset(i, pitch, layout == mem_row_major)];
  tegel::plain::meet(tegel::plain::Meeting::barrier, ~0U, 0);
}

template <class Use, int Rows, int Cols, int Depth, class Type, class Layout, class Element>
void load_matrix_sync(fragment<Use, Rows, Cols, Depth, Type, Layout>& target, const Element* source, unsigned pitch) {
  static_assert(!std::is_same_v<Use, accumulator>, "loading an accumulator needs mem_row_major or mem_col_major");
  load_matrix_sync(target, source, pitch, std::is_same_v<Layout, row_major> ? mem_row_major : mem_col_major);
}

template <class Fragment>
void store_matrix_sync(typename Fragment::element_type* target, const Fragment& source, unsigned pitch,
                       layout_t layout) {
  tegel::plain::meet(tegel::plain::Meeting::barrier, ~0U, 0);
  for (int i = 0; i < Fragment::num_elements; ++i)
    target[Fragment::offset(i, pitch, layout == mem_row_major)] = source.x[i];
  tegel::plain::meet(tegel::plain::Meeting::barrier, ~0U, 0);
}

template <class Result, class Left, class Right, class Addend>
void mma_sync(Result& result, const Left& left, const Right& right, const Addend& addend, bool saturates = false) {
  double a[Left::num_elements], b[Right::num_elements], sums[Result::num_elements];
  int places[Result::num_elements];
  for (int i = 0; i < Left::num_elements; ++i) a[i] = left.value(i);
  for (int i = 0; i < Right::num_elements; ++i) b[i] = right.value(i);
  for (int i = 0; i < Result::num_elements; ++i) sums[i] = addend.value(i), places[i] = Result::place(i);
  tegel::plain::multiply_in_warp(Result::rows, Result::cols, Left::cols, a, b, sums, places);
  for (int i = 0; i < Result::num_elements; ++i) {
    if constexpr (std::is_same_v<typename Result::element_type, int>) {
      result.x[i] =
          saturates ? tegel::plain::to_integer<int>(sums[i]) : static_cast<int>(static_cast<long long>(sums[i]));
    } else {
      result.x[i] = sums[i];
    }
  }
}

}  // namespace nvcuda::wmma

using nvcuda::wmma::__float_to_tf32;
