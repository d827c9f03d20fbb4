#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

namespace tegel::check {

inline constexpr std::size_t chunk_bytes = 256;
inline constexpr std::size_t chunk_words = chunk_bytes / 4;

/// Which of its chunk's words an address lies in.
inline std::size_t word_of(std::uintptr_t address) { return address % chunk_bytes / 4; }

/// The global memory that a launch has overwritten, so that it can be run again from the same start.
class Journal {
 public:
  using Bits = std::array<std::uint8_t, chunk_bytes / 8>;

  struct Page {
    std::array<unsigned char, chunk_bytes> bytes;
    /// The chunk's bits for written bytes, which may be null, and their other values.
    std::uint8_t* written;
    Bits other_written;
    /// The bytes that this launch writes.
    Bits changed;
  };

  /// Comes before the first write to a chunk.
  Page& add(std::uintptr_t base, std::uint8_t* written);

  /// Undoes the launch; or if it has been undone, brings its results back.
  void exchange();

  /// For two launches that have both been undone.
  bool has_same_results(const Journal& other) const;

 private:
  std::unordered_map<std::uintptr_t, Page> pages_;
};

}  // namespace tegel::check
