// out = in where it is positive, and otherwise alpha * in.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float alpha, float* out, size_t rows, size_t cols) {
  static Queue q;
  ops::leaky_relu(q, view(in, rows * cols), view(out, rows * cols), alpha);
}
