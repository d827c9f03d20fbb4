#include <nlohmann/json.hpp>

#include "workspace.hpp"

namespace tegel::cli {
namespace {

/// One program for most tests, since each build takes seconds. Its argument says what it does.
const std::string program = R"(#include <tegel/tegel.hpp>
using namespace tegel;
TEGEL_FN void column(Thread t, Span<float> out, Shared<float, dyn, dyn> cells) {  // <script>"&
  for (int i = 0; i < 32; ++i) cells(i, t.lane()) = 1;
  t.barrier();
  out(t.lane()) = cells(t.lane(), 0) * 0.1;
  t.barrier();
  if (t.lane() < sizeof(float)) out(t.lane()) += 1;
}
TEGEL_FN void stuck(Thread, Span<int> flag) {
  while (atomic_load(flag(0)) == 0) continue;
}
int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  Queue q;
  while (mode == "stuck") q.launch<stuck>(Grid::over(1), q.upload(std::vector{0}));
  auto out = q.allocate<float>(mode.starts_with("short") ? 30 : 32);
  q.launch<column>(Grid{.blocks = 1, .threads = 32}, out, Coord{32, mode == "padded" ? 33 : 32});
  std::printf("%g\n", q.download(out)[0] * 10.0);
  if (mode.ends_with("crash")) std::abort();
  return mode == "fail" ? 7 : 0;
}
)";

/// One for the ways in which a run can go astray.
const std::string wayward = R"(#include <tegel/tegel.hpp>
#include <csignal>
#include <sys/wait.h>
using namespace tegel;
TEGEL_FN void ending(Thread t, Span<int> data, char how) {
  const int next = data(t.global.x + 1);
  if (t.global.x < 2) return;
  if (how == 'd') data(3 * t.global.y) = 7 / next;
  if (how == 'a') std::abort();
  if (how == 't') __builtin_trap();
  if (how == 'e') std::exit(0);
  if (how == 'k') std::raise(SIGKILL);
}
TEGEL_FN void mirror(Thread t, Span<int> data, Shared<int, 3> cells) {
  cells(t.local.x) = 1;
  t.barrier();
  data(t.global.x) = cells(2 - t.local.x);
}
TEGEL_FN void sparse(Thread t, Span<char> data) { data(t.global.x * 256) = 1; }
int main(int, char** argv) {
  const std::string mode = argv[1];
  Queue q;
  if (mode == "fork" && fork() != 0) return wait(nullptr) < 0;
  if (mode == "read" || mode == "once") {
    char count = '0';
    if (mode == "read" && read(0, &count, 1) != 1) return 0;
    if (mode == "once" && std::remove("ticket") == 0) count = '2';
    if (count > '0') q.launch<mirror>(Grid{.blocks = count - '0', .threads = 3}, q.allocate<int>(30));
  } else if (mode == "churn") {
    for (int i = 0; i < 150; ++i) q.launch<sparse>(Grid::over(3), q.allocate<char>(5'000'000));
  } else if (mode == "huge") {
    q.launch<ending>(Grid::over(3), q.upload(std::vector<int>(3)), ' ');
    q.launch<sparse>(Grid::over(200'000), q.allocate<char>(200'000 * 256));
  } else if (mode == "wait") {
    return std::system(argv[2]) < 0;
  } else {
    q.launch<ending>(Grid::over(3), q.upload(std::vector<int>(3)), mode[0]);
  }
}
)";

class Check : public WarmWorkspace {
 protected:
  Finished tegel(const std::string& command, const Words& arguments, const Words& variables = {}) const {
    Words words{TEGEL_PROGRAM, command, name};
    append(words, arguments);
    return call(words, variables);
  }

  const std::string name = "<b>&\"é.cpp";
};

TEST_F(Check, ReportsAndProfilesAProgram) {
  write(name, program);
  const Finished clean = tegel("check", {"--barriers"});
  EXPECT_EQ(clean.status, 0) << clean.output;
  EXPECT_TRUE(holds(clean.output, name + ":6: warning: a double turns"));
  EXPECT_TRUE(holds(clean.output, name + ":8: warning: a signed value is compared as unsigned"));
  EXPECT_TRUE(holds(clean.output, name + ":5: note: needed; without it"));
  EXPECT_TRUE(holds(clean.output, name + ":7: note: not needed in this run"));
  EXPECT_TRUE(holds(clean.output, "\n11\n"));
  EXPECT_TRUE(holds(clean.output, "tegel: no errors and 2 warnings in 1 launch\n"));

  EXPECT_EQ(tegel("check", {"--", "fail"}).status, 3);
  EXPECT_EQ(tegel("check", {"--", "crash"}).status, 3);
  const Finished stuck = tegel("check", {"--", "stuck"});
  EXPECT_EQ(stuck.status, 1);
  EXPECT_TRUE(holds(stuck.output, ":11: error: thread 0 waits for flag(0) to change"));

  // A finding outlasts the crash that follows it.
  const Finished found = tegel("check", {"--json", "report.json", "--", "short crash"});
  EXPECT_EQ(found.status, 1);
  EXPECT_TRUE(holds(found.output, name + ":6: error: out(30) is outside its extent (30) [out-of-bounds]\n  note: "));
  const nlohmann::json report = nlohmann::json::parse(read_file("report.json"));
  EXPECT_EQ(report["version"], 1);
  EXPECT_EQ(report["errors"], 1);
  EXPECT_EQ(report["findings"][0]["kind"], "double-promotion");
  const nlohmann::json& error = report["findings"][2];
  EXPECT_EQ(error["file"], name);
  EXPECT_EQ(error["line"], 6);
  EXPECT_EQ(error["tensor"], "out");
  EXPECT_EQ(error["count"], 2);
  EXPECT_EQ(error["thread"], nlohmann::json({30, 0, 0}));

  const Finished profile = tegel("profile", {"--html", "page.html", "--json", "profile.json"});
  EXPECT_EQ(profile.status, 0);
  EXPECT_TRUE(holds(profile.output, "32.0 wavefronts    1.0  32-way conflict"));
  EXPECT_EQ(nlohmann::json::parse(read_file("profile.json"))["profile"][1]["worst"]["ways"], 32);
  const std::string page = read_file("page.html");
  EXPECT_TRUE(holds(page, "<svg"));
  EXPECT_TRUE(holds(page, "// &#60;script&#62;&#34;&#38;"));
  for (const char* unwanted : {"<script", "<b>&", "http"}) EXPECT_FALSE(holds(page, unwanted));
  EXPECT_FALSE(holds(tegel("profile", {"--", "padded"}).output, "conflict"));

  if (!find_program("gdb")) return;
  const Finished stopped = tegel("check", {"--debugger", "gdb -batch -nx", "--", "short"});
  EXPECT_TRUE(holds(stopped.output, "Breakpoint 1, "));
}

