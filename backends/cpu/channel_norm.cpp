// The forward kernel of batch_norm, instance_norm and group_norm.
#include "channel_norm.h"

#include <array>
#include <cmath>

#include "registrar.h"

namespace eagerly::cpu {
namespace {

// The mean of some elements, and the sum of their squared deviations from it.
struct Moments {
  double mean = 0;
  double squares = 0;
};

// Takes in `added` further elements, given their sums about a centre. These lose no precision if the centre is the mean
// so far: should the new elements lie far from it, then the true variance is large too.
class Merger {
 public:
  Merger(int64_t earlier, int64_t added)
      : reciprocal_(1 / static_cast<double>(added)),
        share_(static_cast<double>(added) / static_cast<double>(earlier + added)),
        weight_(static_cast<double>(earlier) * share_) {}

  [[nodiscard]] Moments merge(Moments moments, double centre, Sums<double> sums) const {
    const double offset = sums.plain * reciprocal_;
    const double gap = (centre - moments.mean) + offset;
    return {moments.mean + gap * share_, moments.squares + (sums.product - sums.plain * offset) + gap * weight_ * gap};
  }

 private:
  double reciprocal_;
  double share_;
  double weight_;
};

template <class T>
Moments measure_planes(const NormalizationLoops<T>& loops, const Tiles<T>& tiles, Runs runs) {
  if (runs.stride == runs.length) runs = {runs.start, 1, runs.count * runs.length, runs.count * runs.length};
  Moments moments;
  int64_t count = 0;
  tiles.template each<false>(runs, [&](const Tile<T>& tile, int64_t /*row*/, int64_t /*column*/) {
    const int64_t added = tile.rows * tile.length;
    if (count == 0) moments.mean = loops.sum_tile(tile, 0).plain / static_cast<double>(added);
    const auto centre = static_cast<T>(moments.mean);
    const Sums<T> sums = loops.sum_tile(tile, centre);
    moments = Merger(count, added).merge(moments, centre, {sums.plain, sums.product});
    count += added;
  });
  return moments;
}

// Leaves each column's mean and squares among the partial sums.
template <class T>
void measure_block(const ChannelPasses<T>& passes, const Tiles<T>& tiles, const ChannelLayout::Block& block) {
  constexpr int64_t kRoughRows = 32;
  constexpr int64_t kMergedRows = 256;
  const Runs& runs = block.runs;
  alignas(64) std::array<T, ChannelLayout::kStripWidth> centres;
  alignas(64) std::array<T, ChannelLayout::kStripWidth> plain;
  alignas(64) std::array<T, ChannelLayout::kStripWidth> product;
  const auto sum_rows = [&](int64_t first, int64_t count) {
    std::fill_n(plain.begin(), runs.length, T{0});
    std::fill_n(product.begin(), runs.length, T{0});
    tiles.template each<false>({runs.start + first * runs.stride, count, runs.length, runs.stride},
                               [&](const Tile<T>& tile, int64_t /*row*/, int64_t /*column*/) {
                                 passes.loops.sum_columns(tile, centres.data(), {plain.data(), product.data()});
                               });
  };
  double* means = passes.partials.plain + block.partial;
  double* squares = passes.partials.product + block.partial;
  const int64_t rough_rows = std::min(kRoughRows, runs.count);
  std::fill_n(centres.begin(), runs.length, T{0});
  sum_rows(0, rough_rows);
  for (int64_t i = 0; i < runs.length; ++i) means[i] = plain[i] / static_cast<T>(rough_rows);
  std::fill_n(squares, runs.length, 0.0);
  for (int64_t row = 0; row < runs.count; row += kMergedRows) {
    const int64_t added = std::min(kMergedRows, runs.count - row);
    for (int64_t i = 0; i < runs.length; ++i) centres[i] = static_cast<T>(means[i]);
    sum_rows(row, added);
    const Merger merger(row, added);
    for (int64_t i = 0; i < runs.length; ++i) {
      const Moments moments = merger.merge({means[i], squares[i]}, centres[i], {plain[i], product[i]});
      means[i] = moments.mean;
      squares[i] = moments.squares;
    }
  }
}

// The moments of a set from those of its columns in each slab. `slab_rows` has the slabs' heights.
Moments gather_moments(const ChannelLayout& layout, Sums<double*> partials, const double* slab_rows, int64_t first) {
  const auto each_part = [&](auto visit) {
    for (int64_t slab = 0; slab < layout.slabs; ++slab) {
      for (int64_t k = 0; k < layout.width; ++k) visit(first + slab * layout.channels + k, slab_rows[slab]);
    }
  };
  const double reference = partials.plain[first];
  double offsets = 0;
  each_part([&](int64_t at, double rows) { offsets += (partials.plain[at] - reference) * rows; });
  Moments moments{reference + offsets / layout.set_size(), 0};
  each_part([&](int64_t at, double rows) {
    const double gap = partials.plain[at] - moments.mean;
    moments.squares += partials.product[at] + gap * gap * rows;
  });
  return moments;
}

template <class T>
eg_status forward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  if (input.numel == 0) return EG_DECLINED;
  const ChannelLayout layout(input, values + 5);
  const ChannelPasses<T> passes(context, layout);
  const Tiles<T> tiles(context, input, nullptr, *values[9].as.tensor, input.dtype);
  bool has_memory = passes.has_memory() && tiles.has_memory();
  const T* weight = optional_input<T>(context, values[1], has_memory);
  const T* bias = optional_input<T>(context, values[2], has_memory);
  const T* running_mean = optional_input<T>(context, values[3], has_memory);
  const T* running_var = optional_input<T>(context, values[4], has_memory);
  if (!has_memory) return out_of_memory(context);
  T* means = elements_of<T>(*values[10].as.tensor);
  T* variances = elements_of<T>(*values[11].as.tensor);

