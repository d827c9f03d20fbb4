#include "event.hpp"

// The calls that -fsanitize=thread puts into checked code. This file stands in for that sanitizer's own library.
namespace tegel::check {
namespace {

[[gnu::noinline]] void on_access(const volatile void* address, std::size_t bytes, Action action, std::uintptr_t pc) {
  const Event event(pc);
  event.run.access(event.thread, event.access(address, bytes, action));
}

template <Action What>
[[gnu::noinline]] void on_plain_access(const volatile void* address, std::size_t bytes, std::uintptr_t pc) {
  const Event event(pc);
  const Access access = event.access(address, bytes, What);
  if (What == Action::read && bytes == 4 && event.run.join_readers(event.thread, access.address, access.site)) return;
  if (!event.run.access_plainly<What>(event.thread, access)) event.run.access(event.thread, access);
}

template <std::size_t Bytes, Action What>
[[gnu::always_inline]] inline void on_scalar(const volatile void* address, std::uintptr_t pc) {
  if (What == Action::read &&
      Run::current->skip_read<Bytes>(*watched->thread, reinterpret_cast<std::uintptr_t>(address)))
    return;
  on_plain_access<What>(address, Bytes, pc);
}

void on_range(const void* address, std::size_t bytes, Action action, std::uintptr_t pc) {
  if (bytes > 0 && is_news(address, bytes, action, pc)) on_access(address, bytes, action, pc);
}

[[gnu::noinline]] void on_volatile(const volatile void* address, std::size_t bytes, Action action, std::uintptr_t pc) {
  if (before_volatile != nullptr) before_volatile();
  if (!is_news(address, bytes, action, pc)) return;
  const Event event(pc);
  event.run.access_volatile(event.thread, event.access(address, bytes, action));
}

enum class Use { load, store, exchange, update, compare };

/// One atomic operation. change(old, result) says whether it stores, and what.
template <class T, class Change>
T on_atomic(volatile T* address, Use use, int order, int order_if_unchanged, std::uintptr_t pc, Change change) {
  T old{};
  T result{};
  bool stores = false;
  const auto apply = [&] {
    old = __atomic_load_n(address, __ATOMIC_SEQ_CST);
    do stores = change(old, result);
    while (stores && !__atomic_compare_exchange_n(address, &old, result, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  };
  if (!is_news(address, sizeof(T), use == Use::store ? Action::write : Action::read, pc)) return apply(), old;
  const Event event(pc);
  const Action intent = use == Use::load ? Action::atomic_read : Action::atomic_write;
  if (use == Use::compare && event.run.launch.cuda != nullptr)
    event.run.excuse_guess(event.thread, event.access(address, sizeof(T), intent));
  event.run.before_atomic(event.thread, event.access(address, sizeof(T), intent),
                          use != Use::store && use != Use::exchange);
  apply();
  event.run.after_atomic(event.thread, event.access(address, sizeof(T), stores ? intent : Action::atomic_read),
                         {(stores ? order : order_if_unchanged) & 0xff, use != Use::store,
                          stores && (result != old || use == Use::store)});
  return old;
}

template <class T>
T on_compare_exchange(volatile T* address, T expected, T desired, int order, int failure_order, std::uintptr_t pc) {
  return on_atomic(address, Use::compare, order, failure_order, pc,
                   [=](T old, T& result) { return result = desired, old == expected; });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TEGEL_ACCESS_HOOK(prefix, action, bytes)                        \
  void __tsan_##prefix##action##bytes(const void* address) {            \
    if (is_news(address, bytes, Action::action, TEGEL_CALLER))          \
      on_scalar<bytes, Action::action>(address, TEGEL_CALLER);          \
  }                                                                     \
  void __tsan_##prefix##volatile_##action##bytes(const void* address) { \
    on_volatile(address, bytes, Action::action, TEGEL_CALLER);          \
  }
#define TEGEL_ACCESS_HOOKS(prefix, bytes) TEGEL_ACCESS_HOOK(prefix, read, bytes) TEGEL_ACCESS_HOOK(prefix, write, bytes)
#define TEGEL_UPDATE_HOOK(bits, T, name, use, expression)                                             \
  T __tsan_atomic##bits##_##name(volatile T* address, T value, int order) {                           \
    return on_atomic(address, use, order, order, TEGEL_CALLER,                                        \
                     [=]([[maybe_unused]] T old, T& result) { return result = (expression), true; }); \
  }
#define TEGEL_EXCHANGE_HOOK(bits, T, name)                                                                \
  int __tsan_atomic##bits##_##name(volatile T* address, T* expected, T desired, int order, int failure) { \
    const T wanted = *expected;                                                                           \
    *expected = on_compare_exchange(address, wanted, desired, order, failure, TEGEL_CALLER);              \
    return *expected == wanted;                                                                           \
  }
#define TEGEL_ATOMIC_HOOKS(bits, T)                                                                                  \
  T __tsan_atomic##bits##_load(volatile T* address, int order) {                                                     \
    if (watched == nullptr) return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                       \
    return on_atomic(address, Use::load, order, order, TEGEL_CALLER, [](T, T&) { return false; });                   \
  }                                                                                                                  \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* address, T expected, T desired, int order, int failure) { \
    return on_compare_exchange(address, expected, desired, order, failure, TEGEL_CALLER);                            \
  }                                                                                                                  \
  TEGEL_EXCHANGE_HOOK(bits, T, compare_exchange_strong)                                                              \
  TEGEL_EXCHANGE_HOOK(bits, T, compare_exchange_weak)                                                                \
  TEGEL_UPDATE_HOOK(bits, T, store, Use::store, value)                                                               \
  TEGEL_UPDATE_HOOK(bits, T, exchange, Use::exchange, value)                                                         \
  TEGEL_UPDATE_HOOK(bits, T, fetch_add, Use::update, old + value)                                                    \
  TEGEL_UPDATE_HOOK(bits, T, fetch_sub, Use::update, old - value)                                                    \
  TEGEL_UPDATE_HOOK(bits, T, fetch_and, Use::update, old& value)                                                     \
  TEGEL_UPDATE_HOOK(bits, T, fetch_or, Use::update, old | value)                                                     \
  TEGEL_UPDATE_HOOK(bits, T, fetch_xor, Use::update, old ^ value)                                                    \
  TEGEL_UPDATE_HOOK(bits, T, fetch_nand, Use::update, ~(old & value))
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

