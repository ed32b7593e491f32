// What both directions of _channel_norm share: the shape of the work, and the pass that writes the result.
#pragma once

#include <algorithm>
#include <bit>

#include "parallel.h"
#include "tiles.h"

namespace eagerly::cpu {

// A set is the elements that share their statistics: some neighbouring channels of one sample. For batch_norm the whole
// batch counts as one sample. Set s has the terms from `s * width` on.
//
// In memory a channel is either planes of adjacent positions or a column of a matrix. Planes are processed a set at a
// time, so that the second pass finds them in cache. A matrix is cut into blocks instead: slabs of rows by strips of
// columns, whose numbers depend on the shape alone, so that the result does not depend on the threads.
struct ChannelLayout {
  static constexpr int64_t kStripWidth = 512;
  static constexpr int64_t kMostSlabs = 32;

  struct Block {
    Runs runs;
    int64_t term;     // of its first column
    int64_t partial;  // where its first column's sums go, among `samples` by `slabs` by `channels` of them
  };

  // `options` are the op's arguments from `groups` on.
  ChannelLayout(const eg_tensor& input, const eg_value* options)
      : spans_batch(options[0].tag == EG_VALUE_NONE),
        is_training(options[1].as.integer != 0),
        eps(options[3].as.real),
        elements(input.numel),
        batch(input.sizes[0]),
        channels(input.sizes[options[2].as.integer != 0 ? input.rank - 1 : 1]),
        positions(elements / (batch * channels)),
        samples(spans_batch ? 1 : batch),
        groups(spans_batch ? channels : options[0].as.integer),
        width(spans_batch ? 1 : channels / groups),
        rows(spans_batch ? batch * positions : positions),
        is_matrix(options[2].as.integer != 0 || (spans_batch && positions == 1)),
        strips(divide_up(channels, kStripWidth)) {
    if (!is_matrix || rows < 256) return;
    const int64_t wanted = std::clamp<int64_t>(kMostSlabs / (samples * strips), 1, rows / 128);
    slabs = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted)));
  }

  [[nodiscard]] int64_t sets() const { return samples * groups; }
  [[nodiscard]] int64_t terms() const { return samples * channels; }
  [[nodiscard]] double set_size() const { return static_cast<double>(rows * width); }
  [[nodiscard]] int64_t slab_start(int64_t slab) const { return rows * slab / slabs; }
  // Where the sums of a set's first channel in the first slab are.
  [[nodiscard]] int64_t partial(int64_t set, int64_t channel) const {
    return (set * width - channel) * slabs + channel;
  }
  // What merging the blocks' sums costs, counted in elements.
  [[nodiscard]] int64_t merging_work() const { return 8 * terms() * slabs; }

  // The planes of `count` channels from a term on; of one channel if they span the batch.
  [[nodiscard]] Runs planes(int64_t term, int64_t count) const {
    if (spans_batch) return {term * positions, batch, positions, channels * positions};
    return {term * positions, count, positions, positions};
  }

  // Calls `visit(set, first_channel)`. Each set's work touches about `work / sets()` elements.
  template <class Visit>
  void each_set(const eg_context& context, int64_t work, const Visit& visit) const {
    parallel_for(context, sets(), work, kNormalizationGrain, [&](int64_t first, int64_t last) {
      for (int64_t channel = first % groups * width; first < last; ++first) {
        visit(first, channel);
        channel = channel + width == channels ? 0 : channel + width;
      }
    });
  }

  template <class Visit>
  void each_block(const eg_context& context, const Visit& visit) const {
    parallel_for(context, samples * slabs * strips, elements, kNormalizationGrain, [&](int64_t first, int64_t last) {
      for (int64_t index = first; index < last; ++index) {
        const int64_t column = index % strips * kStripWidth;
        const int64_t slab = index / strips % slabs;
        const int64_t sample = index / strips / slabs;
        const int64_t row = slab_start(slab);
        visit(Block{{(sample * rows + row) * channels + column, slab_start(slab + 1) - row,
                     std::min(kStripWidth, channels - column), channels},
                    sample * channels + column,
                    index / strips * channels + column});
      }
    });
  }

  bool spans_batch;
  bool is_training;
  double eps;
  int64_t elements;
  int64_t batch;
  int64_t channels;
  int64_t positions;
  int64_t samples;
  int64_t groups;
  int64_t width;  // of a group, in channels
  int64_t rows;   // the elements that one channel has in one sample
  bool is_matrix;
  int64_t strips;
  int64_t slabs = 1;
};

template <class T>
struct ChannelPasses {
  ChannelPasses(eg_context* kernel_context, const ChannelLayout& shape)
      : context(*kernel_context),
        layout(shape),
        loops(*static_cast<const NormalizationLoops<T>*>(context.kernel_data)) {
    const int64_t count = layout.terms();
    const int64_t sums = count * layout.slabs;
    auto* memory = static_cast<double*>(scratch_elements(kernel_context, 2 * sums + 4 * count, EG_FLOAT64));
    if (memory == nullptr) return;
    partials = {memory, memory + sums};
    T* first = reinterpret_cast<T*>(memory + 2 * sums);
    terms = {first, first + count, first + 2 * count, first + 3 * count};
  }

  [[nodiscard]] bool has_memory() const { return partials.plain != nullptr; }

  void write_set(const Tiles<T>& tiles, int64_t set) const {
    write_planes(tiles, layout.planes(set * layout.width, layout.width), set * layout.width,
                 layout.spans_batch ? 0 : 1);
  }

  // In the order of memory, for when no earlier pass has left a set in cache.
  void write_all(const Tiles<T>& tiles) const {
    const int64_t length = layout.is_matrix ? layout.channels : layout.positions;
    const int64_t period = layout.is_matrix ? layout.rows : layout.terms();
    parallel_for(context, layout.elements / length, layout.elements, kNormalizationGrain,
                 [&](int64_t row, int64_t last) {
                   while (row < last) {
                     const Runs runs{row * length, std::min(last - row, period - row % period), length, length};
                     if (layout.is_matrix) {
                       const Terms<T> own = terms.from(row / period * layout.channels);
                       tiles.template each<true>(runs, [&](const Tile<T>& tile, int64_t /*row*/, int64_t column) {
                         loops.combine_columns(tile, own.from(column));
                       });
                     } else {
                       write_planes(tiles, runs, row % period, 1);
                     }
                     row += runs.count;
                   }
                 });
  }

  void write_planes(const Tiles<T>& tiles, const Runs& runs, int64_t term, int64_t step) const {
    tiles.template each<true>(runs, [&](const Tile<T>& tile, int64_t row, int64_t /*column*/) {
      loops.combine_rows(tile, terms.from(term + row * step), step);
    });
  }

  const eg_context& context;
  const ChannelLayout& layout;
  const NormalizationLoops<T>& loops;
  Sums<double*> partials{};
  Terms<T> terms{};
};

}  // namespace eagerly::cpu
