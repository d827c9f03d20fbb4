// What the Python tests call.
#include <tegel/export.hpp>

using namespace tegel;

using AnyMatrix = Tensor<const float, Strided<dyn, dyn>>;

TEGEL_FN void affine_kernel(Thread t, AnyMatrix x, Span<const float> bias, Tensor<float, Strided<dyn, dyn>> out,
                            float alpha) {
  const Index row = t.global.y, col = t.global.x;
  out(row, col) = alpha * x(row, col) + bias.load({col}, fill(0));
}

void affine(Queue& q, AnyMatrix x, Tensor<float, Strided<dyn, dyn>> out, std::optional<Span<const float>> bias,
            float alpha) {
  q.launch<affine_kernel>(Grid::over(out.extent(0), out.extent(1)), x, bias.value_or(Span<const float>()), out, alpha);
}
TEGEL_EXPORT(affine, x, out, bias = std::nullopt, alpha = 2.0F);

TEGEL_FN void add_kernel(Thread t, Span<const float> a, Span<const float> b, Span<float> out) {
  out(t.global.x) = a(t.global.x) + b(t.global.x);
}

void add(Queue& q, Span<const float> a, Span<const float> b, Span<float> out) {
  q.launch<add_kernel>(Grid::over(out.size()), a, b, out);
}
TEGEL_EXPORT(add, a, b, out);

TEGEL_FN void widen_kernel(Thread t, Span<const f16> a, Span<const bf16> b, Span<const e4m3> c, Span<const e5m2> d,
                           Matrix<float> out) {
  const Index i = t.global.x;
  out(0, i) = a(i), out(1, i) = b(i), out(2, i) = c(i), out(3, i) = d(i);
}

void widen(Queue& q, Span<const f16> a, Span<const bf16> b, Span<const e4m3> c, Span<const e5m2> d, Matrix<float> out) {
  q.launch<widen_kernel>(Grid::over(a.size()), a, b, c, d, out);
}
TEGEL_EXPORT(widen, a, b, c, d, out);

TEGEL_FN void reverse_kernel(Thread t, Span<const float> in, Span<float> out, bool waits, Shared<float, 64> cells) {
  cells(t.local.x) = in(t.local.x);
  if (waits) t.barrier();
  out(t.local.x) = cells(t.block_size.x - 1 - t.local.x);  // the race
}

void reverse(Queue& q, Span<const float> in, Span<float> out, bool waits) {
  q.launch<reverse_kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out, waits);
}
TEGEL_EXPORT(reverse, in, out, waits = true);

TEGEL_FN void positive_kernel(Thread t, Span<const float> x) { require(t, x(t.global.x) > 0, "x must be positive"); }

void demand_positive(Queue& q, Span<const float> x) {
  q.launch<positive_kernel>(Grid{.blocks = 1, .threads = x.size()}, x);
}
TEGEL_EXPORT(demand_positive, x);

TEGEL_FN void meet_kernel(Thread t, Span<int> arrived) {
  atomic_add(arrived(0), 1);
  while (atomic_load(arrived(0)) < t.grid_size.x) {
  }
}

/// With `more` blocks than can run at once, it never ends.
int meet(Queue& q, Span<int> arrived, int more) {
  q.launch<meet_kernel>(Grid{.blocks = q.device().compute_units + more, .threads = 1}, arrived);
  return q.device().compute_units;
}
TEGEL_EXPORT(meet, arrived, more = 0);

TEGEL_FN void count_kernel(Thread, Span<int> count) { atomic_add(count(0), 1); }

void count_blocks(Queue& q, Span<int> count, Index blocks, Index launches) {
  for (Index i = 0; i < launches; ++i) q.launch<count_kernel>(Grid{.blocks = blocks, .threads = 1}, count);
}
TEGEL_EXPORT(count_blocks, count, blocks, launches);

/// out = 4 x, by way of a buffer of `room` elements.
void quadruple(Queue& q, Span<const float> x, Span<float> out, Index room) {
  const auto buffer = q.allocate<float>(room);
  const Span<float> doubled = view(buffer.data(), x.size());
  add(q, x, x, doubled);
  add(q, doubled, doubled, out);
}
TEGEL_EXPORT(quadruple, x, out, room);

std::uintptr_t address(Queue&, AnyTensor<const float> x) { return reinterpret_cast<std::uintptr_t>(x.data()); }
TEGEL_EXPORT(address, x);

std::uintptr_t stream(Queue& q, AnyTensor<const float>) { return reinterpret_cast<std::uintptr_t>(q.cuda_stream()); }
TEGEL_EXPORT(stream, x);

std::uint64_t mix(Queue&, std::int8_t small, std::uint64_t large) { return large + small; }
TEGEL_EXPORT(mix, small = -1, large = 0x10);

template <class T>
struct Times {
  T factor;
  TEGEL_FN T operator()(T x) const { return static_cast<T>(x * factor); }
};

/// Its result tells which instance ran.
template <class T, class L, Index Digit>
int scale(Queue& q, Tensor<const T, L> x, TensorLike auto out, T factor, std::int16_t, Const<Digit>) {
  map(q, out, Times<T>{factor}, x);
  return 1000 * sizeof(T) + 100 * L::rank + 10 * static_cast<int>(detail::order_of<L>) + Digit;
}
TEGEL_EXPORT(scale, x, mutable out, factor, unused = 0, constexpr digit = 7);
