#pragma once

#include "tegel/arch/hopper.hpp"
#include "tegel/base/array.hpp"
#include "tegel/kernel/fragment/lines.hpp"

// How elements change threads, through shared memory of the library's own.
namespace TEGEL_NAMESPACE::detail {

struct alignas(16) Bytes16 {
  unsigned char bytes[16];
};

/// Room for `Bytes` bytes that the block shares. It holds nothing from one collective to the next.
template <Index Bytes>
TEGEL_FN void* block_room() {
  return arch::warp_slots<Array<Bytes16, ceil_div(Bytes, warp_size * 16)>>();
}

inline constexpr int exchange_bytes = 8192;

/// The threads that hold a fragment: the block, or one of its warpgroups, which then has a share of the room.
template <int Threads>
class Holders {
 public:
  TEGEL_FN Holders() : teams_(may_be_team ? arch::own_block_size() / Threads : 1), number_(arch::own_thread()) {}

  TEGEL_FN Thread thread() const {
    return Thread(arch::place_of({number_ % Threads, 0, 0}, {}, {Threads, 1, 1}, {}, nullptr));
  }

  TEGEL_FN int bytes() const { return exchange_bytes / teams_ & -16; }
  TEGEL_FN void* room() const { return static_cast<char*>(block_room<exchange_bytes>()) + number_ / Threads * bytes(); }

  TEGEL_FN void meet() const {
    if constexpr (may_be_team) {
      if (teams_ > 1) return arch::group_barrier(1 + number_ / Threads, Threads);
    }
    arch::rendezvous();
  }

 private:
  static constexpr bool may_be_team = Threads == 128 && arch::is_like_cuda;
  int teams_;
  int number_;
};

/// Calls f(element, number) for what a thread holds, with elements numbered in row-major order.
template <class X, class F>
TEGEL_FN void visit_numbered(const Thread& t, X& held_values, F f) {
  using Plain = std::remove_const_t<X>;
  if constexpr (is_fragment<Plain>) {
    visit_share<Plain>(
        t, [&](int i, int j, int row, int col) { f(held_values.held[i][j], row * int{Plain::cols} + col); });
  } else {
    const auto lines = Plain::lines_of(t);
    TEGEL_UNROLL
    for (int i = 0; i < Plain::count; ++i) {
      if (lines.holds(i)) f(held_values.held[i], lines[i]);
    }
  }
}

/// The same values as a To, which differs at most in its spread. All threads that hold them call it together.
template <class To, class From>
TEGEL_FN decltype(auto) respread(const From& from) {
  using T = typename From::value_type;
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (std::is_constructible_v<To, const From&> && is_fragment<To>) {
    return To(from);
  } else if constexpr (!arch::real_threads) {
    To to;
    __builtin_memcpy(static_cast<void*>(to.held), from.held, sizeof to.held);
    return to;
  } else {
    static_assert(sizeof(T) <= 512 && alignof(T) <= 16, "only elements of up to 512 bytes can change their spread");
    TEGEL_TELL_CHECKER(note_instructions("spread", "st.shared, two barriers, ld.shared",
                                         "operands lie in different threads, as after transposed; where you can, load "
                                         "or compute each in the form that it is used in"));
    constexpr int size = From::extent(0) * (From::rank == 2 ? From::extent(1) : 1);
    const Holders<From::threads> holders;
    const Thread t = holders.thread();
    T* const room = static_cast<T*>(holders.room());
    const auto count = static_cast<unsigned>(holders.bytes() / sizeof(T));
    bool gives = true;
    if constexpr (is_line_values<From>) gives = From::lane_of(t) == 0 && From::warp_of(t) == 0;
    To to{};
    TEGEL_NO_UNROLL
    for (unsigned first = 0; first < size; first += count) {
      visit_numbered(t, from, [&](const T& value, unsigned number) {
        if (gives && number - first < count) room[number - first] = value;
      });
      holders.meet();
      visit_numbered(t, to, [&](T& value, unsigned number) {
        if (number - first < count) value = room[number - first];
      });
      holders.meet();
    }
    return to;
  }
}

}  // namespace TEGEL_NAMESPACE::detail
