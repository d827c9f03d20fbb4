#pragma once

#include <cstdint>
#include <memory>

namespace tegel::check {

/// A vector clock: for some keys, a time before which all has happened. Copies share their unchanged parts, so that a
/// lock that passes through n threads costs n log n and not n squared.
class Knowledge {
 public:
  explicit operator bool() const { return root_ != nullptr || reads_ != nullptr; }
  /// True only for copies.
  bool operator==(const Knowledge&) const = default;

  /// 0 for a key that it lacks. Of reads it may know more.
  std::uint32_t time_of(std::uint64_t key, bool of_reads = false) const;

  // Both keep the later time for each key.
  void learn(std::uint64_t key, std::uint32_t time);
  void learn(const Knowledge& other);
  /// Learns only that the reads which the other knows of are done.
  void learn_reads(const Knowledge& other);

  struct Node;

 private:
  std::shared_ptr<const Node> root_, reads_;
};

}  // namespace tegel::check
