// One step of an n-body simulation. A thread moves one body, and its block walks all bodies through shared memory.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

using Body = Vec<float, 4>;  // a position, and the mass in w
using Velocity = Vec<float, 3>;

constexpr int threads = 128;
constexpr float softening = 0.01F;

TEGEL_FN void advance(Thread t, Span<const Body> bodies, Span<Velocity> velocities, Span<Body> moved, float dt,
                      Shared<Body, threads> others) {
  const Index i = t.global.x;
  const Body me = bodies.load(i, fill(0));
  Vec<float, 3> pull{};
  for (const auto part : tiles<threads>(bodies)) {
    copy(t, part, others, fill(0));  // the bodies past the end have no mass
    t.barrier();
    for (int j = 0; j < threads; ++j) {
      const Body other = others(j);
      const Vec<float, 3> apart = other.xyz() - me.xyz();
      const float inverse = rsqrt(dot(apart, apart) + softening);
      pull += apart * (other.w * inverse * inverse * inverse);
    }
    t.barrier();
  }
  if (i >= bodies.size()) return;
  const Velocity velocity = velocities(i) + pull * dt;
  velocities(i) = velocity;
  moved(i) = Body(me.xyz() + velocity * dt, me.w);
}

int main() {
  const int n = 301;
  const auto noise = [](int i) { return i * 7919 % 1009 / 1009.0F; };
  std::vector<Body> bodies(n);
  std::vector<Velocity> start(n);
  for (int i = 0; i < n; ++i) {
    bodies[i] = Body(noise(i), noise(i * i), noise(3 * i + 1), noise(5 * i) / n);
    start[i] = Velocity(noise(2 * i), noise(7 * i), -noise(i));
  }

  Queue q;
  auto velocities = q.upload(start);
  auto moved = q.allocate<Body>(n);
  q.launch<advance>(Grid::tiles<threads>(n, threads), q.upload(bodies), velocities, moved, 0.5F);

  std::vector<Vec<double, 3>> expected_velocities(n);
  std::vector<Vec<double, 4>> expected_bodies(n);
  for (int i = 0; i < n; ++i) {
    Vec<double, 3> velocity = convert<double>(start[i]);
    const Vec<double, 4> me = convert<double>(bodies[i]);
    for (const Body& body : bodies) {
      const Vec<double, 4> other = convert<double>(body);
      const Vec<double, 3> apart = other.xyz() - me.xyz();
      velocity += apart * (0.5 * other.w / std::pow(dot(apart, apart) + softening, 1.5));
    }
    expected_velocities[i] = velocity;
    expected_bodies[i] = Vec<double, 4>(me.xyz() + velocity * 0.5, me.w);
  }
  for (const Comparison& result : {compare(q, velocities, expected_velocities, {.absolute = 1e-5}),
                                   compare(q, moved, expected_bodies, {.absolute = 1e-5})}) {
    print(result);
    if (!result) return 1;
  }
}
