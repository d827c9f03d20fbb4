#include "cli/bundle/prune.hpp"
#include "workspace.hpp"

namespace tegel::cli {
namespace {

class Bundle : public Workspace {
 protected:
  Finished bundle(const Words& arguments) const {
    Words command{TEGEL_PROGRAM, "bundle"};
    append(command, arguments);
    return call(command);
  }

  Finished bundle_of(const std::string& text) const {
    write("a.cpp", text);
    return bundle({"a.cpp"});
  }

  /// What the bundle of a plain C++ program prints, built in a folder with nothing else.
  std::string output_of(Words arguments, const Words& build_options = {}) const {
    fs::create_directory("alone");
    append(arguments, {"-o", "alone/bundle.cpp"});
    const Finished made = bundle(arguments);
    EXPECT_EQ(made.status, 0) << made.output;
    Words command{"alone/bundle.cpp"};
    append(command, build_options);
    return output(command);
  }

  /// What is left for `program` of a library with the headers low.hpp and, if given, high.hpp.
  static std::string pruned(const std::string& program, const std::string& low, const std::string& high = "") {
    write("include/tegel/low.hpp", "#pragma once\nnamespace tegel {\n" + low + "\n}\n");
    write("include/tegel/high.hpp", "#pragma once\n#include \"tegel/low.hpp\"\nnamespace tegel {\n" + high + "\n}\n");
    write("a.cpp", "#include <tegel/high.hpp>\n" + program);
    std::string text;
    for (const bundle::Line& line : prune(bundle::inline_headers({"a.cpp", {}, {}, ""}, "include"))) {
      text += squeezed(line) + '\n';
    }
    return text;
  }
};

const std::string entry = "extern \"C\" void solution(float* out) {}\n";

TEST_F(Bundle, NamesAFileThatIsMissing) {
  const Finished made = bundle({"absent.cpp"});
  EXPECT_NE(made.status, 0);
  EXPECT_NE(made.output.find("cannot read 'absent.cpp'"), std::string::npos) << made.output;
}

TEST_F(Bundle, InlinesLocalHeadersFromAnyPath) {
  write(awkward + "/main.cpp",
        "\xef\xbb\xbf#include \"once.hpp\"\r\n#include \"guarded.hpp\"\r\n#include \"./once.hpp\"\r\n"
        "#if __has_include(<far.hpp>)\r\n#include <far.hpp>\r\n#endif\r\n" +
            printing("JOIN(once, guarded, FLAG ? FAR : 0)"));
  write(awkward + "/once.hpp", "#pragma once\n#include \"guarded.hpp\"\nconst int once = 1;");
  write(awkward + "/guarded.hpp", "#ifndef G\n#define G\n#include \"once.hpp\"\nconst int guarded = 1;\n#endif");
  write("far away/far.hpp", "#define FAR \\\n \"far\"");
  EXPECT_EQ(output_of({awkward + "/main.cpp", "-I", "far away", "-DFLAG", "-DJOIN(a, b, c)=(a + b == 2 ? c : 0)"}),
            "far");
}

TEST_F(Bundle, LeavesOpenConditionsToTheCompiler) {
  write("once.hpp", "#pragma once\nconst char* word = WORD;");
  write("a.cpp",
        "#if defined(TEGEL_CHECKED) || 0\n#include \"missing.hpp\"\n#elif LEVEL > 1\n#define WORD \"high\"\n"
        "#include \"once.hpp\"\n#elif defined __CUDACC__\n#define WORD \"low\"\n#else\n#error never\n#endif\n"
        "#include \"once.hpp\"\n" +
            printing("word"));
  EXPECT_EQ(output_of({"a.cpp"}), "low");
  EXPECT_EQ(output_of({"a.cpp"}, {"-DLEVEL=2"}), "high");
}

TEST_F(Bundle, DropsCommentsButKeepsTextAndLineNumbers) {
  write("a.cpp", R"x(#include <stdio.h> // std::sort \
  and more
/* solution(int) {

   qsort( */



int main() { printf("%s%s%c %d %d", "/* a */", R"(// "b
#include "c")", '"', 1'0/**/+ __LINE__, __LINE__); }
)x" + entry);
  EXPECT_EQ(output_of({"a.cpp"}), "/* a */// \"b\n#include \"c\"\" 20 10");
}

TEST_F(Bundle, NamesWhatTheJudgeWouldRefuse) {
  EXPECT_TRUE(refused(bundle_of(entry + "void f() { std::sort(a, b); }"), "a.cpp:2: the judge refuses"));
  EXPECT_TRUE(refused(bundle_of("#include <thrust/scan.h>\n" + entry), "a.cpp:1: the judge refuses"));
  for (const std::string call :
       {"qsort (a)", "qsort\n(a)", "QSort(a)", "::qsort/**/(a)", "STD::Sort(a)", "Thrust::f()"}) {
    EXPECT_TRUE(refused(bundle_of(entry + "void f() { " + call + "; }"), "a.cpp:2: the judge refuses")) << call;
  }
  EXPECT_TRUE(refused(bundle_of(entry + "char c = '\"'; auto s = \"std::sort\";"), "a.cpp:2: the judge refuses"))
      << "the judge takes the character for the start of a string";
  EXPECT_TRUE(
      refused(bundle_of("struct A {\n  void solution(int, int) {}\n};\n" + entry), "a.cpp:2: the judge would take"));
  EXPECT_TRUE(refused(bundle_of("void solution(float* a, ...) {}"), "a.cpp:1: the judge refuses a 'solution' that"));
  EXPECT_TRUE(refused(bundle_of("void solution(float*) noexcept {}"), "a.cpp:1: the judge looks for"));
  EXPECT_TRUE(refused(bundle_of(entry + "auto f = [] TEGEL_LAMBDA() {};"), "a.cpp:2: TEGEL_LAMBDA needs"));
  EXPECT_TRUE(refused(bundle_of(entry + "auto s = \"" + std::string(1000000, 's') + "\";"), "must stay under 1000000"));
}

TEST_F(Bundle, TakesWhatTheJudgeTakes) {
  for (const std::string library : {"", "#include <tegel/tegel.hpp>\nvoid f(tegel::Queue& q) { tegel::print(q); }\n"}) {
    for (const char* const text :
         {"int resolution(int, int) { return 1; }", "void my_qsort(int*) {}",
          "void g() { std::sorted(); mythrust::f(); }", "auto s = \"std::sort, qsort( and thrust::\";",
          "auto s = \"solution(a, b) {\";", "// qsort(a)", "struct A { void solution(std::pair<int, int>) {} };"}) {
      EXPECT_EQ(bundle_of(library + text + "\n" + entry).status, 0) << text;
    }
  }
  EXPECT_EQ(bundle_of("extern \"C\" void solution(decltype(1.0F)* out, void (*f)(int, int))\n{}").status, 0);
  EXPECT_EQ(bundle_of(entry + "auto s = \"" + std::string(600000, 's') + "\";").status, 0);
  EXPECT_EQ(bundle_of("extern \"C\" void solution(float*);\n" + entry).status, 0);
  EXPECT_EQ(bundle_of("int main() { std::sort(a, b); }").status, 0) << "it is not for the judge";
}

TEST_F(Bundle, RefusesBadInput) {
  EXPECT_TRUE(refused(bundle({}), "no FILE"));
  EXPECT_TRUE(refused(bundle({"none.cpp"}), "none.cpp"));
  EXPECT_TRUE(refused(bundle_of("\n#include \"none.hpp\""), "a.cpp:2: the header 'none.hpp' was not found"));
  EXPECT_TRUE(refused(bundle_of("#include <tegel/none.hpp>"), "'tegel/none.hpp' was not found"));
  EXPECT_TRUE(refused(bundle_of("#include \"a.cpp\""), "nested 200 deep"));
  EXPECT_TRUE(refused(bundle_of("#include HEADER"), "to name its header"));
  EXPECT_TRUE(refused(bundle_of("#if A"), "do not pair"));
  EXPECT_TRUE(refused(bundle_of("#endif"), "a.cpp:1: #endif has no #if"));
  EXPECT_TRUE(refused(bundle_of("\n/* "), "a.cpp:2: this comment never ends"));
  EXPECT_TRUE(refused(bundle_of("\xff\xfei"), "UTF-16"));
  EXPECT_TRUE(refused(bundle({"a.cpp", "-o", "a.cpp"}), "which is the source file"));
  EXPECT_TRUE(holds(bundle_of("#ifdef A\n#include \"none.hpp\"\n#endif").output, "warning: a.cpp:2:"));
  EXPECT_TRUE(holds(bundle_of("#include \"cuda_runtime.h\"").output, "#include \"cuda_runtime.h\""));
}

TEST_F(Bundle, TakesOnlyWhatItNeedsOfTegel) {
  const std::string program = "#include <tegel/tegel.hpp>\nvoid f(tegel::Queue& q) { tegel::ops::softmax(q); }\n";
  const std::string text = bundle_of(program).output;
  EXPECT_TRUE(holds(text, " SoftmaxRule{"));
  for (const char* part : {"#include \"", "<tegel/", "///", "TiledMatmul", "CheckedWork", "CpuWork", "open_cpu"}) {
    EXPECT_EQ(text.find(part), text.npos) << part;
  }
  const std::string bounded = "inline cuda_only_bounds_checked";
  EXPECT_EQ(text.find(bounded), text.npos);
  EXPECT_NE(bundle({"a.cpp", "-DTEGEL_BOUNDS_CHECKS"}).output.find(bounded), text.npos);
  EXPECT_NE(bundle_of("#define TEGEL_BOUNDS_CHECKS\n" + program).output.find(bounded), text.npos);
}

TEST_F(Bundle, FindsTheNameOfEachKindOfDeclaration) {
  for (const char* declaration : {
           "template <class T, int N = (1 > 0)>\n[[nodiscard]] Box<T, 2> wanted(T) requires(N > 0) { return {}; }",
           "template <class T>\nrequires requires(T t) { t.x; } && Small<T>\nvoid wanted(T) {}",
           "template <class T>\nconcept wanted = requires { T::x; };",
           "template <class T>\nrequires Small<T>\ninline constexpr int wanted<T*> = [] { return 1; }();",
           "template <class T>\nwanted(const T&) -> wanted<T>;",
           "struct alignas(16) wanted final : Base<Options{}> {\n#ifdef __CUDA_ARCH__\nint a;\n#endif\n};",
           "__attribute__((cold)) inline decltype(auto) wanted() { return 1; }",
           "inline wanted::wanted() : a{1}, b{2} {}",
           "enum Kind { first, wanted = 4 };",
           "inline constexpr int first = f<a, b>(1), wanted = 2;",
           "using other::wanted;",
           "#define wanted(x) (x)",
       }) {
    const std::string library = "void before() {}\n" + std::string(declaration) + "\nvoid after() {}";
    const std::string kept = pruned("wanted", library);
    EXPECT_TRUE(holds(kept, "wanted"));
    EXPECT_FALSE(holds(kept, "before") || holds(kept, "after")) << kept;
    EXPECT_EQ(pruned("x.wanted", library), pruned("", "")) << declaration;
  }
}

TEST_F(Bundle, KeepsWhatIsUsedWithoutItsName) {
  for (const char* declaration : {
           "template <class T>\nT operator<(T a, T) { return needed(a); }",
           "inline const bool registered = needed();",
           "#define MAKE(tag) inline void tag##_of() { needed(); }\nMAKE(a) MAKE(b)",
           "inline void begin(Range) { needed(); }",
           "}\nnamespace std {\nstruct hash<needed> {};",
       }) {
    EXPECT_TRUE(holds(pruned("", "int needed();\n" + std::string(declaration)), "int needed();")) << declaration;
  }
  EXPECT_TRUE(holds(pruned("#define POOL(n) pool##n\nPOOL(2d)", "void pool2d() {}"), "pool2d"));
  EXPECT_TRUE(holds(pruned("TEGEL_OF(2)", "#define TEGEL_AT_2 two\n#define TEGEL_OF(n) TEGEL_AT_##n"), "two"));
}

TEST_F(Bundle, TellsFunctionsFromVariablesOfTheirName) {
  const std::string library = "void tile() {}\nstd::ostream& operator<<(std::ostream& out, Shape) { return out; }";
  EXPECT_FALSE(holds(pruned("int f(int tile) { return tile << 1; }", library), "tile"));
  EXPECT_FALSE(holds(pruned("int f(int tile) { return tile << 1; }", library), "ostream"));
  EXPECT_TRUE(holds(pruned("#include <iostream>\nvoid f() { std::cout << 1; }", library), "ostream"));
  for (const char* program : {"f(tile);", "f(&tile);", "return tile;", "int tile = tegel::tile;", "int tile = tile();",
                              "#define ALIAS tile\n", "int tile; if (a) {} else tile();"}) {
    EXPECT_TRUE(holds(pruned(program, library), "tile")) << program;
  }
}

TEST_F(Bundle, TakesEachFunctionThatAMacroDefinesApart) {
  const std::string text = pruned("int f() { return wanted(); }",
                                  "int helper() { return 1; }\nint unused() { return 2; }\n"
                                  "#define SIGN(symbol) int operator symbol(Shape);\n"
                                  "#define MAKE(name, body) int name() { return body; }\n"
                                  "SIGN(+) SIGN(-)\nMAKE(spare, unused()) MAKE(wanted, helper())");
  for (const char* name : {"wanted", "int helper", "SIGN(-)"}) EXPECT_TRUE(holds(text, name)) << name;
  for (const char* name : {"spare", "unused"}) EXPECT_FALSE(holds(text, name)) << name;
}

TEST_F(Bundle, TakesASpecialisationOnlyWithItsType) {
  const std::string library = R"(template <class T> struct Box {};
struct Plain {};
using Alias = int;
template <class T> inline constexpr int weight = 0;
template <class T> inline constexpr int weight<Box<T>> = 11;
template <class Plain> inline constexpr int weight<Plain*> = 22;
template <> inline constexpr int weight<Alias> = 33;
auto boxed() { return Box<int>{}; })";
  const std::string without = pruned("int n = weight<int>;", library);
  EXPECT_FALSE(holds(without, "Box"));
  EXPECT_TRUE(holds(without, "22") && holds(without, "33"));
  EXPECT_TRUE(holds(pruned("int n = weight<decltype(boxed())>;", library), "11"));
  EXPECT_TRUE(holds(pruned("auto b = boxed(); int n = weight<decltype(b)>;", library), "11"));
}

TEST_F(Bundle, HasRoomForSeveralOps) {
  const Finished made =
      bundle_of("#include <tegel/tegel.hpp>\nvoid solution() { ops::matmul(); ops::softmax(); map(); }");
  EXPECT_EQ(made.status, 0) << made.output;
}

TEST_F(Bundle, OfThreeOpsIsNoLargerThanInVersion01) {
  const Finished made = bundle_of(R"(#include <tegel/tegel.hpp>
using namespace tegel;
extern "C" void solution(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  static Queue q;
  ops::matmul(q, view(a, m, k), view(b, k, n), view(c, m, n));
  ops::softmax(q, view(a, m, k), view(c, m, k));
  ops::layer_norm(q, view(a, m, k), view(b, k), view(b, k), view(c, m, k));
})");
  EXPECT_EQ(made.status, 0);
  EXPECT_LE(made.output.size(), 467'834);
}

TEST_F(Bundle, FollowsNamesIntoLaterHeadersWhereTheLanguageDoes) {
  const std::string low = "struct Later;\ntemplate <class T>\nvoid show(T t, int sum) { spell(t, trait<T>, Later{}); }";
  const std::string high = "struct Shape {};\nvoid spell(Shape) {}\nvoid sum() {}";
  EXPECT_FALSE(holds(pruned("show", low, high), "void sum"));
  EXPECT_TRUE(holds(pruned("show(Shape{})", low, high), "void spell"));
  EXPECT_TRUE(holds(pruned("show", low, "struct Later {};"), "struct Later{}"));
  EXPECT_TRUE(holds(pruned("show", low, "template <>\nconstexpr int trait<int> = 1;"), "trait<int>"));
}

}  // namespace
}  // namespace tegel::cli
