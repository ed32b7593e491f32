// The gradients of batch_norm, instance_norm and group_norm.
#include <array>
#include <cmath>

#include "channel_norm.h"
#include "registrar.h"

namespace eagerly::cpu {
namespace {

template <class T>
void sum_planes(const ChannelPasses<T>& passes, const Tiles<T>& tiles, int64_t term) {
  Sums<double> total{0, 0};
  tiles.template each<false>(passes.layout.planes(term, 1),
                             [&](const Tile<T>& tile, int64_t /*row*/, int64_t /*column*/) {
                               const Sums<T> sums = passes.loops.sum_tile(tile, passes.terms.centre[term]);
                               total.plain += sums.plain;
                               total.product += sums.product;
                             });
  passes.partials.plain[term] = total.plain;
  passes.partials.product[term] = total.product;
}

template <class T>
void sum_block(const ChannelPasses<T>& passes, const Tiles<T>& tiles, const ChannelLayout::Block& block) {
  constexpr int64_t kMergedRows = 256;
  const Runs& runs = block.runs;
  const Sums<double*> totals{passes.partials.plain + block.partial, passes.partials.product + block.partial};
  std::fill_n(totals.plain, runs.length, 0.0);
  std::fill_n(totals.product, runs.length, 0.0);
  alignas(64) std::array<T, ChannelLayout::kStripWidth> plain;
  alignas(64) std::array<T, ChannelLayout::kStripWidth> product;
  for (int64_t row = 0; row < runs.count; row += kMergedRows) {
    std::fill_n(plain.begin(), runs.length, T{0});
    std::fill_n(product.begin(), runs.length, T{0});
    const Runs part{runs.start + row * runs.stride, std::min(kMergedRows, runs.count - row), runs.length, runs.stride};
    tiles.template each<false>(part, [&](const Tile<T>& tile, int64_t /*row*/, int64_t /*column*/) {
      passes.loops.sum_columns(tile, passes.terms.centre + block.term, {plain.data(), product.data()});
    });
    for (int64_t i = 0; i < runs.length; ++i) {
      totals.plain[i] += plain[i];
      totals.product[i] += product[i];
    }
  }
}

// Derives a set's terms from its sums, and leaves its channels' shares of the parameters' gradients in the first slab.
template <class T>
void derive_terms(const ChannelPasses<T>& passes, int64_t set, int64_t channel, const T* weight, T variance) {
  const ChannelLayout& layout = passes.layout;
  const double rstd = 1 / std::sqrt(variance + static_cast<T>(layout.eps));
  const Terms<T> terms = passes.terms.from(set * layout.width);
  Sums<double> total{0, 0};
  for (int64_t k = 0; k < layout.width; ++k) {
    double* plain = passes.partials.plain + layout.partial(set, channel) + k;
    double* product = passes.partials.product + layout.partial(set, channel) + k;
    for (int64_t slab = 1; slab < layout.slabs; ++slab) {
      *plain += plain[slab * layout.channels];
      *product += product[slab * layout.channels];
    }
    *product *= rstd;
    const double gain = weight != nullptr ? rstd * weight[channel + k] : rstd;
    terms.gain[k] = static_cast<T>(gain);
    total.plain += gain * *plain;
    total.product += gain * *product;
  }
  if (layout.is_training) {
    const double share = -1 / layout.set_size();
    std::fill_n(terms.scale, layout.width, static_cast<T>(total.product * rstd * share));
    std::fill_n(terms.shift, layout.width, static_cast<T>(total.plain * share));
  } else {
    // Only the direct term is left, and the upstream gradient takes the input's place.
    *terms.centre = 0;
    *terms.scale = *terms.gain;
    *terms.shift = 0;
  }
}

void store_parameter_gradient(const ChannelLayout& layout, double* shares, const eg_tensor& gradient) {
  if (gradient.numel == 0) return;
  for (int64_t sample = 1; sample < layout.samples; ++sample) {
    const double* own = shares + sample * layout.slabs * layout.channels;
    for (int64_t channel = 0; channel < layout.channels; ++channel) shares[channel] += own[channel];
  }
  convert_run(bytes_of(gradient), gradient.dtype, shares, EG_FLOAT64, layout.channels);
}

template <class T>
eg_status backward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[1].as.tensor;
  if (input.numel == 0) return EG_DECLINED;
  const ChannelLayout layout(input, values + 6);
  const ChannelPasses<T> passes(context, layout);
  const Tiles<T> tiles(context, input, values[0].as.tensor, *values[10].as.tensor, input.dtype);
  bool has_memory = passes.has_memory() && tiles.has_memory();
  const T* weight = optional_input<T>(context, values[2], has_memory);
  const T* means = optional_input<T>(context, values[4], has_memory);
  const T* variances = optional_input<T>(context, values[5], has_memory);
  if (!has_memory) return out_of_memory(context);

  for (int64_t set = 0; set < layout.sets(); ++set) {
    std::fill_n(passes.terms.centre + set * layout.width, layout.width, means[set]);
  }
  const Tiles<T> written = layout.is_training ? tiles : tiles.of_upstream();
  if (layout.is_matrix) {
    layout.each_block(*context, [&](const ChannelLayout::Block& block) { sum_block(passes, tiles, block); });
    layout.each_set(*context, layout.merging_work(),
                    [&](int64_t set, int64_t channel) { derive_terms(passes, set, channel, weight, variances[set]); });
    passes.write_all(written);
  } else {
    layout.each_set(*context, input.numel, [&](int64_t set, int64_t channel) {
      for (int64_t k = 0; k < layout.width; ++k) sum_planes(passes, tiles, set * layout.width + k);
      derive_terms(passes, set, channel, weight, variances[set]);
      passes.write_set(written, set);
    });
  }
  store_parameter_gradient(layout, passes.partials.product, *values[11].as.tensor);
  store_parameter_gradient(layout, passes.partials.plain, *values[12].as.tensor);
  return EG_OK;
}

}  // namespace

void register_channel_norm_backward(Registrar& registrar) {
  const AllNormalizationLoops& loops = normalization_loops_for(registrar.target());
  const char* signature =
      "(Tensor, Tensor, Tensor?, Tensor?, Tensor, Tensor, int?, bool, bool, float) -> Tensor, Tensor, Tensor";
  registrar.add("_channel_norm_backward", signature, kFloatDtypes, backward_kernel<float>, &loops.floats);
  registrar.add("_channel_norm_backward", signature, kDoubleDtypes, backward_kernel<double>, &loops.doubles);
}

}  // namespace eagerly::cpu
