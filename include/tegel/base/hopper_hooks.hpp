#pragma once

#include <cstdint>

#include "tegel/base/index.hpp"

// Hopper's asynchronous units, as the CPU imitates them. src/cpu finishes each operation at once; the checker has the
// same calls, and finishes each as late as the hardware may.
namespace tegel::hooks {

inline constexpr int max_box_rank = 5;

/// How TMA walks images with the axes (image, row, column, channel) for a convolution. Each member has the rows' value
/// and then the columns'. The corner of a window starts at `first`, moves by `stride`, and goes up to the image's last
/// pixel plus `last`.
struct Im2col {
  int first[2];
  int last[2];
  /// From 1 to 8; 0 for a tensor that is read in plain tiles.
  int stride[2];
};

/// A tensor in global memory, and the box of it that one TMA instruction moves. Axis 0 is the innermost.
struct BoxMap {
  unsigned char* data;
  int rank;
  int element_bytes;
  int extents[max_box_rank];
  /// In bytes.
  Index strides[max_box_rank];
  /// Along axes 0 and 1. It is 1 along the others.
  int box[2];
  /// The bytes of a swizzled line in shared memory: 32, 64 or 128. 0 for no swizzle.
  int swizzle;
  bool rounds_to_tf32 = false;
  /// With these, a box's rows are the corners of successive windows.
  Im2col windows{};

  int box_bytes() const { return box[0] * box[1] * element_bytes; }
};

/// One box, and where it lies in shared memory.
struct Box {
  const BoxMap* map;
  int origin[max_box_rank];
  unsigned char* shared;
  /// The row and the column within each window.
  int tap[2] = {};
  /// Whether a store adds floats to the tensor's, each atomically.
  bool adds = false;
};

enum class MatrixElement { f16, bf16, e4m3, e5m2, tf32 };

/// An operand in shared memory, as a matrix descriptor tells it. Its 32 bytes of k go along a swizzled line, or if it
/// is `transposed`, across lines.
struct SharedMatrix {
  const void* start;
  int swizzle;
  bool transposed;
  /// From one line's worth of m or n to the next, if it is transposed. And from one group of 8 lines to the next.
  int leading_bytes;
  int stride_bytes;
};

/// One wgmma: sums(64, cols) = a(64, k) b(cols, k), plus what they hold if it `accumulates`.
struct WarpgroupProduct {
  MatrixElement element;
  int cols;
  bool accumulates;
  SharedMatrix a;
  SharedMatrix b;
  /// Where not null, these take a's place: the caller's rows, each with 32 bytes of k.
  const void* a_rows;
};

/// Adds the share of thread `thread` of the warpgroup to its 2 rows of `sums`; with -1, all 64 rows.
void multiply_in_warpgroup(const WarpgroupProduct& product, int thread, float* sums);

/// Calls role(context, 0), ..., role(context, count - 1), each on a fiber, for a block that one thread runs.
void run_roles(int count, void (*role)(const void* context, int number), const void* context);

/// Waits for `threads` threads of the block to call it with the same `id`, below 16.
void group_barrier(int id, int threads);

/// A phase of an mbarrier ends once `arrivals` have been counted, and as many bytes have landed as were expected.
void init_barrier(std::uint64_t* barrier, int arrivals);
void arrive(std::uint64_t* barrier, int arrivals, int expected_bytes);
/// Returns once the current phase's parity is not `parity`.
void wait_barrier(std::uint64_t* barrier, int parity);

/// Loads a box, with zeros outside the tensor, and counts its bytes at `barrier`. Stores one, inside the tensor.
void load_box(const Box& box, std::uint64_t* barrier);
void store_box(const Box& box);

namespace checker {

void group_barrier(int id, int threads);
void init_barrier(std::uint64_t* barrier, int arrivals);
void arrive(std::uint64_t* barrier, int arrivals, int expected_bytes);
void wait_barrier(std::uint64_t* barrier, int parity);
void load_box(const Box& box, std::uint64_t* barrier);

/// Stores and products end at the wait that covers their group.
void store_box(const Box& box);
void commit_stores();
void wait_stores(int pending);
void multiply_in_warpgroup(const WarpgroupProduct& product, int thread, float* sums);
void commit_products();
/// Returns false if the options leave this wait out.
bool wait_products(int pending);

/// Orders earlier plain writes to shared memory before later asynchronous accesses.
void fence_async();
/// The same for global memory, and for all of the block's later loads.
void fence_async_global();

/// A fragment's registers are lent to the next group of products, which `writes` them or only reads; a wait has named
/// them; or the thread itself uses them.
void lend_registers(const void* fragment, std::size_t bytes, bool writes);
void reclaim_registers(const void* fragment);
void use_registers(const void* fragment);

}  // namespace checker
}  // namespace tegel::hooks
