#pragma once

#include "tegel/runtime/backend.hpp"
#include "tegel/runtime/spin_lock.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The memory of a buffer.
struct Allocation {
  hooks::Bytes bytes;
  /// Counts from 1, and is never used twice.
  Index number = 0;
  const hooks::Backend* owner = nullptr;
  bool is_scratch = false;
};

/// The buffers that exist, by which `tune` tells what a pointer leads to.
class Allocations {
 public:
  struct Node {
    Allocation allocation;
    Allocations* list;
    Node* next;
    Node** link;
  };

  Node* add(const Allocation& allocation) {
    auto* const node = new Node{allocation, this, nullptr, &first_};
    SpinLock::hold_across_forks<own_lock>();
    const SpinLock lock(locked_);
    node->allocation.number = ++count_;
    node->next = first_;
    if (first_ != nullptr) first_->link = &node->next;
    return first_ = node;
  }

  static void remove(Node* node) {
    const SpinLock lock(node->list->locked_);
    *node->link = node->next;
    if (node->next != nullptr) node->next->link = node->link;
    delete node;
  }

  /// Its number is 0 where no buffer holds the address.
  Allocation at(std::uintptr_t address) {
    const SpinLock lock(locked_);
    for (const Node* node = first_; node != nullptr; node = node->next) {
      if (node->allocation.bytes.first <= address && address < node->allocation.bytes.end) return node->allocation;
    }
    return {};
  }

  Index count() {
    const SpinLock lock(locked_);
    return count_;
  }

 private:
  Node* first_ = nullptr;
  Index count_ = 0;
  static inline bool own_lock = false;
  /// A buffer may be freed by another shared library than the one that lists it.
  bool& locked_ = own_lock;
};

inline Allocations allocations;

}  // namespace TEGEL_NAMESPACE::detail
