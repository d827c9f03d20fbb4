#include <algorithm>
#include <csignal>

#include "workspace.hpp"

namespace tegel::cli {
namespace {

using RunCommand = Workspace;

TEST_F(RunCommand, PassesArgumentsInputStatusAndSignals) {
  write("echo.cpp", R"(
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  if (argc == 1) abort();
  for (int i = 0; i < argc; ++i) printf("[%s]", argv[i]);
  for (int c; (c = getchar()) != EOF;) putchar(c);
  return 7;
})");
  const Finished finished = run({"echo.cpp", "--", awkward, "", "--help", "--", "-g"});
  EXPECT_EQ(finished.output, "[echo][" + awkward + "][][--help][--][-g]");
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(call({"sh", "-c", "echo typed | \"$TEGEL\" run echo.cpp -- x"}).output, "[echo][x]typed\n");
  EXPECT_EQ(run({"echo.cpp"}).status, 128 + SIGABRT);
}

TEST_F(RunCommand, TakesAnyPath) {
  const std::string source = awkward + "/" + awkward + ".cpp";
  write(source, "#include \"beside.hpp\"\n#include <far.hpp>\n" + printing("BESIDE FAR TEXT"));
  write(awkward + "/beside.hpp", "#define BESIDE \"1\"");
  write("-" + awkward + "/far.hpp", "#define FAR \"2\"");
  const Words arguments{source, "-I-" + awkward, "-D", "TEXT=\"$x, `y`\""};
  EXPECT_EQ(output(arguments), "12$x, `y`");
  write(awkward + "/beside.hpp", "#define BESIDE \"3\"");
  EXPECT_EQ(output(arguments), "32$x, `y`");

  for (const char* name : {"-g.cpp", "@file.cpp", "no_extension", "kernel.cu"}) {
    write(name, printing("\"ran\""));
    EXPECT_EQ(output({name}), "ran") << name;
  }
  EXPECT_EQ(output({"--", "-g.cpp"}), "ran");
}

TEST_F(RunCommand, TakesByteOrderMarkAndCrlf) {
  write("windows.cpp", "\xef\xbb\xbf#define CODE \\\r\n 5\r\nint main() { return CODE + __LINE__; }\r\n");
  EXPECT_EQ(run({"windows.cpp"}).status, 8);
}

TEST_F(RunCommand, RefusesWrongCalls) {
  write("ok.cpp", "int main() {}");
  write("wide.cpp", std::string("\xff\xfei\0n\0t\0", 8));
  EXPECT_TRUE(refused(call({TEGEL_PROGRAM}), "Usage"));
  EXPECT_TRUE(refused(call({TEGEL_PROGRAM, "walk"}), "no command 'walk'"));
  EXPECT_TRUE(refused(run({}), "no FILE"));
  EXPECT_TRUE(refused(run({"absent.cpp"}), "'absent.cpp': No such file"));
  EXPECT_TRUE(refused(run({"."}), "Is a directory"));
  EXPECT_TRUE(refused(run({"wide.cpp"}), "save it as UTF-8"));
  EXPECT_TRUE(refused(run({TEGEL_PROGRAM}), "binary file"));
  EXPECT_TRUE(refused(run({"ok.cpp", "extra"}), "go after --"));
  EXPECT_TRUE(refused(run({"ok.cpp", "--device", "tpu"}), "'tpu'; the devices are cpu, cuda"));
  EXPECT_TRUE(refused(run({"ok.cpp"}, {"TEGEL_DEVICE=cuda:x"}), "TEGEL_DEVICE is 'cuda:x'"));
  EXPECT_TRUE(refused(run({"ok.cpp", "--arch", "sm_60"}), "sm_75 or later"));
  EXPECT_TRUE(refused(run({"ok.cpp", "-D", "=1"}), "NAME=VALUE"));
  EXPECT_TRUE(refused(run({"ok.cpp", "--debugger", "no-such-debugger"}), "'no-such-debugger' was not found"));
  EXPECT_TRUE(refused(run({"ok.cpp"}, {"CXX=no-such-compiler"}), "CXX names 'no-such-compiler'"));
  EXPECT_TRUE(refused(run({"ok.cpp"}, {"TEGEL_CACHE_DIR=ok.cpp"}), "set TEGEL_CACHE_DIR"));
  EXPECT_TRUE(refused(run({"ok.cpp", "-o", "./ok.cpp"}), "which is the source"));
  EXPECT_TRUE(refused(run({"ok.cpp", "-o", "absent/ok"}), "cannot write 'absent/ok'"));
  EXPECT_EQ(read_file("ok.cpp"), "int main() {}");
  EXPECT_EQ(run({"--help"}).status, 0);
}

TEST_F(RunCommand, AFailedBuildNamesTheLineAndRunsNothingStale) {
  write("my dir/a.cpp", printing("\"old\""));
  EXPECT_EQ(output({"my dir/a.cpp"}), "old");
  write("my dir/a.cpp", "\nint main() { return missing; }");
  const Finished finished = run({"my dir/a.cpp"});
  EXPECT_TRUE(refused(finished, "my dir/a.cpp:2:"));
  EXPECT_FALSE(holds(finished.output, "old"));
}

TEST_F(RunCommand, PutsTheLibrarysRefusalFirstAtTheUsersLine) {
  const std::string call = "  load(blk, m);";
  write("a.cpp",
        "#include <tegel/tegel.hpp>\nvoid f(tegel::Block<32> blk, tegel::Matrix<float> m) {\n" + call + "\n}\n");
  const Finished finished = run({"a.cpp"});
  EXPECT_TRUE(refused(finished, call));
  EXPECT_TRUE(finished.output.starts_with("a.cpp:3: error: load needs a static shape; write")) << finished.output;
  EXPECT_LT(std::ranges::count(finished.output, '\n'), 6);
}

TEST_F(RunCommand, SaysHowToLaunchAKernelThatIsNamedLikeALibraryFunction) {
  write("step.cpp",
        "#include <tegel/tegel.hpp>\nusing namespace tegel;\nTEGEL_FN void step(Thread) {}\n"
        "int main() { Queue().launch<step>(Grid{}); }\n");
  EXPECT_TRUE(refused(run({"step.cpp"}), "write launch<::step>"));
}

TEST_F(RunCommand, WarnsOfDoublesInAKernelsArithmeticAlone) {
  const std::string start = "#include <stdio.h>\n#define TEGEL_FN\nTEGEL_FN float f(float x) {\nprintf(\"%g\", x);\n";
  const std::string host = "int main(int n, char**) { return f(n) * 0.1; }\n";
  write("a.cpp", start + "return x;\n}\n" + host);
  EXPECT_EQ(output({"a.cpp"}), "1");
  write("b.cpp", start + "return x * 0.1;\n}\n" + host);
  for (int time = 0; time < 2; ++time) {
    const std::string said = output({"b.cpp"});
    EXPECT_TRUE(holds(said, "b.cpp:5:"));
    EXPECT_FALSE(holds(said, "b.cpp:4:"));
    EXPECT_FALSE(holds(said, "b.cpp:7:"));
  }
}

TEST_F(RunCommand, KeepsTheProgram) {
  write("a.cpp", printing("\"ran\""));
  EXPECT_EQ(output({"a.cpp", "-o", "kept", "--build-only"}), "");
  EXPECT_EQ(call({"./kept"}).output, "ran");
}

TEST_F(RunCommand, NoOutputOverwritesAnInput) {
  write("a.cpp", "#include \"outer.hpp\"\nint main() {}");
  write("outer.hpp", "#include <inner.hpp>");
  write("far/inner.hpp", "// kept");
  fs::create_symlink("far/inner.hpp", "link");
  for (const Words& words : {Words{"run", "-o"}, {"check", "--json"}, {"profile", "--html"}, {"bundle", "-o"}}) {
    for (const char* name : {"./outer.hpp", "link"}) {
      EXPECT_TRUE(refused(call({TEGEL_PROGRAM, words[0], "a.cpp", "-Ifar", words[1], name}), "which is an input"));
    }
  }
  EXPECT_TRUE(refused(call({TEGEL_PROGRAM, "puzzle", "1", "a.cpp", "-Ifar", "--json", "link"}), "which is an input"));
  EXPECT_TRUE(refused(call({TEGEL_PROGRAM, "profile", "a.cpp", "--html", "x", "--json", "./x"}), "also the file for"));
  EXPECT_EQ(read_file("outer.hpp") + read_file("link"), "#include <inner.hpp>// kept");
}

TEST_F(RunCommand, NoOutputIsLostInSilence) {
  write("a.cpp", "int main() {}");
  Words commands{
      "--help", "devices", "layout 4:1", "puzzle", "profile a.cpp", "bundle a.cpp", "check a.cpp --json /dev/full"};
  if (find_nvcc()) commands.emplace_back("run a.cpp --ptx");
  for (const std::string& command : commands) {
    EXPECT_TRUE(refused(call({"sh", "-c", "\"$TEGEL\" " + command + " > /dev/full"}), "No space left")) << command;
  }
}

TEST_F(RunCommand, StoppingABuildLeavesNothingBehind) {
  write("a.cpp", "int main() {}");
  write_script("slow", "[ \"$1\" = --version ] && exit\nkill $PPID\nexec sleep 100");
  fs::create_directory("scratch");
  EXPECT_EQ(run({"a.cpp"}, {"CXX=./slow", "TMPDIR=" + fs::absolute("scratch").string()}).status, 128 + SIGTERM);
  EXPECT_TRUE(fs::is_empty("scratch"));
}

}  // namespace
}  // namespace tegel::cli
