// _pad and its gradient, in one pass over the padded tensor.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <string_view>

#include "registrar.h"
#include "transfer.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

enum class Mode : uint8_t { kConstant, kReflect, kReplicate, kCircular };
constexpr int64_t kNoSource = -1;

// One padded dimension. The strides count elements.
struct Margins {
  int64_t length;
  int64_t before;
  int64_t padded;
  int64_t stride;
  int64_t padded_stride;

  // The padded positions that are plain copies.
  [[nodiscard]] int64_t middle_begin() const { return std::clamp<int64_t>(before, 0, padded); }
  [[nodiscard]] int64_t middle_end() const { return std::clamp<int64_t>(before + length, 0, padded); }
};

// Blocks of the dimensions from the first that is padded to the last, whose elements are the dimensions after those.
class Padding {
 public:
  Padding(const eg_tensor& plain, const eg_tensor& padded, const eg_value& amounts, const eg_value& mode) {
    constexpr std::array<std::string_view, 4> kNames{"constant", "reflect", "replicate", "circular"};
    mode_ = static_cast<Mode>(std::ranges::find(kNames, std::string_view(mode.as.string, mode.count)) - kNames.begin());
    for (int32_t pair = 0; pair < amounts.count / 2; ++pair) {
      const int32_t dim = plain.rank - 1 - pair;
      const int64_t before = amounts.as.integers[2 * pair];
      if (count_ > 0 || before != 0 || plain.sizes[dim] != padded.sizes[dim]) {
        dims_[count_++] = {plain.sizes[dim], before, padded.sizes[dim], block_, padded_block_};
      }
      crops_ = crops_ || before < 0 || amounts.as.integers[2 * pair + 1] < 0;
      block_ *= plain.sizes[dim];
      padded_block_ *= padded.sizes[dim];
    }
    if (count_ == 0) dims_[count_++] = {block_, 0, block_, 1, 1};
  }

  [[nodiscard]] bool is_constant() const { return mode_ == Mode::kConstant; }
  [[nodiscard]] bool crops() const { return crops_; }
  [[nodiscard]] int64_t block() const { return block_; }
  [[nodiscard]] int64_t padded_block() const { return padded_block_; }

  // Calls `move(padded position, plain position, count)` for each run of a block. The plain one may be kNoSource.
  template <class Move>
  void for_each_run(int64_t block, const Move& move) const {
    visit(count_ - 1, block * padded_block_, block * block_, move);
  }

 private:
  [[nodiscard]] int64_t source_of(const Margins& margins, int64_t position) const {
    const int64_t i = position - margins.before;
    if (i >= 0 && i < margins.length) return i;
    if (mode_ == Mode::kReflect) return i < 0 ? -i : 2 * (margins.length - 1) - i;
    if (mode_ == Mode::kReplicate) return i < 0 ? 0 : margins.length - 1;
    const int64_t period = margins.middle_end() - margins.middle_begin();
    return mode_ == Mode::kConstant ? kNoSource : i < 0 ? i + period : i - period;
  }

  template <class Move>
  void visit_line(int64_t padded, int64_t plain, const Move& move) const {
    const Margins& margins = dims_[0];
    const int64_t size = margins.stride;
    const auto border = [&](int64_t first, int64_t last) {
      if (mode_ == Mode::kConstant) return move(padded + first * size, kNoSource, (last - first) * size);
      for (; first < last; ++first) move(padded + first * size, plain + source_of(margins, first) * size, size);
    };
    const int64_t begin = margins.middle_begin();
    const int64_t end = margins.middle_end();
    border(0, begin);
    if (end > begin) move(padded + begin * size, plain + (begin - margins.before) * size, (end - begin) * size);
    border(end, margins.padded);
  }