void __tsan_init() {}
void __tsan_vptr_read(void** /*address*/) {}
void __tsan_vptr_update(void** /*address*/, void* /*value*/) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

void __tsan_func_entry(void* caller) {
  if (Strand* const strand = watched) strand->calls.enter(reinterpret_cast<std::uintptr_t>(caller));
}

void __tsan_func_exit() {
  Strand* const strand = watched;
  if (strand == nullptr) return;
  strand->calls.leave();
  if (!strand->watches_locals) return;
  strand->unset.leave(strand->calls.depth());
  while (!strand->arrays.empty() && strand->arrays.back().depth > strand->calls.depth()) strand->arrays.pop_back();
}

// clang-format off
TEGEL_ACCESS_HOOKS(, 1) TEGEL_ACCESS_HOOKS(, 2) TEGEL_ACCESS_HOOKS(, 4) TEGEL_ACCESS_HOOKS(, 8) TEGEL_ACCESS_HOOKS(, 16)
TEGEL_ACCESS_HOOKS(unaligned_, 2) TEGEL_ACCESS_HOOKS(unaligned_, 4)
TEGEL_ACCESS_HOOKS(unaligned_, 8) TEGEL_ACCESS_HOOKS(unaligned_, 16)
TEGEL_ATOMIC_HOOKS(8, std::uint8_t) TEGEL_ATOMIC_HOOKS(16, std::uint16_t)
TEGEL_ATOMIC_HOOKS(32, std::uint32_t) TEGEL_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_read_range(const void* address, std::size_t bytes) { on_range(address, bytes, Action::read, TEGEL_CALLER); }
// clang-format on

void __tsan_write_range(const void* address, std::size_t bytes) {
  on_range(address, bytes, Action::write, TEGEL_CALLER);
}

void __tsan_atomic_signal_fence(int /*order*/) {}

void __tsan_atomic_thread_fence(int order) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  event.run.settle(event.thread);
  event.run.has_acquired |= order != __ATOMIC_RELEASE;
  Run::fence(event.thread, order);
}

// The linker sends the program's memcpy, memmove and memset here. Newer versions of clang call __tsan_ names instead.
void* __real_memmove(void* to, const void* from, std::size_t bytes);
void* __real_memset(void* to, int value, std::size_t bytes);

void* __wrap_memmove(void* to, const void* from, std::size_t bytes) {
  on_range(from, bytes, Action::read, TEGEL_CALLER);
  on_range(to, bytes, Action::write, TEGEL_CALLER);
  return __real_memmove(to, from, bytes);
}

void* __wrap_memset(void* to, int value, std::size_t bytes) {
  on_range(to, bytes, Action::write, TEGEL_CALLER);
  return __real_memset(to, value, bytes);
}

[[gnu::alias("__wrap_memmove")]] void* __wrap_memcpy(void* to, const void* from, std::size_t bytes);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memcpy(void* to, const void* from, std::size_t bytes);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void* to, const void* from, std::size_t bytes);
[[gnu::alias("__wrap_memset")]] void* __tsan_memset(void* to, int value, std::size_t bytes);

[[noreturn]] void __real_exit(int status);

// Where a kernel's thread exits, the destructors of static objects are still the host's work.
[[noreturn]] void __wrap_exit(int status) {
  watched = nullptr;
  __real_exit(status);
}

}  // extern "C"
}  // namespace tegel::check
