#include "knowledge.hpp"

#include <algorithm>
#include <bit>

namespace tegel::check {

using Tree = std::shared_ptr<const Knowledge::Node>;

/// A radix tree. A branch's keys agree with `key` above `bit`, and go to the side that this bit names. A leaf has none.
struct Knowledge::Node {
  std::uint64_t key;
  std::uint64_t bit;
  std::uint32_t time;
  Tree sides[2];
};

namespace {

Tree branch(std::uint64_t key, std::uint64_t bit, Tree low, Tree high) {
  return std::make_shared<const Knowledge::Node>(Knowledge::Node{key, bit, 0, {std::move(low), std::move(high)}});
}

/// Returns one of the two wherever it can, which keeps later joins short.
Tree join(const Tree& a, const Tree& b) {
  if (a == b || b == nullptr) return a;
  if (a == nullptr) return b;
  if (a->bit < b->bit) return join(b, a);
  const std::uint64_t differing = std::bit_floor(a->key ^ b->key);
  if (differing > a->bit) {
    return (a->key & differing) == 0 ? branch(a->key, differing, a, b) : branch(a->key, differing, b, a);
  }
  if (a->bit == 0) return a->time > b->time ? a : b;
  Tree sides[2];
  for (int side = 0; side < 2; ++side) {
    if (a->bit == b->bit) {
      sides[side] = join(a->sides[side], b->sides[side]);
    } else {
      sides[side] = ((b->key & a->bit) != 0) == (side == 1) ? join(a->sides[side], b) : a->sides[side];
    }
  }
  for (const Tree& same : {b, a}) {
    if (sides[0] == same->sides[0] && sides[1] == same->sides[1]) return same;
  }
  return branch(a->key, a->bit, std::move(sides[0]), std::move(sides[1]));
}

std::uint32_t time_in(const Knowledge::Node* node, std::uint64_t key) {
  while (node != nullptr && node->bit != 0) node = node->sides[(key & node->bit) != 0 ? 1 : 0].get();
  return node != nullptr && node->key == key ? node->time : 0;
}

}  // namespace

std::uint32_t Knowledge::time_of(std::uint64_t key, bool of_reads) const {
  return std::max(time_in(root_.get(), key), of_reads ? time_in(reads_.get(), key) : 0);
}

void Knowledge::learn(std::uint64_t key, std::uint32_t time) {
  if (time > time_of(key)) root_ = join(root_, std::make_shared<const Node>(Node{key, 0, time, {}}));
}

void Knowledge::learn(const Knowledge& other) {
  if (root_ != other.root_) root_ = join(root_, other.root_);
  if (reads_ != other.reads_) reads_ = join(reads_, other.reads_);
}

void Knowledge::learn_reads(const Knowledge& other) { reads_ = join(join(reads_, other.reads_), other.root_); }

}  // namespace tegel::check
