#pragma once

#include "tegel/cuda/warp.hpp"

// Cooperative groups within a block.
namespace cooperative_groups {

/// The whole block, or some lanes of a warp.
class thread_group {
 public:
  /// With 0, the block.
  explicit thread_group(unsigned lanes) : lanes_(lanes) {}

  unsigned size() const { return lanes_ != 0 ? __builtin_popcount(lanes_) : blockDim.x * blockDim.y * blockDim.z; }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const {
    return lanes_ != 0 ? __builtin_popcount(lanes_ & ((1U << tegel::plain::lane_number()) - 1))
                       : tegel::plain::thread_number();
  }
  void sync() const { lanes_ != 0 ? __syncwarp(lanes_) : __syncthreads(); }

  /// The lanes of the caller's part, when the group is cut into parts of `count`.
  unsigned part_of(unsigned count) const {
    const unsigned first = thread_rank() / count * count;
    if (lanes_ == 0) return ~0U >> (32 - count) << first % 32;
    unsigned part = 0;
    for (unsigned rank = first; rank < first + count && rank < size(); ++rank) part |= 1U << lane_of(rank);
    return part;
  }

 protected:
  int lane_of(unsigned rank) const {
    unsigned rest = lanes_;
    for (; rank > 0; --rank) rest &= rest - 1;
    return __builtin_ctz(rest);
  }

  unsigned lanes_;
};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(0) {}
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(unsigned lanes, unsigned parts = 1, unsigned part = 0)
      : thread_group(lanes), parts_(parts), part_(part) {}

  unsigned meta_group_size() const { return parts_; }
  unsigned meta_group_rank() const { return part_; }
  unsigned lanes() const { return lanes_; }

  template <class Value>
  Value shfl(Value value, unsigned rank) const {
    return tegel::plain::shuffle_value(lanes_, value, lane_of(rank % size()));
  }
  template <class Value>
  Value shfl_up(Value value, unsigned distance) const {
    return shfl(value, thread_rank() - (thread_rank() >= distance ? distance : 0));
  }
  template <class Value>
  Value shfl_down(Value value, unsigned distance) const {
    return shfl(value, thread_rank() + (thread_rank() + distance < size() ? distance : 0));
  }

  int any(int vote) const { return __any_sync(lanes_, vote); }
  int all(int vote) const { return __all_sync(lanes_, vote); }
  unsigned ballot(int vote) const { return as_ranks(__ballot_sync(lanes_, vote)); }
  template <class Value>
  unsigned match_any(Value value) const {
    return as_ranks(__match_any_sync(lanes_, value));
  }
  template <class Value>
  unsigned match_all(Value value, int& all_agree) const {
    return as_ranks(__match_all_sync(lanes_, value, &all_agree));
  }

 private:
  unsigned as_ranks(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> lane_of(rank) & 1) << rank;
    return ranks;
  }

  unsigned parts_, part_;
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public coalesced_group {
  static_assert(Size <= 32, "a tile of more than 32 threads is not covered without a GPU");

 public:
  explicit thread_block_tile(const thread_group& parent)
      : coalesced_group(parent.part_of(Size), (parent.size() + Size - 1) / Size, parent.thread_rank() / Size) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<Size, Other>& other) : coalesced_group(other) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  template <class Value>
  Value shfl_xor(Value value, unsigned bits) const {
    return shfl(value, thread_rank() ^ bits);
  }
};

class grid_group {
 public:
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long size() { return num_blocks() * thread_block().size(); }
  static unsigned long long num_threads() { return size(); }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block().size() + thread_block().thread_rank();
  }
  [[gnu::unavailable("a barrier of the whole grid is not covered without a GPU")]] void sync() const;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(thread_block()); }
[[gnu::always_inline]] inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(parent);
}
inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  return coalesced_group(parent.part_of(size), (parent.size() + size - 1) / size, parent.thread_rank() / size);
}
template <class Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  return coalesced_group(__match_any_sync(parent.lanes(), label));
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  return labeled_partition(parent, side);
}

template <class Group>
void sync(const Group& group) {
  group.sync();
}
template <class Group>
void synchronize(const Group& group) {
  group.sync();
}
template <class Group>
auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
  return group.size();
}

template <class Group, class Function, class... Arguments>
void invoke_one(const Group& group, Function function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

}  // namespace cooperative_groups
