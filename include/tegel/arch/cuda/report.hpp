#pragma once

#include "tegel/arch/cuda/stop.hpp"
#include "tegel/base/unroll.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// A GPU's printf copies its arguments into one buffer, so a word can stand for a value of any 8-byte type.
template <int Count>
TEGEL_FN void print(const char* format, const std::uint64_t (&words)[Count]) {
  with_indices<Count>([&](auto... i) { printf(format, words[i]...); });
}

// Inlined, because ptxas cannot call one function from roles whose registers differ, nor overlap wgmma around a call.
__device__ __forceinline__ void record(Fault& fault, const char* format, const std::uint64_t* words) {
  if (*static_cast<volatile unsigned*>(&fault.raised) != 0 || atomicCAS(&fault.raised, 0U, 1U) != 0) return;
  constexpr int last = sizeof fault.strings - 1;
  int used = 0;
  int word = 0;
  TEGEL_NO_UNROLL
  for (int i = 0; (fault.format[i] = format[i]) != '\0'; ++i) {
    if (format[i] != '%') continue;
    fault.words[word] = format[i + 1] == 's' ? used : words[word];
    if (format[i + 1] == 's') {
      TEGEL_NO_UNROLL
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
[[noreturn]] TEGEL_FN void fail(Fault* fault, const char* format, const std::uint64_t (&words)[Count],
                                bool in_warpgroup = false) {
  if (fault == nullptr) {
    print(format, words);
    __trap();
  }
  record(*fault, format, words);
  stop_launch(*fault, in_warpgroup);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
