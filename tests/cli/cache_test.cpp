#include <csignal>

#include "cli/build/source.hpp"
#include "workspace.hpp"

namespace tegel::cli {
namespace {

/// Builds through a wrapper that counts the links, and runs the scripts `compiled` and `after` once each compile or
/// link is done.
class Cache : public Workspace {
 protected:
  Cache() { write_compiler(""); }

  static void write_compiler(const std::string& comment) {
    std::string real;
    for (const std::string& word : host_compiler()) real += "'" + word + "' ";
    write_script("counting", real + R"("$@" || exit
case "$*" in *" -c "*) [ ! -e compiled ] || sh compiled;; esac
case "$*" in *libtegel.a*) printf x >> builds; [ ! -e after ] || sh after;; esac # )" +
                                 comment);
  }

  std::string counted(const Words& arguments) const { return output(arguments, {"CXX=./counting"}); }
  static std::size_t builds() { return read_file("builds").size(); }
};

TEST_F(Cache, RebuildsOnlyWhenContentChanges) {
  write("a.cpp", "#include \"outer.hpp\"\n" + printing("TEXT"));
  write("outer.hpp", "#include \"deep/inner.hpp\"");
  write("deep/inner.hpp", "#define TEXT \"one\"");
  EXPECT_EQ(counted({"a.cpp"}), "one");
  write("deep/inner.hpp", "#define TEXT \"one\"");
  EXPECT_EQ(counted({"a.cpp"}), "one");
  EXPECT_EQ(builds(), 1);

  const auto time = fs::last_write_time("deep/inner.hpp");
  write("deep/inner.hpp", "#define TEXT \"two\"");
  fs::last_write_time("deep/inner.hpp", time);
  EXPECT_EQ(counted({"a.cpp"}), "two");

  fs::remove("deep/inner.hpp");
  EXPECT_TRUE(refused(run({"a.cpp"}, {"CXX=./counting"}), "deep/inner.hpp"));
}

TEST_F(Cache, SeesAHeaderAppear) {
  write("a.cpp",
        "#include <text.hpp>\n#if __has_include(\"extra.hpp\")\n#define MORE \"!\"\n#else\n#define MORE\n#endif\n" +
            printing("TEXT MORE"));
  write("second/text.hpp", "#define TEXT \"second\"");
  const Words arguments{"a.cpp", "-Ifirst", "-I", "second"};
  EXPECT_EQ(counted(arguments), "second");
  write("first/text.hpp", "#define TEXT \"first\"");
  EXPECT_EQ(counted(arguments), "first");
  write("extra.hpp", "");
  EXPECT_EQ(counted(arguments), "first!");
}

TEST_F(Cache, SeesAnIncludeComeToMeanAnotherFile) {
  write("a.cpp", "#define NAMED(x) <x.hpp>\n#include NAMED(text)\n" + printing("TEXT"));
  for (const char* version : {"old", "new"})
    write(fs::path(version) / "text.hpp", "#define TEXT " + c_literal(version));
  const Words variables{"CPATH=early:current"};
  fs::create_symlink("old", "current");
  EXPECT_EQ(output({"a.cpp"}, variables), "old");
  fs::remove("current");
  fs::create_symlink("new", "current");
  EXPECT_EQ(output({"a.cpp"}, variables), "new");
  write("early/text.hpp", "#define TEXT \"early\"");
  EXPECT_EQ(output({"a.cpp"}, variables), "early");
}

TEST_F(Cache, KeepsBuildsApartByFlagsAndCompiler) {
  write("a.cpp", printing("TEXT"));
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(counted({"a.cpp", "-DTEXT=\"a\""}), "a");
    EXPECT_EQ(counted({"a.cpp", "-DTEXT=\"b\""}), "b");
  }
  EXPECT_EQ(builds(), 2);
  write_compiler("upgraded");
  counted({"a.cpp", "-DTEXT=\"a\""});
  EXPECT_EQ(builds(), 3);
}

TEST_F(Cache, AnEditDuringTheBuildIsNotLost) {
  write("a.cpp", "#include \"text.hpp\"\n" + printing("TEXT"));
  write("text.hpp", "#define TEXT \"old\"");
  write("after", "echo '#define TEXT \"new\"' > text.hpp; rm after");
  EXPECT_EQ(counted({"a.cpp"}), "old");
  EXPECT_EQ(counted({"a.cpp"}), "new");
}

TEST_F(Cache, StartsAgainAfterAnEditThatTheCompilerMayHaveSeen) {
  write("a.cpp", printing("\"old\""));
  write("b.cpp", printing("\"new\""));
  write("compiled", "cp b.cpp a.cpp; rm compiled");
  EXPECT_EQ(counted({"a.cpp"}), "new");
  write("compiled", "echo >> a.cpp");
  EXPECT_TRUE(refused(run({"a.cpp", "-DOTHER"}, {"CXX=./counting"}), "changes during every attempt"));
}

