#include "support/data.hpp"

// Kernels of random shape, in which barriers lie under branches that all threads take alike, and stores under others.
namespace tegel::test {
namespace {

constexpr int threads = 8;
constexpr int seeds = 16;

TEGEL_FN constexpr unsigned mixed(unsigned seed, unsigned salt) { return (seed * 31 + salt) * 2654435761U >> 7; }

struct Walk {
  const Thread& t;
  unsigned choices;
  unsigned* mine;
  unsigned* cells;

  TEGEL_FN bool chooses(unsigned seed) const { return (choices >> seed % 8 & 1) != 0; }

  template <unsigned Seed>
  TEGEL_FN void alone() const {
    const auto me = static_cast<unsigned>(t.local.x);
    if constexpr (Seed % 3 == 0) {
      if (me % 2 == Seed / 3 % 2) *mine = *mine * 3 + Seed;
    } else if constexpr (Seed % 3 == 1) {
      for (unsigned trip = 0; me % 3 == Seed / 3 % 3 && trip < me + choices % 4; ++trip) *mine = *mine * 5 + trip;
    } else {
      if (me == Seed / 3 % 2 || chooses(Seed)) return;
      if (me > 3) *mine ^= Seed;
    }
  }

  template <unsigned Seed, int Depth>
  TEGEL_FN void together() const {
    constexpr unsigned first = mixed(Seed, 1), second = mixed(Seed, 2);
    if constexpr (Depth == 0) {
      t.barrier();
      cells[t.local.x] = *mine;
      t.barrier();
      *mine += cells[(t.local.x + 1) % threads];
    } else if constexpr (Seed % 4 == 0) {
      if (chooses(first)) together<second, Depth - 1>();
    } else if constexpr (Seed % 4 == 1) {
      chooses(first) ? together<first, Depth - 1>() : alone<second>();
    } else if constexpr (Seed % 4 == 2) {
      for (unsigned trip = 0; trip < (choices >> first % 7) % 4; ++trip) {
        together<first, Depth - 1>();
        if (chooses(second + trip)) continue;
        alone<second>();
        if (chooses(first + trip)) break;
      }
    } else {
      together<first, Depth - 1>();
      if (chooses(second)) return;
      together<second, Depth - 1>();
    }
    alone<mixed(Seed, 3)>();
  }
};

template <unsigned Seed>
TEGEL_FN void walk(Thread t, Matrix<unsigned> out, Shared<unsigned, threads> cells) {
  Walk{t, static_cast<unsigned>(t.block.x), &out(t.block.x, t.local.x), cells.data()}.together<mixed(Seed, 0), 3>();
}

template <unsigned Seed>
std::vector<unsigned> walked(Queue& q) {
  constexpr int blocks = 256;
  auto out = q.upload(counting<unsigned>(blocks * threads), blocks, threads);
  q.launch<walk<Seed>>(Grid{.blocks = blocks, .threads = threads}, out);
  return q.download(out);
}

TEST(OpenCl, BranchesAsTheCpuDoes) {
  Queue q, cpu("cpu");
  unroll<seeds>([&](auto seed) { EXPECT_TRUE(walked<seed>(q) == walked<seed>(cpu)) << "seed " << int{seed}; });
}

}  // namespace
}  // namespace tegel::test
