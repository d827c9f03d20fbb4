#include <tegel/testing.hpp>

// What orders the work of queues, and whose memory each side may touch.
namespace tegel::test {
namespace {

TEGEL_FN void set_ones(Thread t, Tensor<int, Strided<dyn>> x) { x(t.global.x) = 1; }
TEGEL_FN void pass_on(Thread t, Span<const int> x, Span<int> y) { y(t.global.x) = x(t.global.x); }
TEGEL_FN void count_up(Thread /*t*/, Span<int> x) { atomic_add(x(0), 1); }
TEGEL_FN void from_pointer(Thread /*t*/, const int* x, Span<int> y) { y(0) = *x; }

/// The kinds that f(first, second, x, y) draws, where x is the first queue's and y the second's.
template <class F>
std::string kinds_of(F f, const char* device = "") {
  const CheckReport report = run_checked([&] {
    Queue first(device), second(device);
    auto x = first.upload(std::vector<int>(301));
    auto y = second.allocate<int>(301);
    first.wait();
    f(first, second, x, y);
    first.wait();
    second.wait();
  });
  std::string kinds;
  for (const Finding& finding : report.findings) kinds += finding.kind + ' ';
  return kinds;
}

template <class Between>
std::string kinds_of_handover(Between between, const char* device = "") {
  return kinds_of(
      [&](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& y) {
        const Event too_early = first.record();
        first.launch<set_ones>(Grid::over(301), x);
        between(first, second, too_early);
        second.launch<pass_on>(Grid::over(301), x, y);
      },
      device);
}

TEST(Queues, AreOrderedByEventsAndWaitsAlone) {
  EXPECT_EQ(kinds_of_handover([](Queue&, Queue&, const Event&) {}), "race ");
  EXPECT_EQ(kinds_of_handover([](Queue&, Queue& b, const Event& early) { b.wait_for(early); }), "race ");
  EXPECT_EQ(kinds_of_handover([](Queue&, Queue& b, const Event&) { b.wait(); }), "race ");
  EXPECT_EQ(kinds_of_handover([](Queue& a, Queue& b, const Event&) { b.wait_for(a.record()); }), "");
  EXPECT_EQ(kinds_of_handover([](Queue& a, Queue&, const Event&) { a.wait(); }), "");
  EXPECT_EQ(kinds_of_handover([](Queue& a, Queue&, const Event&) { a.record().wait(); }), "");
  EXPECT_EQ(kinds_of_handover([](Queue& a, Queue& b, const Event&) {
              Queue third;
              third.wait_for(a.record());
              b.wait_for(third.record());
            }),
            "");
  EXPECT_EQ(kinds_of_handover([](Queue&, Queue&, const Event&) {}, "cpu"), "");
}

TEST(Queues, MayShareABufferButNotItsElements) {
  const auto interleaved = [](Index second_start) {
    return kinds_of([&](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& /*y*/) {
      const Strided<dyn> every_other(Coord{100}, Coord{2});
      first.launch<set_ones>(Grid::over(100), view(x.data(), every_other));
      second.launch<set_ones>(Grid::over(100), view(x.data() + second_start, every_other));
    });
  };
  EXPECT_EQ(interleaved(1), "");
  EXPECT_EQ(interleaved(98), "race ");
  EXPECT_EQ(kinds_of([](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& /*y*/) {
              first.launch<count_up>(Grid::over(3), x);
              second.launch<count_up>(Grid::over(3), x);
            }),
            "");
}

TEST(Queues, OrderTransfersAndTheEndOfABufferToo) {
  EXPECT_EQ(kinds_of([](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& /*y*/) {
              first.launch<set_ones>(Grid::over(1), slice(x, Range{300, 301}));
              second.download(slice(x, Range{0, 300}));
            }),
            "");
  EXPECT_EQ(kinds_of([](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& /*y*/) {
              first.launch<set_ones>(Grid::over(1), slice(x, Range{300, 301}));
              second.download(x);
            }),
            "race ");
  for (const bool waits : {false, true}) {
    EXPECT_EQ(kinds_of([&](Queue& first, Queue& second, Buffer<int>& x, Buffer<int>& y) {
                second.launch<pass_on>(Grid::over(301), x, y);
                if (waits) first.wait_for(second.record());
                x = {};
              }),
              waits ? "" : "use-after-free ");
  }
}

TEST(Queues, UsePinnedMemoryUntilTheHostWaits) {
  for (const bool is_upload : {false, true}) {
    for (const bool takes_anew : {false, true}) {
      EXPECT_EQ(kinds_of([&](Queue& q, Queue&, Buffer<int>& x, Buffer<int>&) {
                  const PinnedBuffer<int> pinned = q.allocate_pinned<int>(301);
                  int* const kept = pinned.data();
                  std::fill_n(kept, 301, 7);
                  is_upload ? q.upload(pinned, x) : q.download(x, pinned);
                  (takes_anew ? pinned.data() : kept)[300] += 1;
                }),
                takes_anew ? "" : "race ");
    }
  }
}

TEST(Buffers, LieOutOfReachOfEachOthersPointers) {
  EXPECT_EQ(kinds_of([](Queue&, Queue& q, Buffer<int>& x, Buffer<int>& y) {
              EXPECT_GT(std::abs(reinterpret_cast<Index>(x.data()) - reinterpret_cast<Index>(y.data())), 1 << 29);
              q.launch<from_pointer>(Grid::over(1), x.data() + 3 * 16384, y);
            }),
            "out-of-bounds ");
}

TEST(HostAccess, IsLegalOnlyForViewsAndOnTheCpu) {
  static int global = 1;
  static constexpr int constant = 2;
  const auto reads = [](const int* pointer, const char* device) {
    return kinds_of(
        [&](Queue&, Queue& q, Buffer<int>&, Buffer<int>& y) { q.launch<from_pointer>(Grid::over(1), pointer, y); },
        device);
  };
  int local = 3;
  for (const int* pointer : {static_cast<const int*>(&local), static_cast<const int*>(&global), &constant}) {
    EXPECT_EQ(reads(pointer, "cuda"), "host-access ");
    EXPECT_EQ(reads(pointer, "cpu"), "");
  }
  EXPECT_EQ(reads(&global, ""), "host-access ");

  std::vector<int> values(301, 5);
  const auto by_view = [&](Queue&, Queue& q, Buffer<int>&, Buffer<int>& y) {
    map(
        q, y, [](int n) { return n; }, view(values));
  };
  EXPECT_EQ(kinds_of(by_view), "");
  EXPECT_EQ(kinds_of(by_view, "cuda"), "host-access ");

  const auto by_host = [](Queue&, Queue&, Buffer<int>& x, Buffer<int>&) { x(300) = 1; };
  EXPECT_EQ(kinds_of(by_host), "host-access ");
  EXPECT_EQ(kinds_of(by_host, "cpu"), "");
}

}  // namespace
}  // namespace tegel::test
