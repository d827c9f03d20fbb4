#include "headroom.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>

namespace tegel::check {
namespace {

/// The number that follows the word `name` in a file, or with no name, that starts it.
std::optional<std::int64_t> number_in(const std::filesystem::path& path, const std::string& name = "") {
  std::ifstream file(path);
  for (std::string word; word != name && file >> word;) continue;
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

struct Hierarchy {
  /// How its line in /proc/self/cgroup goes on after the number.
  std::string tag;
  const char *mount, *limit, *usage;
  std::string totals;
};

std::int64_t headroom_in(const Hierarchy& kind, const std::filesystem::path& mount, std::filesystem::path group) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (;; group = group.parent_path()) {
    const std::filesystem::path folder = mount / group;
    if (const auto limit = number_in(folder / kind.limit)) {
      std::int64_t used = number_in(folder / kind.usage).value_or(0);
      for (const char* files : {"active_file", "inactive_file"}) {
        used -= number_in(folder / "memory.stat", kind.totals + files).value_or(0);
      }
      least = std::min(least, *limit - std::max<std::int64_t>(used, 0));
    }
    if (group.empty()) return least;
  }
}

}  // namespace

std::int64_t memory_headroom(const std::string& root) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  if (const auto available = number_in(root + "proc/meminfo", "MemAvailable:")) {
    least = (*available + number_in(root + "proc/meminfo", "SwapFree:").value_or(0)) * 1024;
  }
  const Hierarchy kinds[] = {
      {"::/", "sys/fs/cgroup", "memory.max", "memory.current", ""},
      {":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}};
  std::ifstream groups(root + "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& kind : kinds) {
      if (const std::size_t at = line.find(kind.tag); at != line.npos) {
        least = std::min(least, headroom_in(kind, root + kind.mount, line.substr(at + kind.tag.size())));
      }
    }
  }
  return least;
}

}  // namespace tegel::check