TEST_F(Check, CopesWithAWaywardProgram) {
  write("a.cpp", wayward);
  const auto shell = [&](const std::string& line) {
    return call({"sh", "-c", "check() { \"$TEGEL\" check a.cpp \"$@\"; }; " + line});
  };
  const std::string finding = "a.cpp:6: error: data(3) is outside its extent (3) [out-of-bounds]";
  for (const auto& [mode, words] : {std::pair{"divide", "a.cpp:8: error: thread 2 divides an integer by 0"},
                                    {"abort", "a.cpp:9: error: thread 2 aborts"},
                                    {"trap", "a.cpp:10: error: thread 2 runs into a trap"},
                                    {"exit", "1 error in 1 launch"},
                                    {"kill", "the program ended with status 137"},
                                    {"fork", "1 error in 1 launch"}}) {
    const Finished finished = shell(std::string("check -- ") + mode);
    EXPECT_EQ(finished.status, 1) << mode;
    EXPECT_TRUE(holds(finished.output, finding));
    EXPECT_EQ(finished.output.find(finding), finished.output.rfind(finding)) << finished.output;
    EXPECT_TRUE(holds(finished.output, words));
  }

  write("input", "x2rest");
  for (const char* line : {"{ dd bs=1 count=1 status=none; check --barriers -- read; } < input",
                           "{ printf 2; yes; } | check --barriers -- read"}) {
    EXPECT_TRUE(holds(shell(line).output, "a.cpp:16: note: needed; without it"));
  }
  EXPECT_TRUE(shell("printf 2rest | { check --barriers -- read; cat; }").output.ends_with("launch\nrest"));
  EXPECT_TRUE(holds(shell("touch ticket; check --barriers -- once").output, "a.cpp:16: note: cannot tell"));

  EXPECT_TRUE(holds(shell("check -- wait 'timeout 60 \"$TEGEL\" check a.cpp -- exit'").output, finding));

  const std::string limited = "ulimit -v 600000; ";
  EXPECT_EQ(shell(limited + "check -- churn").output, "tegel: no errors in 150 launches\n");
  const Finished huge = shell(limited + "check -- huge");
  EXPECT_EQ(huge.status, 1);
  EXPECT_TRUE(holds(huge.output, finding));
  EXPECT_TRUE(holds(huge.output, "a.cpp:33: error: the checker has no memory left for this launch [out-of-memory]"));
  EXPECT_TRUE(holds(huge.output, "--sample N"));
  EXPECT_TRUE(holds(shell(limited + "check --sample 2 -- huge").output, "tegel: 1 error in 2 launches"));
}

TEST_F(Check, MissesADebuggerBeforeItBuilds) {
  write(name, "no program");
  EXPECT_TRUE(refused(tegel("check", {"--debugger", "no-such-debugger"}), "'no-such-debugger' was not found"));
}

TEST_F(Check, RefusesAWrongCall) {
  write(name, program);
  EXPECT_TRUE(refused(tegel("check", {"--json", "no/such/folder.json"}), "cannot write"));
  EXPECT_TRUE(refused(tegel("check", {"--json", name}), "which is the source file"));
  EXPECT_TRUE(refused(tegel("profile", {"--html", "."}), "Is a directory"));
  EXPECT_TRUE(refused(tegel("check", {"--sample", "0"}), "--sample"));
  write(name, "int main() { return nothing; }");
  EXPECT_TRUE(refused(tegel("check", {}), "cannot build"));
}

TEST_F(Check, BoundsChecksWorkWithoutTheChecker) {
  write(name, program);
  const Finished finished = tegel("run", {"-g", "--bounds-checks", "--", "short"});
  EXPECT_NE(finished.status, 0);
  EXPECT_TRUE(holds(finished.output, name + ":6: error: index (30) is outside the extent (30) of a view"));
}

}  // namespace
}  // namespace tegel::cli
