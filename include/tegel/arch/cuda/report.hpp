#pragma once

#include "tegel/arch/message.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// On the GPU, vprintf takes its arguments as one packed buffer.
extern "C" __device__ int tegel_vprintf(const char* format, const void* words) asm("vprintf");

TEGEL_FN void print(const char* format, const std::uint64_t* words) { tegel_vprintf(format, words); }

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
[[noreturn]] TEGEL_FN void fail(Fault* fault, const char* format, const std::uint64_t* words) {
  if (fault == nullptr) {
    print(format, words);
    __trap();
  }
  record(*fault, format, words);
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

}  // namespace TEGEL_NAMESPACE::detail::arch
