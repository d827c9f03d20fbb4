#include "workspace.hpp"

namespace tegel::cli {
namespace {

/// Builds through a wrapper that counts the links, and runs the script `after` once each is done.
class Cache : public Workspace {
 protected:
  Cache() { write_compiler(""); }

  static void write_compiler(const std::string& comment) {
    std::string real;
    for (const std::string& word : host_compiler()) real += "'" + word + "' ";
    write_script("counting", real + R"("$@" || exit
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
  fs::resize_file(entry / "inputs", 40);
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
