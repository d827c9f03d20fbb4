#include "cache/store.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "cache/progress.hpp"

namespace tegel::cache {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class Store : public testing::Test {
 protected:
  Store() {
    std::string name = fs::temp_directory_path() / "tegel-XXXXXX";
    root = mkdtemp(name.data());
    setenv("TEGEL_CACHE_DIR", root.c_str(), 1);
    unsetenv("TEGEL_CACHE_SIZE");
    unsetenv("TEGEL_LOG");
  }
  ~Store() override { fs::remove_all(root); }

  /// An entry whose one product is 1000 times the letter.
  Entry letters(char letter) {
    return get({{letter}}, "letters", [&](const fs::path& folder) {
      ++builds;
      write(folder / "text", std::string(1000, letter));
    });
  }

  std::string error_of(char letter) {
    try {
      letters(letter);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  fs::path root;
  std::atomic<int> builds = 0;
};

TEST_F(Store, BuildsOnceForEachKey) {
  const Builder count = [&](const fs::path&) { ++builds; };
  EXPECT_EQ(get({"ab", "c"}, "", count).folder(), get({"ab", "c"}, "", count).folder());
  EXPECT_EQ(builds, 1);
  get({"a", "bc"}, "", count);
  EXPECT_EQ(builds, 2);
}

TEST_F(Store, ThreadsShareOneBuild) {
  const Builder slow = [&](const fs::path& folder) {
    ++builds;
    write(folder / "text", "half");
    std::this_thread::sleep_for(50ms);
    write(folder / "text", "whole");
  };
  std::vector<std::thread> threads(7);
  for (std::thread& thread : threads) thread = std::thread([&] { EXPECT_EQ(get({}, "", slow).read("text"), "whole"); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(builds, 1);
}

TEST_F(Store, BuildsADamagedEntryAgain) {
  const Entry in_use = letters('a');
  const fs::path& folder = in_use.folder();
  const std::function<void()> damages[] = {[&] { fs::resize_file(folder / "text", 999); },
                                           [&] { write(folder / "text", std::string(1000, 'b')); },
                                           [&] { fs::remove(folder / "text"); },
                                           [&] { fs::resize_file(folder / ".seal", 3); },
                                           [&] { fs::remove(folder / ".seal"); },
                                           [&] { fs::remove_all(folder), write(folder, "a file"); },
                                           [&] { fs::remove_all(root); }};
  for (const auto& damage : damages) {
    damage();
    EXPECT_EQ(letters('a').read("text"), std::string(1000, 'a'));
  }
  EXPECT_EQ(builds, 8);
}

TEST_F(Store, KeepsNothingOfABuilderThatFailsOrIsKilled) {
  const auto half_built = [](const char* key, void (*end)()) {
    get({key}, "", [&](const fs::path& folder) { write(folder / "text", "half"), end(); });
  };
  EXPECT_THROW(half_built("a", [] { throw std::logic_error(""); }), std::logic_error);
  for (const char* key : {"a", "b"}) {
    EXPECT_EXIT(half_built(key, [] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  }
  EXPECT_EQ(letters('a').read("text"), std::string(1000, 'a'));
  EXPECT_TRUE(fs::is_empty(root / "work"));
}

TEST_F(Store, EvictsTheLeastRecentlyUsed) {
  setenv("TEGEL_CACHE_SIZE", "3K", 1);
  const fs::path a = letters('a').folder(), b = letters('b').folder(), c = letters('c').folder();
  for (const fs::path& folder : {a, b}) fs::last_write_time(folder, fs::last_write_time(c) - (folder == a ? 2h : 1h));
  letters('a');
  letters('d');
  EXPECT_TRUE(fs::exists(a) && fs::exists(c));
  EXPECT_FALSE(fs::exists(b));
}

TEST_F(Store, NeverEvictsWhatIsInUse) {
  setenv("TEGEL_CACHE_SIZE", "0K", 1);
  const Entry held = letters('a');
  letters('b').linger();
  const fs::path lingering = letters('b').folder(), idle = letters('c').folder();
  EXPECT_EQ(letters('d').read("text"), std::string(1000, 'd'));
  EXPECT_TRUE(fs::exists(held.folder()) && fs::exists(lingering));
  EXPECT_FALSE(fs::exists(idle));

  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 100; ++i) EXPECT_EQ(letters("xyz"[i % 3]).read("text"), std::string(1000, "xyz"[i % 3]));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Store, RefusesASizeThatItCannotRead) {
  for (const char* size : {"5", "G", "-1G", "1.5G", "2GB", "99999999999G"}) {
    setenv("TEGEL_CACHE_SIZE", size, 1);
    EXPECT_TRUE(error_of('a').starts_with("TEGEL_CACHE_SIZE is")) << size;
  }
}

TEST_F(Store, ReadOnlyItServesWhatItHas) {
  letters('a');
  fs::remove(root / "work");
  write(root / "work", "");  // permissions would not stop the superuser
  EXPECT_EQ(letters('a').read("text"), std::string(1000, 'a'));
  EXPECT_TRUE(error_of('b').ends_with("set TEGEL_CACHE_DIR to a folder that you can write"));
}

TEST_F(Store, FullItSaysSoAndRecovers) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = error_of('a');
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(error.ends_with("set TEGEL_CACHE_DIR to a folder with more room")) << error;
  EXPECT_EQ(letters('a').read("text"), std::string(1000, 'a'));
}

TEST_F(Store, TellsOfCompiles) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_TRUE(screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0);
  const int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);
  report_progress_to(terminal);
  letters('a');
  setenv("TEGEL_LOG", "1", 1);
  letters('a');
  get({}, "slow.cpp", [](const fs::path&) { std::this_thread::sleep_for(2300ms); });
  report_progress_to(STDERR_FILENO);
  close(terminal);
  std::string shown;
  for (char c = 0; read(screen, &c, 1) == 1;) shown += c;
  close(screen);
  EXPECT_TRUE(shown.starts_with("tegel: compiling slow.cpp ...\r\ntegel: compiled slow.cpp in ")) << shown;
}

}  // namespace
}  // namespace tegel::cache
