#include "workspace.hpp"

namespace tegel::cli {
namespace {

using CompilerMessages = Workspace;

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

TEST_F(CompilerMessages, SpellDyn) {
  write("a.cpp", "#include <tegel/tensor/tensor.hpp>\nint main() { return tegel::RowMajor<tegel::dyn, 3>::nothing; }");
  const Finished finished = call({TEGEL_PROGRAM, "run", "a.cpp", "--device", "cpu"});
  EXPECT_TRUE(refused(finished, "RowMajor<dyn, 3>"));
  EXPECT_EQ(finished.output.find("9223372036854775807"), std::string::npos) << finished.output;
}

}  // namespace
}  // namespace tegel::cli
