// The weight of a least spanning tree, by Prim's method in one block. A weight of 0 is no edge.
#include <tegel/tegel.hpp>

using namespace tegel;

constexpr float far = NumericLimits<float>::infinity();

struct Edge {
  float weight;
  int to;
};

TEGEL_FN Edge lighter(Edge a, Edge b) { return a.weight < b.weight || (a.weight == b.weight && a.to < b.to) ? a : b; }

/// `nearest` has the lightest edge from the tree to each node, and NaN for a node of the tree.
TEGEL_FN void grow(Thread t, Matrix<const float> weights, Span<float> nearest, Span<float> out) {
  float total = 0;
  Edge newest{0, 0};
  for (Index size = 1; size < nearest.size() && newest.weight != far; ++size) {
    Edge best{far, INT32_MAX};
    for (int node = t.local.x; node < nearest.size(); node += t.block_size.x) {
      const float weight = weights(newest.to, node);
      float distance = size == 1 ? far : nearest(node);
      if (weight != 0 && weight < distance) distance = weight;
      nearest(node) = distance = node == newest.to ? NumericLimits<float>::quiet_NaN() : distance;
      best = lighter({distance, node}, best);
    }
    newest = block_reduce(t, best, [](Edge a, Edge b) { return lighter(a, b); });
    total += newest.weight;
  }
  if (t.local.x == 0) out(0) = total;
}

extern "C" void solution(const float* weights, float* out, size_t n) {
  static Queue q;
  q.launch<grow>(Grid{.threads = 512}, view(weights, n, n), q.allocate<float>(n), view(out, 1));
}