  const auto set_terms = [&](int64_t set, int64_t channel, T mean, T variance) {
    means[set] = mean;
    variances[set] = variance;
    const T rstd = 1 / std::sqrt(variance + static_cast<T>(layout.eps));
    const Terms<T> terms = passes.terms.from(set * layout.width);
    for (int64_t k = 0; k < layout.width; ++k) {
      terms.centre[k] = mean;
      terms.scale[k] = weight != nullptr ? rstd * weight[channel + k] : rstd;
      terms.shift[k] = bias != nullptr ? bias[channel + k] : 0;
    }
  };
  const auto set_moments = [&](int64_t set, int64_t channel, Moments moments) {
    set_terms(set, channel, static_cast<T>(moments.mean),
              static_cast<T>(std::max(moments.squares, 0.0) / layout.set_size()));
  };

  if (!layout.is_training) {
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      set_terms(channel, channel, running_mean[channel], running_var[channel]);
    }
    passes.write_all(tiles);
  } else if (layout.is_matrix) {
    layout.each_block(*context, [&](const ChannelLayout::Block& block) { measure_block(passes, tiles, block); });
    std::array<double, ChannelLayout::kMostSlabs> slab_rows;
    for (int64_t slab = 0; slab < layout.slabs; ++slab) {
      slab_rows[slab] = static_cast<double>(layout.slab_start(slab + 1) - layout.slab_start(slab));
    }
    layout.each_set(*context, layout.merging_work(), [&](int64_t set, int64_t channel) {
      set_moments(set, channel,
                  gather_moments(layout, passes.partials, slab_rows.data(), layout.partial(set, channel)));
    });
    passes.write_all(tiles);
  } else {
    layout.each_set(*context, input.numel, [&](int64_t set, int64_t channel) {
      set_moments(set, channel, measure_planes(passes.loops, tiles, layout.planes(set * layout.width, layout.width)));
      passes.write_set(tiles, set);
    });
  }
  return EG_OK;
}

}  // namespace

void register_channel_norm(Registrar& registrar) {
  const AllNormalizationLoops& loops = normalization_loops_for(registrar.target());
  const char* signature =
      "(Tensor, Tensor?, Tensor?, Tensor?, Tensor?, int?, bool, bool, float) -> Tensor, Tensor, Tensor";
  registrar.add("_channel_norm", signature, kFloatDtypes, forward_kernel<float>, &loops.floats);
  registrar.add("_channel_norm", signature, kDoubleDtypes, forward_kernel<double>, &loops.doubles);
}

}  // namespace eagerly::cpu
