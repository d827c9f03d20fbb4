#include "store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <set>
#include <utility>

#include "folders.hpp"
#include "progress.hpp"

namespace tegel::cache {
namespace {

/// Hands over the file in pieces whose sizes depend on nothing but its own. False after an error.
bool read_pieces(const fs::path& path, const std::function<void(std::string_view)>& take) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return false;
  char piece[1 << 15];
  while (const std::size_t size = std::fread(piece, 1, sizeof piece, file)) take({piece, size});
  const bool is_whole = std::ferror(file) == 0;
  std::fclose(file);
  return is_whole;
}

/// Changes with the entry's name, and with the name, content or right to run of any product.
std::string seal_of(const std::string& name, const fs::path& folder) {
  std::set<std::string> products;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const std::string product = it->path().filename();
    if (product.starts_with('.')) continue;
    const bool runs = (it->status(error).permissions() & fs::perms::owner_exec) != fs::perms::none;
    products.insert(product + (runs ? '*' : ' ') + file_digest(*it));
  }
  std::string text = name;
  for (const std::string& product : products) text += '/' + product;
  return digest(text);
}

/// Records a use, unless the entry lingers or the cache is read-only.
void touch(const fs::path& folder, std::chrono::seconds ahead) {
  const auto time = fs::file_time_type::clock::now() + ahead;
  std::error_code ignored;
  if (fs::last_write_time(folder, ignored) < time) fs::last_write_time(folder, time, ignored);
}

/// Nothing if the folder has no seal, or is being evicted.
std::optional<Entry> pinned(const fs::path& folder, const fs::path& final_folder) {
  const int pin = open((folder / seal_file).c_str(), O_RDONLY | O_CLOEXEC);
  if (pin < 0) return {};
  Entry entry(final_folder, pin);
  if (flock(pin, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
  return entry;
}

fs::path folder_for(const std::vector<std::string>& key) {
  std::string joined;
  for (const std::string& word : key) joined += std::to_string(word.size()) + ' ' + word;
  return root_folder() / "builds" / digest(joined);
}

std::optional<Entry> find_sound(const fs::path& folder) {
  std::optional<Entry> entry = pinned(folder, folder);
  std::string seal;
  if (!entry || !read_pieces(folder / seal_file, [&](std::string_view piece) { seal += piece; })) return {};
  if (seal != seal_of(folder.filename(), folder)) return {};
  touch(folder, {});
  return entry;
}

Entry publish(const Claim& claim, const fs::path& folder, const Builder& build) {
  const fs::path fresh = claim.new_folder();
  build(fresh);
  write(fresh / seal_file, seal_of(folder.filename(), fresh));
  std::optional<Entry> entry = pinned(fresh, folder);
  if (!entry) fail_to_write(errno);
  claim.discard();
  if (std::rename(fresh.c_str(), folder.c_str()) != 0) fail_to_write(errno);
  touch(folder, {});
  return std::move(*entry);
}

}  // namespace

Entry::Entry(Entry&& other) noexcept : folder_(std::move(other.folder_)), pin_(std::exchange(other.pin_, -1)) {}

Entry& Entry::operator=(Entry&& other) noexcept {
  folder_.swap(other.folder_);
  std::swap(pin_, other.pin_);
  return *this;
}

Entry::~Entry() {
  if (pin_ >= 0) close(pin_);
}

std::string Entry::read(const std::string& product) const {
  std::string bytes;
  if (!read_pieces(folder_ / product, [&](std::string_view piece) { bytes += piece; })) {
    throw Error("cannot read '" + (folder_ / product).string() + "': " + std::generic_category().message(errno));
  }
  return bytes;
}

void Entry::linger() const { touch(folder_, std::chrono::minutes(1)); }

Entry get(const std::vector<std::string>& key, const std::string& what, const Builder& build) {
  const std::uintmax_t limit = size_limit();
  const fs::path root = root_folder(), folder = folder_for(key);
  std::optional<Entry> entry = find_sound(folder);
  if (entry) return std::move(*entry);
  {
    const Progress progress(what);
    const Claim claim(root, folder.filename(), true);
    if ((entry = find_sound(folder))) return std::move(*entry);
    entry = publish(claim, folder, build);
    progress.log();
  }
  trim(root, limit);
  return std::move(*entry);
}

std::optional<Entry> find(const std::vector<std::string>& key) { return find_sound(folder_for(key)); }

void write(const fs::path& file, std::string_view bytes) {
  std::FILE* stream = std::fopen(file.c_str(), "wbe");
  if (stream == nullptr) fail_to_write(errno);
  const bool is_whole = std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size();
  if (std::fclose(stream) != 0 || !is_whole) fail_to_write(errno);
}

void copy(const fs::path& from, const fs::path& to) {
  // libstdc++ reports a full disk as an I/O error in copy_file.
  std::string bytes;
  if (!read_pieces(from, [&](std::string_view piece) { bytes += piece; })) {
    throw Error("cannot read '" + from.string() + "': " + std::generic_category().message(errno));
  }
  write(to, bytes);
  fs::permissions(to, fs::status(from).permissions());
}

std::string digest(std::string_view bytes) {
  char text[digest_size + 1];
  std::snprintf(text, sizeof text, "%016zx", std::hash<std::string_view>{}(bytes));
  return text;
}

std::string file_digest(const fs::path& file) {
  std::string pieces;
  return read_pieces(file, [&](std::string_view piece) { pieces += digest(piece); }) ? digest(pieces) : "";
}

}  // namespace tegel::cache
