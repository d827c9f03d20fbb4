// Each row divided by its root mean square.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float* out, size_t rows, size_t cols) {
  static Queue q;
  ops::rms_norm(q, view(in, rows, cols), view(out, rows, cols));
}
