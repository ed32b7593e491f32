#pragma once

#include <optional>
#include <string_view>

#include "eagerly/dispatch/scalar.h"
#include "eagerly/dispatch/tensor.h"

namespace eagerly {

class Generator;
class Operand;

// One argument of a boxed call. It borrows what it refers to, and is laid out as kernels receive it. An accessor
// trusts that the value has its type, which the op's schema guarantees.
class Value {
 public:
  Value() = default;  // uninitialised, so that arrays of values cost nothing; `Value()` and `Value{}` are None
  explicit Value(const Tensor& tensor)
      : raw_{tensor.defined() ? EG_VALUE_TENSOR : EG_VALUE_NONE, 0, {.tensor = tensor.description()}} {}
  constexpr explicit Value(const eg_value& raw) : raw_(raw) {}
  constexpr explicit Value(Scalar number) : raw_(number.raw()) {}
  constexpr explicit Value(bool flag) : Value(Scalar(flag)) {}
  constexpr explicit Value(int64_t number) : Value(Scalar(number)) {}
  constexpr explicit Value(double number) : Value(Scalar(number)) {}
  constexpr explicit Value(IntList list) : raw_{EG_VALUE_INTS, length(list.size()), {.integers = list.data()}} {}
  explicit Value(TensorList list)
      : raw_{EG_VALUE_TENSORS,
             length(list.size()),
             {.tensors = reinterpret_cast<const eg_tensor* const*>(list.data())}} {}
  constexpr explicit Value(std::string_view text)
      : raw_{EG_VALUE_STRING, length(text.size()), {.string = text.data()}} {}
  constexpr explicit Value(DType dtype) : raw_{EG_VALUE_DTYPE, 0, {.integer = static_cast<int64_t>(dtype)}} {}
  constexpr explicit Value(Device device) : raw_{EG_VALUE_DEVICE, 0, {.integer = device.type * 256 + device.index}} {}
  explicit Value(Generator* generator)
      : raw_{generator != nullptr ? EG_VALUE_GENERATOR : EG_VALUE_NONE,
             0,
             {.integer = reinterpret_cast<intptr_t>(generator)}} {}
  template <typename T>
  explicit Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  int32_t tag() const { return raw_.tag; }
  bool is_none() const { return tag() == EG_VALUE_NONE; }
  bool is_tensor() const { return tag() == EG_VALUE_TENSOR; }
  bool is_tensors() const { return tag() == EG_VALUE_TENSORS; }
  bool is_number() const { return tag() >= EG_VALUE_BOOL && tag() <= EG_VALUE_FLOAT; }

  // The reference lasts as long as this value. For None, the tensor is undefined.
  const Tensor& tensor() const { return *reinterpret_cast<const Tensor*>(&raw_.as.tensor); }
  TensorList tensors() const { return {reinterpret_cast<const Tensor*>(raw_.as.tensors), count()}; }
  Scalar scalar() const { return Scalar(raw_); }
  Operand operand() const;
  int64_t integer() const { return raw_.as.integer; }
  double real() const { return raw_.as.real; }
  bool boolean() const { return raw_.as.integer != 0; }
  IntList integers() const { return {raw_.as.integers, count()}; }
  std::string_view string() const { return {raw_.as.string, count()}; }
  DType dtype() const { return static_cast<DType>(raw_.as.integer); }
  Device device() const { return {static_cast<uint8_t>(integer() / 256), static_cast<uint8_t>(integer() % 256)}; }
  Generator* generator() const { return reinterpret_cast<Generator*>(integer()); }
  template <typename T>
  std::optional<T> optional(T (Value::*accessor)() const) const {
    return is_none() ? std::nullopt : std::optional<T>((this->*accessor)());
  }

  // The tensors in this value: none, one or a list.
  TensorList held_tensors() const { return is_tensors() ? tensors() : TensorList(&tensor(), is_tensor() ? 1 : 0); }
  const eg_value* raw() const { return &raw_; }

 private:
  static constexpr int32_t length(size_t size) { return static_cast<int32_t>(size); }
  size_t count() const { return static_cast<size_t>(raw_.count); }

  eg_value raw_;
};
static_assert(sizeof(Value) == sizeof(eg_value) && sizeof(Tensor) == sizeof(void*));

// A borrowed tensor or a number, or nothing where the argument is optional.
class Operand : public Value {
 public:
  Operand() : Value() {}
  Operand(const Tensor& tensor) : Value(tensor) {}
  template <std::convertible_to<Scalar> Number>
  Operand(Number number) : Value(Scalar(number)) {}
  explicit Operand(const Value& value) : Value(value) {}
};

inline Operand Value::operand() const { return Operand(*this); }

}  // namespace eagerly
