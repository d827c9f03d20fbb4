#include <tegel/tegel.hpp>

#include "problem.hpp"

using namespace tegel;

TEGEL_FN void tiled(Thread t, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
                    Shared<float, side, side> a_tile, Shared<float, side, side> b_tile) {
  const int x = t.local.x;
  const int y = t.local.y;
  float sum = 0;
  for (int first = 0; first < size; first += side) {
    a_tile(y, x) = a(t.global.y, first + x);
    b_tile(y, x) = b(first + y, t.global.x);
    t.barrier();
    for (int k = 0; k < side; ++k) sum += a_tile(y, k) * b_tile(k, x);
    t.barrier();
  }
  c(t.global.y, t.global.x) = sum;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::vector<float> a = random_matrix(1);
  const std::vector<float> b = random_matrix(2);
  Queue q;
  const auto left = q.upload(a, size, size);
  const auto right = q.upload(b, size, size);
  const auto c = q.allocate<float>(size, size);
  return measure(argv[1], a, b, [&] {
    q.launch<tiled>(Grid{.blocks = {size / side, size / side}, .threads = {side, side}}, left, right, c);
    return q.download(c);
  });
}
