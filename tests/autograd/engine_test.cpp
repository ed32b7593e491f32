// Autograd without Python, where no interpreter lock keeps threads apart.
#include "eagerly/autograd/engine.h"

#include <thread>

#include "eagerly/autograd/hooks.h"
#include "fixtures.h"

namespace eagerly {
namespace {

using Engine = RuntimeTest;

void backward(const Tensor& output) { autograd::backward({ops::sum(output)}, {Tensor()}); }

TEST_F(Engine, DifferentiatesTwice) {
  const Tensor x = leaf_of({1, 2});
  const Tensor first =
      autograd::grad({ops::sum(x * x * x)}, {Tensor()}, {x}, {.retain_graph = true, .create_graph = true})[0];
  EXPECT_EQ(values_of(first), Values({3, 12}));
  backward(first);
  EXPECT_EQ(values_of(autograd::grad_of(x)), Values({6, 12}));
}

TEST_F(Engine, ThreadsAccumulateIntoOneLeaf) {
  const Tensor w = leaf_of({1, 1});
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&w] {
      for (int i = 0; i < 2000; ++i) backward(ops::slice(w * w, 0, 1));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(values_of(autograd::grad_of(w)), Values({0, 4 * 2000 * 2}));
}

// Takes each gradient as it is finished, and reports when the pass is, as a sharded optimizer does.
struct GradientTaker final : autograd::LeafHook {
  void operator()(const Tensor& leaf) override {
    taken.push_back(values_of(autograd::grad_of(leaf)));
    autograd::set_grad(leaf, Tensor());
    if (taken.size() == 1) autograd::RunningPass::current()->queue_callback([this] { taken_at_end = taken.size(); });
  }
  void visit_references(ReferenceVisitor& /*visitor*/) const override {}

  std::vector<Values> taken;
  size_t taken_at_end = 0;
};

TEST_F(Engine, ReportsEachAccumulationAndThenTheEndOfThePass) {
  const Tensor a = leaf_of({1, 2});
  const Tensor b = leaf_of({3, 4});
  const auto taker = make_ref<GradientTaker>();
  for (const Tensor& leaf : {a, b}) autograd::register_post_accumulate_hook(leaf, taker);
  backward(a * a * b);
  EXPECT_EQ(taker->taken, std::vector<Values>({{1, 4}, {6, 16}}));
  EXPECT_EQ(taker->taken_at_end, 2);
  EXPECT_FALSE(autograd::grad_of(a).defined());
  EXPECT_EQ(autograd::RunningPass::current(), nullptr);
}

TEST_F(Engine, GradModeBelongsToAThread) {
  const Tensor w = leaf_of({1});
  const ScopedMode no_grad(kNoGrad, true);
  EXPECT_FALSE(autograd::requires_grad(w * 2));
  std::thread([&w] { EXPECT_TRUE(autograd::requires_grad(w * 2)); }).join();
}

TEST_F(Engine, FreesALongChainWithoutRecursion) {
  const Tensor x = leaf_of({1});
  for (const bool runs_backward : {false, true}) {
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = y * x;
    if (runs_backward) backward(y);
  }
  EXPECT_EQ(values_of(autograd::grad_of(x)), Values({1'000'001}));
}

TEST_F(Engine, SavesOnlyWhatTheRequiredGradientsName) {
  const Tensor x = leaf_of({1, 2}) + 0;
  const Tensor constant = vector_of({3, 4});
  const Tensor y = x * constant;
  EXPECT_EQ(x.impl()->references.get(), 1);
  EXPECT_EQ(constant.impl()->references.get(), 2);
}

}  // namespace
}  // namespace eagerly
