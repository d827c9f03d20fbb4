#pragma once

#include "tegel/arch/message.hpp"
#include "tegel/base/unroll.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// A GPU's printf copies its arguments into one buffer, so a word can stand for a value of any 8-byte type.
template <int Count>
TEGEL_FN void print(const char* format, const std::uint64_t (&words)[Count]) {
  with_indices<Count>([&](auto... i) { printf(format, words[i]...); });
}

__device__ __noinline__ inline void record(Fault& fault, const char* format, const std::uint64_t* words) {
  if (*static_cast<volatile unsigned*>(&fault.raised) != 0 || atomicCAS(&fault.raised, 0U, 1U) != 0) return;
  constexpr int last = sizeof fault.strings - 1;
  int used = 0;
  int word = 0;
  for (int i = 0; (fault.format[i] = format[i]) != '\0'; ++i) {
    if (format[i] != '%') continue;
    fault.words[word] = format[i + 1] == 's' ? used : words[word];
    if (format[i + 1] == 's') {
      for (auto* c = reinterpret_cast<const char*>(words[word]); *c != '\0' && used < last; ++c)
        fault.strings[used++] = *c;
      fault.strings[used] = '\0';
      if (used < last) ++used;
    }
    ++word;
  }
}

// A trap would spoil the whole CUDA context, so it is kept for kernels that no queue launched.
template <int Count>
[[noreturn]] TEGEL_FN void fail(Fault* fault, const char* format, const std::uint64_t (&words)[Count]) {
  if (fault == nullptr) {
    print(format, words);
    __trap();
  }
  record(*fault, format, words);
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

}  // namespace TEGEL_NAMESPACE::detail::arch
