// The logarithm of the softmax of each row.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float* out, size_t rows, size_t cols) {
  static Queue q;
  ops::log_softmax(q, view(in, rows, cols), view(out, rows, cols));
}
