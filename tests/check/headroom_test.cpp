#include "check/headroom.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace tegel::check {
namespace {

TEST(Headroom, IsTheLeastOfTheMachineAndItsControlGroups) {
  std::string root = testing::TempDir() + "tegel-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  root += '/';
  const auto put = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  };
  put("proc/meminfo", "MemTotal: 99 kB\nMemAvailable: 7 kB\nSwapFree: 2 kB\n");
  put("proc/self/cgroup", "4:memory:/job\n0::/user/shell\n");
  put("sys/fs/cgroup/user/shell/memory.max", "max\n");
  EXPECT_EQ(memory_headroom(root), 9 * 1024);
  put("sys/fs/cgroup/user/memory.max", "5000\n");
  put("sys/fs/cgroup/user/memory.current", "4000\n");
  put("sys/fs/cgroup/user/memory.stat", "anon 3700\ninactive_file 100\nactive_file 200\n");
  EXPECT_EQ(memory_headroom(root), 1300);
  put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "900\n");
  put("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "850\n");
  put("sys/fs/cgroup/memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 7\n");
  EXPECT_EQ(memory_headroom(root), 57);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace tegel::check
