#pragma once

#include "support/data.hpp"

namespace tegel::test {

/// For tests that need sm_90a where they run on a GPU.
class Hopper : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!has_mma_async(q)) GTEST_SKIP() << q.device().name << " has no mma_async in this build";
  }

  Queue q;
};

}  // namespace tegel::test