TEST_F(Cache, KeepsNothingOfAKilledBuild) {
  write("a.cpp", printing("\"ran\""));
  write("after", "rm after; kill -KILL $PPID");
  EXPECT_TRUE(refused(run({"a.cpp"}, {"CXX=./counting"}), "the compiler was stopped (Killed)"));
  write("after", "rm after; kill -KILL $(cat tegel.pid)");
  const Words variables{"CXX=./counting", "TMPDIR=" + fs::current_path().string()};
  EXPECT_EQ(call({"sh", "-c", "echo $$ > tegel.pid; exec \"$TEGEL\" run a.cpp"}, variables).status, 128 + SIGKILL);
  EXPECT_EQ(counted({"a.cpp"}), "ran");
  EXPECT_EQ(builds(), 3);
  EXPECT_TRUE(fs::is_empty("cache/work"));
}

TEST_F(Cache, StaysWithinItsLimitAndLogsCompiles) {
  write("a.cpp", printing("TEXT"));
  const Words variables{"TEGEL_CACHE_SIZE=1K", "TEGEL_LOG=1"};
  EXPECT_TRUE(output({"a.cpp", "-DTEXT=\"a\""}, variables).starts_with("tegel: compiled a.cpp in "));
  EXPECT_TRUE(output({"a.cpp", "-DTEXT=\"b\""}, variables).ends_with(" s\nb"));
  EXPECT_EQ(output({"a.cpp", "-DTEXT=\"b\""}, variables), "b");
  EXPECT_EQ(std::distance(fs::directory_iterator("cache/builds"), {}), 1);
}

TEST_F(Cache, PrecompiledHeadersChangeNoMeaning) {
  // A small header of Tegel's serves as well as a large one.
  const std::string tegel = "#include <limits.h>\n#include <tegel/base/index.hpp>\n";
  write_script("spying", "case \"$*\" in *preamble.hpp*' -c '*) printf x >> uses;; esac; exec ./counting \"$@\"");
  const auto result = [&](const std::string& text, Words arguments = {}) {
    write("a.cpp", text);
    arguments.emplace_back("a.cpp");
    const Finished finished = run(arguments, {"CXX=./spying"});
    return finished.output + std::to_string(finished.status);
  };
  EXPECT_EQ(result(tegel + "int main() { return 1; }"), "1");
  EXPECT_EQ(result(tegel + "int main() { return tegel::ceil_div(9, 2); }"), "5");
  EXPECT_EQ(read_file("uses"), "x");
  write("own.hpp", "#ifndef OWN\n#define OWN 2\n" + tegel + "#endif\n");
  EXPECT_EQ(result("#include \"own.hpp\"\nint main() { return OWN + MORE; }", {"-DMORE=4"}), "6");
  EXPECT_EQ(read_file("uses"), "xx");

  const std::string asks = "#ifdef INT_MAX\n#define SEEN 8\n#else\n#define SEEN 7\n#endif\n";
  EXPECT_EQ(result(asks + tegel + "int main() { return SEEN; }"), "7");
  EXPECT_EQ(result("#define ceil_div up\n" + tegel + "#undef ceil_div\nint main() { return tegel::up(7, 2); }"), "4");
  EXPECT_EQ(result(tegel + "int main() { return tegel::ceil_div(7, 3); }", {"-Dceil_div=up"}), "3");
  EXPECT_EQ(result("#include <limits.h>\nint tegel = 9;\nint main() { return tegel; }"), "9");
  EXPECT_EQ(read_file("uses"), "xx");
}

TEST_F(Cache, RunsAtOnceShareOneBuild) {
  write("a.cpp", printing("\"x\""));
  EXPECT_EQ(call({"sh", "-c", "for i in 1 2 3 4 5 6; do \"$TEGEL\" run a.cpp & done; wait"}, {"CXX=./counting"}).output,
            "xxxxxx");
  EXPECT_EQ(builds(), 1);
}

TEST_F(Cache, ARunningProgramDoesNotHoldUpItsRebuild) {
  write("a.cpp",
        "#include <stdlib.h>\nint main() { return system(\"cp b.cpp a.cpp; timeout 60 \\\"$TEGEL\\\" run a.cpp\"); }");
  write("b.cpp", printing("\"rebuilt\""));
  EXPECT_EQ(output({"a.cpp"}), "rebuilt");
}

TEST_F(Cache, RecoversFromDamageAndForgetsOldBuilds) {
  write("a.cpp", printing("\"ran\""));
  counted({"a.cpp"});
  const fs::path entry = *fs::directory_iterator("cache/builds");
  fs::resize_file(entry / "program", 4001);
  EXPECT_EQ(counted({"a.cpp"}), "ran");
  fs::remove(entry / "program");
  EXPECT_EQ(counted({"a.cpp"}), "ran");
  EXPECT_EQ(builds(), 3);

  fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::days(31));
  counted({"a.cpp", "-DOTHER"});
  EXPECT_FALSE(fs::exists(entry));
}

}  // namespace
}  // namespace tegel::cli
