// Lets small matrices take the layouts that are meant for those that exceed a cache.
#pragma once

#include <utility>

#include "support/backends.hpp"

namespace mxp::test {

/// For the length of a test, the back end claims that this cache has so many bytes.
template <Size Device::*cache, Size bytes>
class SmallCacheTest : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    claimed_ = &(backend().device.*cache);
    true_bytes_ = std::exchange(*claimed_, bytes);
  }
  void TearDown() override {
    if (claimed_) *claimed_ = true_bytes_;
  }

 private:
  Size* claimed_ = nullptr;
  Size true_bytes_ = 0;
};

}  // namespace mxp::test
