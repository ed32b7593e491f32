// What the C++ tests share.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/ops.h"

namespace eagerly {

// Starts the runtime, and fails a test that leaks a tensor, storage or node.
class RuntimeTest : public ::testing::Test {
 protected:
  static std::vector<int64_t> live() {
    return {live_count(Pooled::kTensor), live_count(Pooled::kStorage), live_count(Pooled::kNode)};
  }

  void SetUp() override {
    initialize();
    before_ = live();
  }
  void TearDown() override { EXPECT_EQ(live(), before_); }

 private:
  std::vector<int64_t> before_;
};

using Values = std::vector<double>;

inline Tensor vector_of(const Values& values, DType dtype = DType::kFloat32) {
  Tensor tensor = ops::empty({std::ssize(values)}, dtype);
  for (int64_t i = 0; i < tensor.numel(); ++i) ops::fill_(ops::select(tensor, 0, i), values[i]);
  return tensor;
}

inline Tensor leaf_of(const Values& values) {
  Tensor tensor = vector_of(values);
  autograd::set_requires_grad(tensor, true);
  return tensor;
}

inline Values values_of(const Tensor& tensor) {
  const HostElements elements(copy_of(tensor, tensor.dtype(), tensor.device()));
  Values values(tensor.numel());
  for (int64_t i = 0; i < tensor.numel(); ++i) values[i] = elements[i].real();
  return values;
}

template <typename Action>
::testing::AssertionResult raises(const std::string& cause, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(cause) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "raised: " << error.what();
  }
  return ::testing::AssertionFailure() << "raised nothing";
}

}  // namespace eagerly
