#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/stream/core/share.hpp"

// How a GPU's thread moves its share of one row of a tensor.
namespace TEGEL_NAMESPACE::detail::streams {

/// The elements of a tensor of T, or for `void` of a counter, which are its offsets.
template <class T>
struct Elements {
  static constexpr bool is_counter = std::is_void_v<T>;
  using value_type = std::conditional_t<is_counter, Index, std::remove_const_t<T>>;
  static constexpr int width = is_counter ? 16 : widest_run<value_type>();
  T* data = nullptr;

 protected:
  TEGEL_FN decltype(auto) at(Index offset) const {
    if constexpr (is_counter) {
      return Index{offset};
    } else {
      return data[offset];
    }
  }

  template <int Count, class Get>
  TEGEL_FN static Array<T, Count> converted(Get get) {
    Array<T, Count> values;
    TEGEL_UNROLL
    for (int k = 0; k < Count; ++k) values[k] = element_as<T>(get(k));
    return values;
  }

  template <class S>
  TEGEL_FN bool moves_runs(const S& share, Index offset) const {
    const auto start = reinterpret_cast<std::uintptr_t>(data) + offset * sizeof(value_type);
    return share.whole_runs && start % (S::width * sizeof(value_type)) == 0;
  }

  /// Calls f(k, element) for those that exist.
  template <class S, class Step, class F>
  TEGEL_FN void visit_row(const S& share, Index offset, Step apart, F f) const {
    if constexpr (!is_counter && S::width == 1) {
      // Or each element's whole address would be computed under its own test.
      T* element = data + offset;
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k, element += share.gap * apart) {
        if (share.has(k)) f(k, *element);
      }
    } else {
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k) {
        if (share.has(k)) f(k, at(offset + share.distance(k) * apart));
      }
    }
  }

  /// These call place(k) once for the first element of each run, in order. It returns the run's aligned address.
  template <class S, class Place>
  TEGEL_FN static void load_runs(const S& share, Place place, Array<value_type, S::count>& values) {
    using Held = HeldRun<value_type, S::width>;
    Held held[S::runs] = {};
    TEGEL_UNROLL
    for (int k = 0; k < S::count; k += S::width) {
      T* const from = place(k);
      if (share.has(k)) held[k / S::width] = bit_cast<Held>(load_run<value_type, S::width>(from));
    }
    TEGEL_UNROLL
    for (int k = 0; k < S::count; ++k)
      values[k] = bit_cast<Array<value_type, S::width>>(held[k / S::width])[k % S::width];
  }

  template <class S, class Place>
  TEGEL_FN static void store_runs(const S& share, Place place, const Array<value_type, S::count>& values) {
    TEGEL_UNROLL
    for (int k = 0; k < S::count; k += S::width) {
      Array<T, S::width> run;
      TEGEL_UNROLL
      for (int i = 0; i < S::width; ++i) run[i] = values[k + i];
      T* const to = place(k);
      if (share.has(k)) store_run(to, run);
    }
  }

  template <class S, class Step>
  TEGEL_FN void load_row(const S& share, Index offset, Step apart, Array<value_type, S::count>& values) const {
    if constexpr (!is_counter && S::width > 1) {
      const auto place = [&](int k) { return data + offset + share.distance(k); };
      if (apart == 1 && moves_runs(share, offset)) return load_runs(share, place, values);
    }
    visit_row(share, offset, apart, [&](int k, const auto& element) { values[k] = element; });
  }

  template <class S, class Step>
  TEGEL_FN void store_row(const S& share, Index offset, Step apart, const Array<value_type, S::count>& values) const {
    if constexpr (S::width > 1) {
      const auto place = [&](int k) { return data + offset + share.distance(k); };
      if (apart == 1 && moves_runs(share, offset)) return store_runs(share, place, values);
    }
    visit_row(share, offset, apart, [&](int k, T& element) { element = values[k]; });
  }
};

/// All that a GPU's kernel needs of a packed tensor. A whole `Leaf` among its arguments delays a launch by 0.3 us.
template <class T>
struct PackedLeaf : Elements<T> {
  using value_type = typename Elements<T>::value_type;
  static constexpr bool is_always_packed = true;

  TEGEL_FN T& operator[](Index position) const { return this->data[position]; }

  template <class S>
  TEGEL_FN Array<value_type, S::count> load(const S& share) const {
    Array<value_type, S::count> values{};
    this->load_row(share, share.first, Const<1>(), values);
    return values;
  }

  template <class S, class Get>
  TEGEL_FN void store(const S& share, Get get) const {
    this->store_row(share, share.first, Const<1>(), this->template converted<S::count>(get));
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
