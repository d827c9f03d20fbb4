#pragma once

#include <ctime>

#include "includes.hpp"
#include "cli/system.hpp"

namespace tegel::cli {

/// The folder that holds one build's products, and a record of the files that they were made from.
///
/// The entry is locked until this object dies or the process becomes another program. A second process that wants the
/// same build thus waits for the first, and nobody replaces a program between its check and its start.
class CacheEntry {
 public:
  /// `key` is everything that decides the build, other than the content of files.
  explicit CacheEntry(const Words& key);
  ~CacheEntry();
  CacheEntry(const CacheEntry&) = delete;
  CacheEntry& operator=(const CacheEntry&) = delete;

  const fs::path& folder() const { return folder_; }

  /// Whether the products exist, and every recorded input is as it was.
  bool is_current(const Words& products) const;

  /// Takes the products from the folder `from`. If an input changed during the build, they serve this run only.
  void store(const fs::path& from, const Words& products, const Paths& inputs) const;

 private:
  fs::path folder_;
  int lock_ = -1;
  std::timespec opened_{};
};

/// A copy of an entry's product, beside it, whose name says what it holds. So a later build neither changes it nor is
/// mistaken for it, as `dlopen` would by the name. The entry must be locked. Copies last a day past their last use.
fs::path lasting_copy(const fs::path& product);

}  // namespace tegel::cli
