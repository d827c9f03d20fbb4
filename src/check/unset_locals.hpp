#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tegel::check {

/// A thread's variables that were declared without a value. They hold a NaN with a rare payload, and so do their
/// copies. Less than a word of that proves nothing, so each of their first 64 bytes also has a bit.
class UnsetLocals {
 public:
  /// `depth` is that of the thread's calls.
  void declare(const char* name, std::uintptr_t address, std::size_t bytes, int depth);
  void note_write(std::uintptr_t address, std::size_t bytes);
  void clear() { variables_.clear(); }

  /// Forgets the variables of calls that have returned.
  void leave(int depth) {
    while (!variables_.empty() && variables_.back().depth > depth) variables_.pop_back();
  }

  /// Whether none of these bytes has been written.
  bool holds(std::uintptr_t address, std::size_t bytes) const;

  /// Of the variable at an address, or else of the only one that could have been copied there. Null for neither.
  const char* name_at(std::uintptr_t address) const;

  /// Whether an aligned word, anywhere in memory, comes from such a variable.
  static bool is_unset_word(std::uintptr_t address) { return *reinterpret_cast<const std::uint32_t*>(address) == word; }

 private:
  static constexpr std::uint32_t word = 0x7fd7ffb9;
  static unsigned char byte_at(std::uintptr_t address) { return word >> address % 4 * 8; }

  struct Variable {
    const char* name;
    std::uintptr_t address;
    std::size_t size;
    std::uint64_t unwritten;
    int depth;

    /// The bits of an access, as far as it lies in the 64 bytes from `address`.
    std::uint64_t bits_of(std::uintptr_t first, std::size_t bytes) const;
  };

  std::vector<Variable> variables_;
};

}  // namespace tegel::check
