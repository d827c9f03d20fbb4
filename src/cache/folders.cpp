#include "folders.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <vector>

#include "store.hpp"

namespace tegel::cache {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// What can be listed of a folder that others may be changing.
std::vector<fs::path> listing(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) paths.push_back(*it);
  return paths;
}

bool is_digest(const std::string& name) {
  return name.size() == digest_size && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// False if another holds the lock. Where the file system has no locks, builders only repeat each other's work.
bool take_lock(int descriptor, int operation) {
  while (flock(descriptor, operation) != 0) {
    if (errno != EINTR) return errno != EWOULDBLOCK;
  }
  return true;
}

struct Stored {
  fs::path folder;
  fs::file_time_type used;
  std::uintmax_t bytes = 0;
};

std::vector<Stored> oldest_first(const fs::path& root) {
  std::vector<Stored> all;
  for (const fs::path& folder : listing(root / "builds")) {
    std::error_code error;
    Stored stored{folder, fs::last_write_time(folder, error)};
    if (error || !is_digest(folder.filename())) continue;
    for (const fs::path& file : listing(folder)) {
      if (const std::uintmax_t bytes = fs::file_size(file, error); !error) stored.bytes += bytes;
    }
    all.push_back(std::move(stored));
  }
  std::sort(all.begin(), all.end(), [](const Stored& a, const Stored& b) { return a.used < b.used; });
  return all;
}

/// False if the entry is in use, or has been since it was listed.
bool evict(const fs::path& root, const Stored& stored) {
  const Claim claim(root, stored.folder.filename(), false);
  if (!claim) return false;
  const int seal = open((stored.folder / seal_file).c_str(), O_RDWR | O_CLOEXEC);
  std::error_code error;
  const bool is_idle =
      (seal < 0 || take_lock(seal, LOCK_EX | LOCK_NB)) && fs::last_write_time(stored.folder, error) == stored.used;
  if (is_idle) claim.discard();
  if (seal >= 0) close(seal);
  return is_idle;
}

}  // namespace

fs::path root_folder() {
  if (const std::string chosen = setting("TEGEL_CACHE_DIR"); !chosen.empty()) return fs::absolute(chosen);
  if (const fs::path shared = setting("XDG_CACHE_HOME"); shared.is_absolute()) return shared / "tegel";
  std::string home = setting("HOME");
  if (home.empty()) {
    passwd user{};
    passwd* found = nullptr;
    char text[4096];
    if (getpwuid_r(getuid(), &user, text, sizeof text, &found) == 0 && found != nullptr) home = user.pw_dir;
  }
  return fs::absolute(home + "/.cache/tegel");
}

std::uintmax_t size_limit() {
  const std::string text = setting("TEGEL_CACHE_SIZE");
  if (text.empty()) return std::uintmax_t{2} << 30;
  std::uint32_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::size_t unit = std::string_view("KMG").find(text.back());
  if (error != std::errc{} || rest != &text.back() || unit == std::string_view::npos) {
    throw Error("TEGEL_CACHE_SIZE is '" + text + "'; give a whole number and K, M or G, as in 500M");
  }
  return std::uintmax_t{count} << (10 * (unit + 1));
}

void fail_to_write(int error_number) {
  const bool is_full = error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG;
  throw Error("cannot use the cache '" + root_folder().string() +
              "': " + std::generic_category().message(error_number) + "; set TEGEL_CACHE_DIR to a folder " +
              (is_full ? "with more room" : "that you can write"));
}

Claim::Claim(const fs::path& root, const std::string& name, bool waits)
    : entry_(root / "builds" / name), lock_(root / "work" / name) {
  for (const fs::path& folder : {entry_.parent_path(), lock_.parent_path()}) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error && waits) fail_to_write(error.value());
  }
  while (true) {
    const int descriptor = open(lock_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0 && waits) fail_to_write(errno);
    if (descriptor < 0) return;
    const bool is_locked = take_lock(descriptor, waits ? LOCK_EX : LOCK_EX | LOCK_NB);
    // The previous holder removes the file, so the lock counts only if the name still means it.
    struct stat held {};
    struct stat named {};
    if (is_locked && fstat(descriptor, &held) == 0 && stat(lock_.c_str(), &named) == 0 && held.st_ino == named.st_ino) {
      descriptor_ = descriptor;
      return;
    }
    close(descriptor);
    if (!is_locked) return;
  }
}

Claim::~Claim() {
  if (descriptor_ < 0) return;
  std::error_code ignored;
  for (const fs::path& path : listing(lock_.parent_path())) {
    if (path != lock_ && path.stem() == lock_.filename()) fs::remove_all(path, ignored);
  }
  unlink(lock_.c_str());
  flock(descriptor_, LOCK_UN);  // closing would not do, if another thread has forked
  close(descriptor_);
}

fs::path Claim::new_folder() const {
  std::string name = lock_.string() + ".XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_to_write(errno);
  std::error_code ignored;
  fs::permissions(name, fs::status(entry_.parent_path(), ignored).permissions(), ignored);
  return name;
}

void Claim::discard() const {
  const fs::path away = lock_.string() + ".old";
  std::error_code ignored;
  fs::remove_all(away, ignored);
  fs::rename(entry_, away, ignored);
}

void trim(const fs::path& root, std::uintmax_t limit) {
  for (const fs::path& path : listing(root / "work")) {
    if (!is_digest(path.stem())) continue;
    const Claim abandoned(root, path.stem(), false);
  }
  const std::vector<Stored> all = oldest_first(root);
  std::uintmax_t total = 0;
  for (const Stored& stored : all) total += stored.bytes;
  const auto now = fs::file_time_type::clock::now();
  for (const Stored& stored : all) {
    if (stored.used > now || (total <= limit && stored.used > now - std::chrono::days(30))) break;
    if (evict(root, stored)) total -= stored.bytes;
  }
}

}  // namespace tegel::cache
