#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// The cache on disk. NAME is the digest of a key.
//
//   builds/NAME/       an entry: its products, and a seal. It appears and disappears by one rename.
//   builds/NAME/.seal  the digest of the products. Users hold a shared lock on it, which eviction never waits for.
//   work/NAME          locked by the one builder of that key
//   work/NAME.XXXXXX/  an entry on its way in or out
//
// The time of an entry's folder is that of its last use.
namespace tegel::cache {

namespace fs = std::filesystem;

inline constexpr const char* seal_file = ".seal";
inline constexpr std::size_t digest_size = 16;

fs::path root_folder();

/// TEGEL_CACHE_SIZE in bytes.
std::uintmax_t size_limit();

/// Throws an Error that gives the reason and the remedy.
[[noreturn]] void fail_to_write(int error_number);

/// The right to put one entry in place, or take it away.
class Claim {
 public:
  /// Without `waits`, the claim may come to nothing.
  Claim(const fs::path& root, const std::string& name, bool waits);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  explicit operator bool() const { return descriptor_ >= 0; }

  /// An empty folder, which is removed with the claim unless it has been moved.
  fs::path new_folder() const;

  /// Takes the entry away, if there is one.
  void discard() const;

 private:
  fs::path entry_, lock_;
  int descriptor_ = -1;
};

/// Removes what killed builders left, entries unused for 30 days, and then the least recently used until the rest
/// fit in `limit` bytes. Entries in use stay.
void trim(const fs::path& root, std::uintmax_t limit);

}  // namespace tegel::cache
