#include "cache.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <utility>

namespace tegel::cli {
namespace {

constexpr std::size_t digest_size = 16;

std::string digest(std::string_view bytes) {
  char text[digest_size + 1];
  std::snprintf(text, sizeof text, "%016zx", std::hash<std::string_view>{}(bytes));
  return text;
}

std::string file_digest(const fs::path& path) {
  const std::optional<std::string> bytes = try_read(path);
  return bytes ? digest(*bytes) : std::string(digest_size, '-');
}

fs::path cache_root() {
  if (const std::string chosen = environment("TEGEL_CACHE_DIR"); !chosen.empty()) return fs::absolute(chosen);
  if (const fs::path shared = environment("XDG_CACHE_HOME"); shared.is_absolute()) return shared / "tegel";
  std::string home = environment("HOME");
  if (const passwd* user = home.empty() ? getpwuid(getuid()) : nullptr) home = user->pw_dir;
  return fs::absolute(home + "/.cache/tegel");
}

void remove_unused(const fs::path& entries) {
  const auto limit = fs::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(entries, error)) {
    const std::string name = entry.path().filename();
    const bool ours = name.size() == digest_size && name.find_first_not_of("0123456789abcdef") == name.npos;
    if (ours && entry.last_write_time(error) < limit && !error) fs::remove_all(entry.path(), error);
  }
}

bool changed_since(const fs::path& path, std::timespec start) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  return std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) > std::pair(start.tv_sec, start.tv_nsec);
}

}  // namespace

CacheEntry::CacheEntry(const Words& key) {
  std::string joined;
  for (const std::string& part : key) joined += part + '\0';
  folder_ = cache_root() / "builds" / digest(joined);

  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error) fs::last_write_time(folder_, fs::file_time_type::clock::now(), error);
  if (error) {
    throw Failure("cannot use the cache '" + cache_root().string() + "': " + error.message() +
                  "; set TEGEL_CACHE_DIR to a folder that you can write");
  }
  const fs::path lock = folder_ / "lock";
  lock_ = open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock_ < 0 || flock(lock_, LOCK_EX) != 0) fail_with_errno("cannot lock", lock);
  clock_gettime(CLOCK_REALTIME, &opened_);
}

CacheEntry::~CacheEntry() { close(lock_); }

// The record is a digest and a path for each input, ended by a NUL, and then the digest of all that.
bool CacheEntry::is_current(const Words& products) const {
  for (const std::string& product : products) {
    if (!fs::exists(folder_ / product)) return false;
  }
  const std::string record = try_read(folder_ / "inputs").value_or("");
  const std::size_t size = record.rfind('\0') + 1;
  if (record.substr(size) != digest(record.substr(0, size))) return false;
  for (std::size_t at = 0; at < size; at = record.find('\0', at) + 1) {
    if (record.substr(at, digest_size) != file_digest(record.c_str() + at + digest_size)) return false;
  }
  return true;
}

void CacheEntry::store(const fs::path& from, const Words& products, const Paths& inputs) const {
  fs::remove(folder_ / "inputs");
  for (const std::string& product : products) replace_with_copy(from / product, folder_ / product);
  std::string record;
  for (const std::string& input : inputs) {
    record += file_digest(input) + input + '\0';
    if (changed_since(input, opened_)) return;
  }
  write_file(folder_ / "inputs", record + digest(record));
  remove_unused(folder_.parent_path());
}

fs::path lasting_copy(const fs::path& product) {
  const std::string content = file_digest(product);
  fs::path copy = product.parent_path() / (content + ".so");
  if (file_digest(copy) != content) replace_with_copy(product, copy);
  const auto now = fs::file_time_type::clock::now();
  fs::last_write_time(copy, now);
  for (const fs::directory_entry& file : fs::directory_iterator(product.parent_path())) {
    if (file.path().extension() == ".so" && file.last_write_time() < now - std::chrono::days(1)) fs::remove(file);
  }
  return copy;
}

}  // namespace tegel::cli
