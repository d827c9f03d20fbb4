// Scatter: any element type, any rank, and only the lanes that are named.
#include <cstdio>
#include <tegel/tegel.hpp>

using namespace tegel;

struct Particle {
  float mass;
  int id;
  char kind;
};

// Element i of six goes to row i % 2 and column i / 2.
struct DownTheColumns {
  TEGEL_FN Coord<2> operator()(Index i) const { return {i % 2, i / 2}; }
};

// A 2-D source lands in plane `plane` of a 3-D target, moved down and right by `shift`.
struct IntoPlane {
  Index plane;
  Index shift;
  TEGEL_FN Coord<3> operator()(Coord<2> at) const { return {plane, at[0] + shift, at[1] + shift}; }
};

// The stride shares no factor with the count, so this is a permutation.
struct Leaps {
  Index count;
  TEGEL_FN int operator()(Index i) const { return static_cast<int>(i * 7919 % count); }
};

// A function may also write to a tensor that it holds.
struct SetLanes {
  Span<Vec<float, 4>> g;
  TEGEL_FN void operator()(Index i) const {
    if (i == 0) g(i).xy() = Vec<float, 2>(5, 6);
    if (i == 1) g(i).x = 7;
  }
};

static bool show(const char* title, bool right) {
  std::printf("%-24s %s\n", title, right ? "right" : "WRONG");
  return right;
}

// Scatters make(0), ..., make(5) into a 2 x 3 target. `number` tells which one an element is.
template <class Make, class Number>
static bool into_a_matrix(Queue& q, Make make, Number number) {
  const std::vector values{make(0), make(1), make(2), make(3), make(4), make(5)};
  const auto target = q.allocate<decltype(make(0))>(2, 3);
  scatter(q, q.upload(values), mapped(DownTheColumns{}, iota(6)), target, unique_indices);
  std::vector<int> found;
  for (const auto& element : q.download(target)) found.push_back(static_cast<int>(number(element)));
  return found == std::vector{0, 2, 4, 1, 3, 5};
}

template <int N>
static bool vectors_into_a_matrix(Queue& q) {
  return into_a_matrix(
      q, [](int i) { return Vec<float, N>(i); }, [](const Vec<float, N>& v) { return reduce_add(v) / N; });
}

static bool some_lanes(Queue& q) {
  const auto g = q.upload(std::vector<Vec<float, 4>>(3, 9));
  scatter(q, repeated(Vec<float, 2>(1, 2)), q.upload(std::vector{2}), lanes<"xy">(g), unique_indices);
  map(q, domain(2), SetLanes{g}, iota(2));
  return q.download(scalarize(g)) == std::vector<float>{5, 6, 9, 9, 7, 9, 9, 9, 1, 2, 9, 9};
}

static bool many_elements(Queue& q, Index count) {
  const auto target = q.allocate<int>(count);
  scatter(q, iota<int>(count), mapped(Leaps{count}, iota(count)), target, unique_indices);
  const std::vector<int> found = q.download(target);
  bool right = true;
  for (Index i = 0; i < count; ++i) right &= found[Leaps{count}(i)] == i;
  return right;
}

static bool into_a_volume(Queue& q) {
  const auto volume = q.upload(std::vector<int>(18), 2, 3, 3);
  scatter(q, q.upload(std::vector{1, 2, 3, 4}, 2, 2), mapped(IntoPlane{1, 1}, coordinates<2>()), volume,
          unique_indices);
  return q.download(volume) == std::vector{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 3, 4};
}

int main() {
  Queue q;
  bool right = show("floats", into_a_matrix(
                                  q, [](int i) { return static_cast<float>(i); }, [](float x) { return x; }));
  right &= show("2-vectors", vectors_into_a_matrix<2>(q));
  right &= show("3-vectors", vectors_into_a_matrix<3>(q));
  right &= show("4-vectors", vectors_into_a_matrix<4>(q));
  right &= show("structs", into_a_matrix(
                               q,
                               [](int i) {
                                 return Particle{1, i, 'p'};
                               },
                               [](const Particle& p) { return p.id; }));
  right &= show("some lanes", some_lanes(q));
  right &= show("8 million elements", many_elements(q, 8'000'000));
  right &= show("a matrix into a volume", into_a_volume(q));
  return right ? 0 : 1;
}
