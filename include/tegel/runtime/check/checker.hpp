#pragma once

#include <array>
#include <string>
#include <vector>

#include "tegel/runtime/backend.hpp"

// What the checker in src/check takes and gives. docs/checker.md describes it all.
namespace tegel {

/// A bug, with all its repeats on the same line.
struct Finding {
  /// One side of a finding. The thread and block are -1 in host code and in a compiler's warning.
  struct Party {
    std::string file;
    int line = 0;
    /// "reads", "writes" and so on; empty where no memory is involved.
    std::string action;
    std::array<Index, 3> thread{-1, -1, -1};
    std::array<Index, 3> block{-1, -1, -1};
  };

  /// "race", "out-of-bounds" and so on.
  std::string kind;
  bool is_error = true;
  std::string message;
  std::vector<std::string> notes;
  std::string kernel;
  std::string tensor;
  std::vector<Index> coordinate;
  /// The first occurrence, and for a race or a hazard the earlier access as well.
  std::vector<Party> parties;
  Index count = 0;
  Index threads = 0;
};

/// The requests that one line made of one tensor. Their cost is in sectors for global memory, in wavefronts for shared.
struct LineProfile {
  std::string file;
  int line = 0;
  std::string tensor;
  bool is_shared = false;
  /// "load", "store" or "atomic".
  std::string operation;
  Index requests = 0;
  Index cost = 0;
  Index ideal = 0;

  /// The request that wasted most. An offset counts from the start of its memory, and is -1 for an idle lane.
  struct Request {
    int bytes = 0;
    int cost = 0;
    int ideal = 0;
    /// For shared memory: the lanes that are served together, and the most words that they want of one bank.
    int phase_lanes = 32;
    int ways = 1;
    std::array<Index, 32> offsets{};
  } worst;
};

/// What a `copy`, an `mma` or a `pipelined` loop becomes on the GPU that the checker imitates.
struct LineInstructions {
  std::string file;
  int line = 0;
  std::string call;
  std::string instructions;
  /// Why it did not get faster ones; empty if there are none.
  std::string reason;

  bool operator==(const LineInstructions&) const = default;
};

struct CheckOptions {
  /// Blocks that may be resident at once; in a launch with clusters, clusters.
  Index resident = 32;
  /// The accesses and waits that a block may make without one of its threads ending.
  Index steps = 250'000'000;
  /// If not 0, only so many blocks of each launch are checked in full.
  Index sample = 0;
  bool profile = false;
  /// Whether to fill `CheckReport::waits`, and one of them to leave out.
  bool list_waits = false;
  std::string skip_wait{};
  /// The other orders in which a launch is tried if its path can depend on timing; or if not 0, the seed of the one.
  Index schedules = 2;
  Index seed = 0;
};

struct CheckReport {
  std::vector<Finding> findings;
  std::vector<LineProfile> profile;
  /// "FILE:LINE" of each barrier and `wait_copies` that ran.
  std::vector<std::string> waits;
  Index launches = 0;
  Index blocks = 0;
  Index checked_blocks = 0;
  Index accesses = 0;
  /// The most that any launch took.
  Index shadow_bytes = 0;
  /// Filled with the profile.
  std::vector<LineInstructions> instructions{};

  Index errors() const {
    Index count = 0;
    for (const Finding& finding : findings) count += finding.is_error ? 1 : 0;
    return count;
  }
};

/// "FILE:LINE: error: TEXT [KIND]" and the notes, each on a line.
std::string to_string(const Finding& finding);
std::string to_string(const CheckReport& report);

// These are plain data, since all that a launch compiles into the user's file is instrumented, at each edit.
namespace hooks::checker {

/// A kernel's parameter. Number 0 is the function object, and so the others have their place in the signature.
struct Parameter {
  const void* object = nullptr;
  std::size_t object_bytes = 0;

  // The rest is for tensors. A shared one has an offset into the block's memory where the others have an address.
  Index (*offset_of)(const void* tensor, const Index* coordinate) = nullptr;
  bool is_shared = false;
  bool is_const = false;
  std::uintptr_t data = 0;
  int rank = 0;
  void (*get_shape)(const void* tensor, Index* shape) = nullptr;
  Index min_offset = 0;
  Index max_offset = -1;
  Index element_bytes = 1;
  Index element_alignment = 1;
  /// Zeroes the padding of an element. Null where the compiler cannot tell.
  void (*clear_padding)(void* element) = nullptr;
};

/// Shared parameter number n has an arena of its own, n times this far from the first, so that none can reach another.
inline constexpr std::size_t arena_pitch = std::size_t{1} << 21;

struct Launch {
  bool is_block_level = false;
  Index blocks[3];
  int threads[3];
  /// For `Grid::over`: where the threads end along each axis. Otherwise zeros.
  Index exact[3];
  int cluster[3];
  void (*run_thread)(const void* work, const int* local, const Index* block, unsigned char* arenas);
  void (*delete_work)(const void* work);
};

/// The device that a program asked for. All but the CPU have a GPU's rules of memory and order, and `any` also takes
/// views of host memory.
enum class Wanted { cpu, any, gpu };

std::shared_ptr<Backend> open(Wanted wanted);

/// `backend` came from `open`. It takes over `work`, which holds what the parameters point to.
void launch(Backend& backend, const std::string& kernel, const Launch& launch, const void* work,
            const Parameter* parameters, int count);

/// Calls f(context), and returns what its launches showed where it would have been printed.
CheckReport collect(const CheckOptions& options, void (*f)(void*), void* context);

/// The tables that `tegel profile` prints.
std::string profile_text(CheckReport report);

}  // namespace hooks::checker
}  // namespace tegel
