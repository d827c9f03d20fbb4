#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// What compilers made, kept on disk by a key. Any number of threads and processes may use it at once.
//
// TEGEL_CACHE_DIR names its folder, and TEGEL_CACHE_SIZE limits it. Both are read at each call.
namespace tegel::cache {

/// The cache cannot be written, or a setting is wrong. The message says what to do.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A folder of products that are as their builder left them. While this object lives, they are not evicted; that
/// holds up no other user or builder.
class Entry {
 public:
  /// Takes over `pin`, a descriptor.
  Entry(std::filesystem::path folder, int pin) : folder_(std::move(folder)), pin_(pin) {}
  Entry(Entry&& other) noexcept;
  Entry& operator=(Entry&& other) noexcept;
  ~Entry();

  /// Its name differs for each key.
  const std::filesystem::path& folder() const { return folder_; }

  std::string read(const std::string& product) const;

  /// Keeps the products for a minute more, for another process that is handed their path.
  void linger() const;

 private:
  std::filesystem::path folder_;
  int pin_;
};

/// Leaves the products, as regular files, in the empty folder that it is given.
using Builder = std::function<void(const std::filesystem::path& folder)>;

/// The products for `key`, which holds everything that decides them. Where they are missing or damaged, one caller
/// runs `build` while the others wait. If it throws or is killed, nothing is kept.
///
/// `what` follows the word "compiling" in the messages of progress.hpp. If it is empty, there are none.
Entry get(const std::vector<std::string>& key, const std::string& what, const Builder& build);

/// The same if they are there and sound. It never waits or builds.
std::optional<Entry> find(const std::vector<std::string>& key);

/// Writes a product, for a builder. Throws Error.
void write(const std::filesystem::path& file, std::string_view bytes);

/// Copies a file with its permissions, for a builder. Throws Error.
void copy(const std::filesystem::path& from, const std::filesystem::path& to);

/// Short stand-ins, for keys: of some bytes, and of a file's content. The latter is empty if it cannot be read.
std::string digest(std::string_view bytes);
std::string file_digest(const std::filesystem::path& file);

}  // namespace tegel::cache
