// A solution to puzzle 22.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const Index i = 4 * t.global.x;
  store_clipped(out, i, max(3 * load_vector<4>(in, i, fill(0)), 0.0F));
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 4 * 128), .threads = 128}, in, out);
}

int main() { return course::vectors(solve); }
