// A program's own functions, and the C library's, are still the ones that it calls after `using namespace tegel`.
#include <gtest/gtest.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <cmath>

#include "tegel/tegel.hpp"

using namespace tegel;
using namespace std;

namespace {

template <class T>
T tanpi(T /*x*/) {
  return 41;
}
template <class T, class N>
T pown(T /*x*/, N /*n*/) {
  return 42;
}
template <class T, int N>
int maxmag(Vec<T, N> /*a*/, Vec<T, N> /*b*/) {
  return 43;
}
int mad24(int /*a*/, int /*b*/, int /*c*/) { return 44; }

TEST(RivalNames, AProgramsOwnFunctionsWin) {
  EXPECT_EQ(tanpi(Vec<float, 2>(0.25)).x, 41);
  EXPECT_EQ(pown(2.0F, 3), 42);
  EXPECT_EQ(maxmag(Vec<float, 2>(), Vec<float, 2>()), 43);
  EXPECT_EQ(maxmag(Vec<int, 2>(), Vec<int, 2>()), 43);
  EXPECT_EQ(mad24(1, 2, 3), 44);
  EXPECT_EQ(tegel::mad24(1, 2, 3), 5);
}

TEST(RivalNames, TheCLibrarysCallsStillCompile) {
  double sine = 0, cosine = 0, whole = 0;
  int n = 0;
  sincos(0.0F, &sine, &cosine);
  EXPECT_EQ(cosine, 1);
  EXPECT_EQ(modf(2.5F, &whole), 0.5);
  EXPECT_TRUE(isunordered(nan(""), 1) && islessgreater(1.0F, 2.0) && !isunordered(1.0F, 1.0F));
  EXPECT_EQ(ilogb(8) + ilogb(8.0F) + logb(8) + logb(8.0), 12);
  EXPECT_EQ(remquo(7, 2.0F, &n) + remquo(7.0, 2.0, &n), -2);
  EXPECT_EQ(lgamma_r(1.0, &n) + lgamma_r(2, &n), 0);
}

}  // namespace
