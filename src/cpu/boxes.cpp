#include "boxes.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "tegel/base/gemm_hook.hpp"
#include "tegel/numeric/small_float.hpp"

namespace tegel::cpu {
namespace {

/// To tf32. Unlike the conversion of a thread, TMA's takes a tie to the even neighbour.
float round_as_tma(float x) {
  const auto bits = __builtin_bit_cast(std::uint32_t, x);
  return (bits & 0x3fff) == 0x1000 && !std::isnan(x) ? __builtin_bit_cast(float, bits & ~0x1fffU)
                                                     : detail::arch::round_to_tf32(x);
}

constexpr int max_depth = 32;

/// The values of k of one row or column. address(k) finds each.
template <class T, class Address>
void read_line(float* values, Address address) {
  for (int k = 0; k < max_depth / int{sizeof(T)}; ++k) {
    T value;
    std::memcpy(static_cast<void*>(&value), address(k), sizeof(T));
    if constexpr (std::is_same_v<T, float>)
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & ~0x1fffU);
    values[k] = value;
  }
}

template <class T>
void multiply(const hooks::WarpgroupProduct& product, int thread, float* sums) {
  const bool alone = thread < 0;
  const int rows = alone ? 64 : 2;
  const int cols = alone ? product.cols : product.cols / 4;
  float a[64][max_depth];
  float b[256][max_depth];
  for (int i = 0; i < rows; ++i) {
    const int row = alone ? i : thread / 32 * 16 + thread % 32 / 4 + 8 * i;
    read_line<T>(a[i], [&](int k) -> const void* {
      if (product.a_rows == nullptr) return element_of(product.a, sizeof(T), row, k);
      return static_cast<const T*>(product.a_rows) + i * max_depth / sizeof(T) + k;
    });
  }
  for (int j = 0; j < cols; ++j) {
    const int col = alone ? j : j / 2 * 8 + thread % 4 * 2 + j % 2;
    read_line<T>(b[j], [&](int k) { return element_of(product.b, sizeof(T), col, k); });
  }
  if (!product.accumulates) std::fill_n(sums, rows * cols, 0.0F);
  hooks::multiply_add(rows, cols, max_depth / sizeof(T), {a, hooks::Element::f32, max_depth, 1},
                      {b, hooks::Element::f32, 1, max_depth}, sums, cols);
}

}  // namespace

void copy_to_shared(const hooks::Box& box) {
  for_each_unit(box, [&](unsigned char* shared, const unsigned char* global, std::size_t bytes) {
    float unit[4] = {};
    if (bytes > 0) std::memcpy(unit, global, bytes);
    if (box.map->rounds_to_tf32) std::ranges::transform(unit, unit, round_as_tma);
    std::memcpy(shared, unit, sizeof unit);
  });
}

}  // namespace tegel::cpu

namespace tegel::hooks {

void store_box(const Box& box) {
  cpu::for_each_unit(box, [&](const unsigned char* shared, unsigned char* global, std::size_t bytes) {
    if (bytes > 0 && !box.adds) std::memcpy(global, shared, bytes);
    for (std::size_t i = 0; box.adds && i < bytes; i += sizeof(float)) {
      float term = 0;
      std::memcpy(&term, shared + i, sizeof term);
      std::atomic_ref(*reinterpret_cast<float*>(global + i)).fetch_add(term, std::memory_order_relaxed);
    }
  });
}

void multiply_in_warpgroup(const WarpgroupProduct& product, int thread, float* sums) {
  constexpr void (*by_element[])(const WarpgroupProduct&, int, float*) = {
      cpu::multiply<f16>, cpu::multiply<bf16>, cpu::multiply<e4m3>, cpu::multiply<e5m2>, cpu::multiply<float>};
  by_element[static_cast<int>(product.element)](product, thread, sums);
}

}  // namespace tegel::hooks