  template <class Move>
  void visit(int32_t level, int64_t padded, int64_t plain, const Move& move) const {
    if (level == 0) return visit_line(padded, plain, move);
    const Margins& margins = dims_[level];
    for (int64_t i = 0; i < margins.padded; ++i, padded += margins.padded_stride) {
      const int64_t source = source_of(margins, i);
      if (source == kNoSource) {
        move(padded, kNoSource, margins.padded_stride);
      } else if (level == 1) {
        visit_line(padded, plain + source * margins.stride, move);
      } else {
        visit(level - 1, padded, plain + source * margins.stride, move);
      }
    }
  }

  std::array<Margins, EG_MAX_RANK> dims_;  // the last first
  int32_t count_ = 0;
  Mode mode_;
  bool crops_ = false;
  int64_t block_ = 1;
  int64_t padded_block_ = 1;
};

// `Word` has the size of an element.
template <class Word>
void pad_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[4].as.tensor;
  const auto* from = static_cast<const Word*>(is_contiguous(input) ? bytes_of(input)
                                                                   : obtained(dense_copy(context, input, input.dtype)));
  auto* to = reinterpret_cast<Word*>(bytes_of(result));
  Word value{};
  convert_run(&value, result.dtype, &values[3].as, values[3].tag == EG_VALUE_FLOAT ? EG_FLOAT64 : EG_INT64, 1);

  const Padding padding(input, result, values[1], values[2]);
  const auto move = [from, to, value](int64_t padded, int64_t plain, int64_t count) {
    if (count == 1) {
      to[padded] = plain == kNoSource ? value : from[plain];
    } else if (plain == kNoSource) {
      std::fill_n(to + padded, count, value);
    } else {
      std::memcpy(to + padded, from + plain, count * sizeof(Word));
    }
  };
  parallel_for(*context, result.numel / padding.padded_block(), result.numel, kLightGrain / 2,
               [&](int64_t first, int64_t last) {
                 for (; first < last; ++first) padding.for_each_run(first, move);
               });
}

template <class T>
void pad_backward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& upstream = *values[0].as.tensor;
  const eg_tensor& result = *values[4].as.tensor;
  const T* from = obtained(dense_input<T>(context, upstream));
  T* to = obtained(dense_result<T>(context, result));

  const Padding padding(result, upstream, values[2], values[3]);
  // Constant padding uses each element at most once, so its gradient is a copy.
  const bool copies = padding.is_constant();
  const auto move = [from, to, copies](int64_t padded, int64_t plain, int64_t count) {
    if (plain == kNoSource) return;
    if (copies) {
      std::memcpy(to + plain, from + padded, count * sizeof(T));
    } else if (count == 1) {
      to[plain] += from[padded];
    } else {
      std::transform(from + padded, from + padded + count, to + plain, to + plain, std::plus());
    }
  };
  parallel_for(*context, result.numel / padding.block(), result.numel, kLightGrain / 2,
               [&](int64_t first, int64_t last) {
                 for (; first < last; ++first) {
                   if (!copies || padding.crops()) std::fill_n(to + first * padding.block(), padding.block(), T{0});
                   padding.for_each_run(first, move);
                 }
               });
  finish_result(*context, result, to);
}

template <class Word>
void register_size(Registrar& registrar) {
  uint32_t dtypes = 0;
  for (eg_dtype dtype = 0; dtype < kDtypeCount; ++dtype)
    dtypes |= eg_dtype_size(dtype) == sizeof(Word) ? 1U << dtype : 0;
  registrar.add("_pad", "(Tensor, int[], str, Scalar) -> Tensor", dtypes, reporting_exhaustion<pad_kernel<Word>>);
}

}  // namespace

void register_padding(Registrar& registrar) {
  register_size<uint8_t>(registrar);
  register_size<uint16_t>(registrar);
  register_size<uint32_t>(registrar);
  register_size<uint64_t>(registrar);
  const char* backward = "(Tensor, int[], int[], str) -> Tensor";
  registrar.add("_pad_backward", backward, kFloatDtypes, reporting_exhaustion<pad_backward_kernel<float>>);
  registrar.add("_pad_backward", backward, kDoubleDtypes, reporting_exhaustion<pad_backward_kernel<double>>);
}

}  // namespace eagerly::cpu
