// A second device, written against the C header alone: float32 behind opaque handles, with plain loops.
#include <cstdlib>
#include <cstring>

#include "eagerly/autograd/engine.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/dispatch/interceptor.h"
#include "fixtures.h"

namespace eagerly {
namespace {

using Block = std::vector<float>;

float& element(const eg_tensor* tensor, int64_t index) {
  int64_t position = tensor->offset;
  for (int32_t dim = tensor->rank - 1; dim >= 0; index /= tensor->sizes[dim--]) {
    position += index % tensor->sizes[dim] * tensor->strides[dim];
  }
  return static_cast<Block*>(tensor->memory)->at(position);
}

float number(const eg_value& value) { return static_cast<float>(Scalar(value).real()); }

template <auto kCompute>
eg_status each_element(eg_context* /*context*/, const eg_value* values, int32_t count) {
  const eg_tensor* result = values[count - 1].as.tensor;
  for (int64_t i = 0; i < result->numel; ++i) element(result, i) = kCompute(values, i);
  return EG_OK;
}

float add_at(const eg_value* v, int64_t i) {
  return element(v[0].as.tensor, i) + number(v[2]) * element(v[1].as.tensor, i);
}
float mul_at(const eg_value* v, int64_t i) { return element(v[0].as.tensor, i) * element(v[1].as.tensor, i); }

eg_status overwrite(eg_context* /*context*/, const eg_value* v, int32_t /*count*/) {
  for (int64_t i = 0; i < v[0].as.tensor->numel; ++i) {
    element(v[0].as.tensor, i) = v[1].tag == EG_VALUE_TENSOR ? element(v[1].as.tensor, i) : number(v[1]);
  }
  return EG_OK;
}

eg_status decline(eg_context* /*context*/, const eg_value* /*values*/, int32_t /*count*/) { return EG_DECLINED; }

eg_status break_down(eg_context* context, const eg_value* /*values*/, int32_t /*count*/) {
  return context->host->fail(context, EG_ERROR,
                             context->host->scratch(context, 64) != nullptr ? "overheated" : "no scratch");
}

eg_device toy_device() {
  eg_device device{};
  device.struct_size = sizeof(eg_device);
  device.abi_version = EG_ABI_VERSION;
  device.count = 2;
  device.name = "toy";
  device.allocate = [](void*, int32_t, size_t bytes) -> void* { return new Block(bytes / sizeof(float)); };
  device.free = [](void*, int32_t, void* memory) { delete static_cast<Block*>(memory); };
  device.copy = [](void*, int32_t, int32_t direction, void* memory, size_t offset, void* host,
                   size_t bytes) -> eg_status {
    void* own = reinterpret_cast<char*>(static_cast<Block*>(memory)->data()) + offset;
    direction == EG_COPY_TO_DEVICE ? std::memcpy(own, host, bytes) : std::memcpy(host, own, bytes);
    return EG_OK;
  };
  return device;
}

eg_status add_kernel(int32_t device, const char* op, const char* signature, eg_kernel_fn run) {
  const eg_kernel kernel{sizeof(eg_kernel), 1U << EG_FLOAT32, 0, op, signature, run, nullptr};
  return host_services.register_kernel(device, &kernel);
}

eg_status init_toy(const eg_host* host) {
  const eg_device device = toy_device();
  int32_t id = 0;
  if (host->register_device(&device, &id) != EG_OK) return EG_ERROR;
  add_kernel(id, "add", "(Operand, Operand, Scalar) -> Tensor", each_element<add_at>);
  add_kernel(id, "mul", "(Operand, Operand) -> Tensor", each_element<mul_at>);
  add_kernel(id, "copy_", "(Tensor, Tensor) -> Tensor", overwrite);
  add_kernel(id, "fill_", "(Tensor, Scalar) -> Tensor", overwrite);
  add_kernel(id, "square", "(Tensor) -> Tensor", decline);
  return add_kernel(id, "exp", "(Tensor) -> Tensor", break_down);
}

class ToyBackend : public RuntimeTest {
 protected:
  static void SetUpTestSuite() {
    initialize();
    load_backend(init_toy);
  }
  static Tensor on(const char* device, const Tensor& tensor) {
    return convert(tensor, tensor.dtype(), parse_device(device));
  }
};

TEST_F(ToyBackend, GetsBroadcastTensorsInPlaceOfNumbers) {
  const Tensor x = on("toy", vector_of({1, 2, 3}));
  EXPECT_EQ(values_of(ops::unsqueeze(ops::slice(x, 0, 1), 1) * x + 0.5), Values({2.5, 4.5, 6.5, 3.5, 6.5, 9.5}));
}

TEST_F(ToyBackend, RunsTheFormulaWhereAKernelIsMissingOrDeclines) {
  const Tensor x = on("toy:1", vector_of({1, 2, 3}));
  EXPECT_EQ(values_of(ops::square(x) - x), Values({0, 2, 6}));
  EXPECT_EQ(values_of(ops::cat({x, -x})), Values({1, 2, 3, -1, -2, -3}));
}

TEST_F(ToyBackend, CarriesGradientsBackAcrossDevices) {
  const Tensor x = leaf_of({1, 2, 3});
  const Tensor y = on("toy:1", ops::square(on("toy:0", x)));
  autograd::backward({y}, {ops::ones_like(y)});
  EXPECT_EQ(autograd::grad_of(x).device(), Device());
  EXPECT_EQ(values_of(autograd::grad_of(x)), Values({2, 4, 6}));
}

TEST_F(ToyBackend, ErrorsNameTheirCause) {
  const Tensor x = on("toy", vector_of({1, 2}));
  EXPECT_TRUE(raises("exp: overheated", [&] { ops::exp(x); }));
  setenv("EAGERLY_CPU_FALLBACK", "error", 1);
  EXPECT_TRUE(raises("log: the device toy:0 has no kernel", [&] { ops::log(x); }));
  unsetenv("EAGERLY_CPU_FALLBACK");
  EXPECT_TRUE(raises("different devices, toy:0 and cpu", [&] { ops::add(x, vector_of({1, 2})); }));
  EXPECT_TRUE(raises("no device 'toy:2'", [] { parse_device("toy:2"); }));
}

TEST_F(ToyBackend, BadRegistrationsAreRefused) {
  EXPECT_TRUE(raises("'toy' is taken", [] { load_backend(init_toy); }));
  EXPECT_TRUE(raises("but the op has (Tensor) -> Tensor", [] {
    load_backend([](const eg_host*) { return add_kernel(0, "exp", "() -> Tensor", decline); });
  }));
  EXPECT_TRUE(raises("no op named 'nope'",
                     [] { load_backend([](const eg_host*) { return add_kernel(0, "nope", "", decline); }); }));
  const eg_backend_init_fn from_the_future = [](const eg_host* host) {
    eg_device device = toy_device();
    ++device.abi_version;
    int32_t id = 0;
    return host->register_device(&device, &id);
  };
  EXPECT_TRUE(raises("ABI version", [&] { load_backend(from_the_future); }));
}

TEST_F(ToyBackend, CanReadFormulas) {
  int32_t count = 0;
  const eg_formula_step* steps = host_services.formula("square", &count);
  ASSERT_EQ(count, 2);
  EXPECT_EQ(steps[0].kind, EG_STEP_ARGUMENT);
  EXPECT_STREQ(steps[1].op, "mul");
  EXPECT_EQ(host_services.formula("mul", &count), nullptr);
}

class Recorder final : public Interceptor {
 public:
  std::vector<std::string> names;

 private:
  void intercept(const Call& call, Results& out) override {
    names.push_back(call.op.name + std::string(call.form == Call::Form::kInplace ? "_" : ""));
    call.proceed(call, out);
  }
};

using Interception = RuntimeTest;

TEST_F(Interception, SeesEachCallOnceAtEveryLevel) {
  const Tensor x = vector_of({1, 2});
  Recorder outer;
  {
    Recorder inner;
    ops::mul_(x, ops::max(x + 1));
    EXPECT_EQ(inner.names, std::vector<std::string>({"add", "max", "mul_"}));
  }
  ops::neg(x);
  EXPECT_EQ(outer.names, std::vector<std::string>({"add", "max", "mul_", "neg"}));
  EXPECT_EQ(values_of(x), Values({3, 6}));
}

}  // namespace
}  // namespace eagerly
