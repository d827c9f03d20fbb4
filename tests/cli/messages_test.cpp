#include "workspace.hpp"

namespace tegel::cli {
namespace {

using CompilerMessages = WarmWorkspace;

TEST_F(CompilerMessages, NoneForAReductionOfStaticSize) {
  write("a.cpp", R"(#include <tegel/tegel.hpp>
using namespace tegel;
TEGEL_FN void sums(Block<128> blk, Span<const float> in, Span<float> out, Shared<float, 256> cells) {
  copy(blk, tile<256>(in, blk.index.x), cells, fill(0));
  blk.barrier();
  const float sum = block_reduce(blk, cells, 0.0F);
  once(blk, [&] { out(blk.index.x) = sum; });
}
int main() {
  Queue q;
  auto out = q.allocate<float>(2);
  q.launch<sums>(Grid{.blocks = 2}, q.upload(std::vector<float>(300, 1)), out);
  for (float x : q.download(out)) print(x);
})");
  EXPECT_EQ(output({"a.cpp", "--device", "cpu"}), "256\n44\n");
}

TEST_F(CompilerMessages, NameEachLambdaThatNvccWouldRefuse) {
  write("a.cpp", R"(#include <tegel/base/macros.hpp>
template <class F> int use(F f) { return f(1); }
int a() { return use([] TEGEL_LAMBDA(auto x) { return x; }); }
int b(int n) { return use([&] TEGEL_LAMBDA(int) { return n; }); }
int c() { return use([n = 2] TEGEL_LAMBDA(int) { return n; }); }
auto d() { return use([] TEGEL_LAMBDA(int x) { return x; }); }
int e() { return [](auto) { return use([] TEGEL_LAMBDA(int x) { return x; }); }(1); }
struct S { S() { use([] TEGEL_LAMBDA(int x) { return x; }); } };
class T { int f() { return use([] TEGEL_LAMBDA(int x) { return x; }); } };
// Fine, as is [&] TEGEL_LAMBDA(auto) in a comment.
class U { public: int f(int n) { return use([=] TEGEL_LAMBDA(int) { auto m = n; return m; }); } };
auto g(auto n) -> int { return [&] { return use([n] TEGEL_LAMBDA(int) { return n; }); }(); }
int main() {}
)");
  const std::string said = output({"a.cpp", "--device", "cpu"});
  int line = 3;
  for (const char* why : {"has an auto parameter", "captures by reference", "has a capture with a value",
                          "lies in a function whose return", "lies in a generic lambda", "lies in a constructor",
                          "lies in a member that is private"}) {
    EXPECT_TRUE(
        holds(said, "a.cpp:" + std::to_string(line++) + ": warning: nvcc will refuse this TEGEL_LAMBDA, which " + why));
  }
  EXPECT_EQ(split_lines(said).size(), 7U) << said;
}

TEST_F(CompilerMessages, SpellDyn) {
  write("a.cpp", "#include <tegel/tensor/tensor.hpp>\nint main() { return tegel::RowMajor<tegel::dyn, 3>::nothing; }");
  const Finished finished = call({TEGEL_PROGRAM, "run", "a.cpp", "--device", "cpu"});
  EXPECT_TRUE(refused(finished, "RowMajor<dyn, 3>"));
  EXPECT_EQ(finished.output.find("9223372036854775807"), std::string::npos) << finished.output;
}

}  // namespace
}  // namespace tegel::cli
