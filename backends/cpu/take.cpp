// _take: whole slices, picked by position.
#include <cstring>

#include "bad_index.h"
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

struct Picks {
  const char* input;
  char* result;
  const int64_t* positions;
  int64_t count;
  int64_t length;  // of the dimension that is picked from
  int64_t slice_bytes;
};

// A slice size that is known here becomes a plain load and store. 0 stands for any size.
template <int64_t kSliceBytes>
void copy_slices(const Picks& picks, int64_t first, int64_t last) {
  const int64_t bytes = kSliceBytes != 0 ? kSliceBytes : picks.slice_bytes;
  int64_t pick = first == 0 ? 0 : first % picks.count;
  const char* block = picks.input + (first == 0 ? 0 : first / picks.count * picks.length * bytes);
  char* target = picks.result + first * bytes;
  for (; first < last; ++first, target += bytes) {
    const int64_t position = picks.positions[pick];
    std::memcpy(target, block + (position < 0 ? position + picks.length : position) * bytes, bytes);
    if (++pick == picks.count) {
      pick = 0;
      block += picks.length * bytes;
    }
  }
}

eg_status take_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  const int64_t dim = values[1].as.integer;
  const eg_tensor& index = *values[2].as.tensor;
  const eg_tensor& result = *values[4].as.tensor;
  if (!is_contiguous(input)) return EG_DECLINED;
  const Slices slices = slices_along(input, dim);
  const auto* positions = dense_input<int64_t>(context, index);
  if (positions == nullptr) return out_of_memory(context);
  const int64_t lowest = values[3].as.integer != 0 ? -slices.length : 0;
  for (int64_t i = 0; i < index.numel; ++i) {
    if (positions[i] < lowest || positions[i] >= slices.length) {
      return fail_on_index(context, positions[i], dim, slices.length);
    }
  }

  const Picks picks{bytes_of(input), bytes_of(result), positions,
                    index.numel,     slices.length,    slices.inner * eg_dtype_size(input.dtype)};
  const auto copy = picks.slice_bytes == 4 ? copy_slices<4> : picks.slice_bytes == 8 ? copy_slices<8> : copy_slices<0>;
  parallel_for(*context, slices.outer * picks.count, result.numel, slices.inner == 1 ? kHeavyGrain : kLightGrain,
               [&](int64_t first, int64_t last) { copy(picks, first, last); });
  return EG_OK;
}

}  // namespace

void register_take(Registrar& registrar) {
  registrar.add("_take", "(Tensor, Dim, Tensor, bool) -> Tensor", EG_DTYPES_ALL, take_kernel);
}

}  // namespace eagerly::cpu
