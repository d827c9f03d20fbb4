// Attention with no mask. The problem's tolerance leaves room for halves, which tensor cores take.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* query, const float* key, const float* value, float* out, size_t b, size_t h,
                         size_t s, size_t e) {
  static Queue q;
  const auto halves = [&](const float* from) {
    auto to = q.allocate<f16>(b, h, s, e);
    ops::copy(q, view(from, b, h, s, e), to);
    return to;
  };
  const auto result = q.allocate<f16>(b, h, s, e);
  ops::attention(q, halves(query), halves(key), halves(value), result);
  ops::copy(q, result, view(out, b, h, s, e));
}
