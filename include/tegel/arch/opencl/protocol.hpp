#pragma once

#include <cstdint>

// What kernels, the kernel compiler in src/opencl/compiler, and the host agree on.
namespace tegel::hooks::opencl {

/// What a thread waits for when it calls `tegel_meet`.
enum class Meeting : int { end, block, warp, shuffle, ballot, poll };

/// The most threads of a block, and the local memory that is kept back for their collectives.
inline constexpr int max_threads = 1024;
inline constexpr int collective_bytes = 12 * 1024;

/// The parameters of every kernel. The kernel compiler adds the last, as clang would make it a global pointer.
enum Parameter : unsigned { call_parameter, journal_parameter, end_x_parameter, end_y_parameter, arena_parameter };
inline constexpr const char* kernel_name = "tegel_kernel";

/// A file's kernels lie one after another, each as these parts: a 32-bit size and then as many bytes. An empty name
/// ends them.
enum Part : int {
  name_part,        // as mangled
  refusal_part,     // why the kernel cannot run, if so
  portable_part,    // SPIR-V whose warps meet in local memory
  sub_groups_part,  // SPIR-V whose warps are sub-groups of 32, where that differs
  part_count,
};

/// Where a queue's kernels leave their messages. A message is a word with its length in words, a word with the count
/// of its values, the values, and then its format and its strings; the value of a %s is an offset from the format.
struct Journal {
  static constexpr std::uint32_t fault_words = 256;
  static constexpr std::uint32_t output_words = 1 << 17;

  struct Counts {
    std::uint32_t faults;
    std::uint32_t used_words;
    std::uint32_t lost_messages;
    std::uint32_t padding;
  } counts;
  std::uint64_t fault[fault_words];
  std::uint64_t output[output_words];
};

}  // namespace tegel::hooks::opencl
