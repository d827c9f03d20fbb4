// A dense layer on static tensors. An element is a plain float, so the arithmetic reads as it would on arrays.
#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void dense(Thread t, Tensor<const float, RowMajor<1, 4>> in, Tensor<float, RowMajor<1, 3>> out) {
  const int i = t.local.x;
  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    const float weight = static_cast<float>(i + j + 1) * 0.1F;
    sum += in(0, j) * weight;
  }
  out(0, i) = tanh(sum);
}

int main() {
  Queue q;
  auto in = q.upload(std::vector<float>{1, 2, 3, 4}, 1, 4);
  auto out = q.allocate<float>(1, 3);
  q.launch<dense>(Grid{.blocks = 1, .threads = 3}, in, out);
  const std::vector<float> result = q.download(out);

  const float expected[] = {0.99505475F, 0.9993293F, 0.9999092F};  // tanh of 3, 4 and 5
  bool right = true;
  for (int i = 0; i < 3; ++i) {
    std::printf("%.7f\n", result[i]);
    right &= abs(result[i] - expected[i]) < 1e-6F;
  }
  return right ? 0 : 1;
}
