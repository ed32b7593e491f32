// layer_norm, rms_norm and their gradients.
#include <algorithm>
#include <bit>

#include "parallel.h"
#include "registrar.h"
#include "tiles.h"

namespace eagerly::cpu {
namespace {

int64_t row_length(const eg_value& normalized_shape) {
  int64_t length = 1;
  for (int32_t i = 0; i < normalized_shape.count; ++i) length *= normalized_shape.as.integers[i];
  return length;
}

// A row must stay in one tile, so long 16-bit rows are converted beforehand.
template <class T>
eg_dtype tile_dtype(const eg_tensor& input, int64_t length) {
  return length > kLongestTileRow ? dtype_of<T>() : input.dtype;
}

template <class T>
RowNorm<T> from_row(RowNorm<T> norm, int64_t row) {
  norm.mean += row;
  norm.rstd += row;
  return norm;
}

template <class T>
eg_status forward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const auto& loops = *static_cast<const NormalizationLoops<T>*>(context->kernel_data);
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[6].as.tensor;
  const eg_tensor& mean = *values[7].as.tensor;
  if (input.numel == 0) return EG_DECLINED;
  const int64_t length = row_length(values[1]);
  const Tiles<T> tiles(context, input, nullptr, result, tile_dtype<T>(input, length));
  bool has_memory = tiles.has_memory();
  const RowNorm<T> norm{optional_input<T>(context, values[2], has_memory),
                        optional_input<T>(context, values[3], has_memory),
                        elements_of<T>(mean),
                        elements_of<T>(*values[8].as.tensor),
                        static_cast<T>(values[4].as.real),
                        values[5].as.integer != 0};
  if (!has_memory) return out_of_memory(context);

  parallel_for(*context, mean.numel, input.numel, kNormalizationGrain, [&](int64_t first, int64_t last) {
    const auto normalise = [&](const Tile<T>& tile, int64_t row, int64_t /*column*/) {
      loops.normalise_rows(tile, from_row(norm, first + row));
    };
    tiles.template each<true>({first * length, last - first, length, length}, normalise, length);
  });
  tiles.finish(*context, result);
  return EG_OK;
}

// Each slab of rows has its own sums for the parameters' gradients. Their number depends on the shape alone, so that
// the result does not depend on the threads.
int64_t count_slabs(int64_t rows, int64_t elements) {
  const int64_t affordable = std::max(rows / 32, std::min<int64_t>(rows, 4));
  const int64_t slabs = std::clamp<int64_t>(std::min(elements / kNormalizationGrain, affordable), 1, 64);
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(slabs)));
}

template <class T>
eg_status backward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const auto& loops = *static_cast<const NormalizationLoops<T>*>(context->kernel_data);
  const eg_tensor& input = *values[1].as.tensor;
  const eg_tensor& result = *values[9].as.tensor;
  const eg_tensor& of_weight = *values[10].as.tensor;
  const eg_tensor& of_bias = *values[11].as.tensor;
  if (input.numel == 0) return EG_DECLINED;
  const int64_t length = row_length(values[2]);
  const int64_t rows = values[5].as.tensor->numel;
  const Tiles<T> tiles(context, input, values[0].as.tensor, result, tile_dtype<T>(input, length));
  bool has_memory = tiles.has_memory();
  const RowNorm<T> norm{optional_input<T>(context, values[3], has_memory),
                        nullptr,
                        const_cast<T*>(optional_input<T>(context, values[5], has_memory)),
                        const_cast<T*>(optional_input<T>(context, values[6], has_memory)),
                        0,
                        values[8].as.integer != 0};
  const int64_t slabs = count_slabs(rows, input.numel);
  // The gap keeps the threads off each other's cache lines.
  const int64_t slab_size = divide_up(of_weight.numel + of_bias.numel, 32) * 32;
  auto* sums = static_cast<T*>(scratch_elements(context, slabs * slab_size, dtype_of<T>()));
  if (!has_memory || sums == nullptr) return out_of_memory(context);

  parallel_for(*context, slabs, input.numel, kNormalizationGrain, [&](int64_t first_slab, int64_t last_slab) {
    for (int64_t slab = first_slab; slab < last_slab; ++slab) {
      T* own = sums + slab * slab_size;
      std::fill_n(own, slab_size, T{0});
      const Sums<T*> gradients{of_bias.numel != 0 ? own + of_weight.numel : nullptr, own};
      const int64_t first = rows * slab / slabs;
      const auto differentiate = [&](const Tile<T>& tile, int64_t row, int64_t /*column*/) {
        loops.differentiate_rows(tile, from_row(norm, first + row), gradients);
      };
      tiles.template each<true>({first * length, rows * (slab + 1) / slabs - first, length, length}, differentiate,
                                length);
    }
  });
  for (int64_t slab = 1; slab < slabs; ++slab) {
    const T* own = sums + slab * slab_size;
    for (int64_t i = 0; i < slab_size; ++i) sums[i] += own[i];
  }
  if (of_weight.numel != 0) convert_run(bytes_of(of_weight), of_weight.dtype, sums, dtype_of<T>(), length);
  if (of_bias.numel != 0) convert_run(bytes_of(of_bias), of_bias.dtype, sums + of_weight.numel, dtype_of<T>(), length);
  tiles.finish(*context, result);
  return EG_OK;
}

template <class T>
void register_type(Registrar& registrar, const NormalizationLoops<T>& loops, uint32_t dtypes) {
  registrar.add("_layer_norm", "(Tensor, int[], Tensor?, Tensor?, float, bool) -> Tensor, Tensor, Tensor", dtypes,
                forward_kernel<T>, &loops);
  registrar.add("_layer_norm_backward",
                "(Tensor, Tensor, int[], Tensor?, Tensor?, Tensor, Tensor, float, bool) -> Tensor, Tensor, Tensor",
                dtypes, backward_kernel<T>, &loops);
}

}  // namespace

void register_layer_norm(Registrar& registrar) {
  const AllNormalizationLoops& loops = normalization_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
