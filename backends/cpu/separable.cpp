#include "separable.h"

#include <array>
#include <utility>

#include "transfer.h"
#include "windows.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

// Along the last axis, this many rows are transposed at a time so that they lie along the vectors.
constexpr int64_t kTileRows = 32;
// Planes go through all passes in blocks that stay in the cache.
constexpr int64_t kBlockElements = 1 << 13;

// A pass, and the shape of a plane around its axis when its turn comes.
template <class T>
struct Stage {
  const Pass<T>* pass;
  int64_t outer;
  int64_t width;
  int64_t position_stride;
};

// Values, and maybe their positions.
template <class T>
struct Buffer {
  T* values;
  Position<T>* positions;
};

// From one row-major matrix to another.
template <class To, class E>
void transpose(To* to, const E* from, int64_t rows, int64_t columns) {
  constexpr int64_t kSize = sizeof(E);
  const Plane source{reinterpret_cast<char*>(const_cast<E*>(from)), dtype_of<E>(), columns * kSize, kSize};
  transfer(Plane::packed(to, dtype_of<To>(), rows), source, rows, columns);
}

// Where `channels` is not 1, a plane is a whole image with its channels last, and they come first in the result.
template <class T>
class Pipeline {
 public:
  Pipeline(const SpanLoops<T>& loops, std::span<const Pass<T>> passes, int64_t channels, bool locates)
      : loops_(loops), count_(std::ssize(passes)), channels_(channels), locates_(locates) {
    std::array<int64_t, 3> sizes{1, 1, 1};
    for (int64_t a = 0; a < count_; ++a) sizes[a] = passes[a].length;
    // The last axis is the dearest, so its turn comes when it has the fewest rows. Positions need it to be first.
    const bool goes_backward = locates || passes[0].count > passes[0].length;
    int64_t position_stride = 1;
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t a = goes_backward ? count_ - 1 - i : i;
      const Slices around{a == 0 ? 1 : sizes[0] * (a == 2 ? sizes[1] : 1), sizes[a],
                          channels * (a == 2 ? 1 : sizes[2] * (a == 0 ? sizes[1] : 1))};
      stages_[i] = {&passes[a], around.outer, around.inner, position_stride};
      position_stride *= std::exchange(sizes[a], passes[a].count);
      largest_ = std::max(largest_, times(around.outer * around.inner, sizes[a]));
      if (around.inner == 1)
        tile_length_ = std::max(tile_length_, passes[a].length + passes[a].count * (locates ? 2 : 1));
      most_rows_ = std::max(most_rows_, around.outer);
    }
  }

  // The most elements that a plane has after any pass.
  [[nodiscard]] int64_t largest() const { return largest_; }
  [[nodiscard]] int64_t tile_size(int64_t planes) const {
    return times(tile_length_, std::min(kTileRows, planes * most_rows_));
  }
  // Results of passes alternate between two buffers, each of which is followed by its positions.
  [[nodiscard]] int64_t spare_size(int64_t planes) const {
    return times(planes, largest_) * (locates_ ? 4 : channels_ > 1 ? 2 : count_ - 1);
  }

  // `spread(tasks, share)` calls `share(tile, first, last)` on ranges that cover the tasks.
  template <class Spread>
  void run(int64_t planes, const T* input, T* result, int64_t* indices, T* spare, const Spread& spread) const {
    const int64_t size = planes * largest_;
    Buffer<T> from{const_cast<T*>(input), nullptr};
    for (int64_t i = 0; i < count_; ++i) {
      const Stage<T>& stage = stages_[i];
      T* own = spare + i % 2 * size * (locates_ ? 2 : 1);
      const Buffer<T> to{i + 1 == count_ && channels_ == 1 ? result : own,
                         locates_ ? reinterpret_cast<Position<T>*>(own + size) : nullptr};
      const int64_t rows = planes * stage.outer;
      if (stage.width == 1 && from.positions == nullptr) {
        spread(divide_up(rows, kTileRows), [&](T* tile, int64_t first, int64_t last) {
          for (int64_t row = first * kTileRows; first++ < last; row += kTileRows) {
            combine_rows(*stage.pass, from.values, to, row, std::min(kTileRows, rows - row), tile);
          }
        });
      } else {
        const Lines<T> lines{stage.width, from.values, to.values, from.positions, to.positions, stage.position_stride};
        spread(rows * stage.pass->count,
               [&](T* /*tile*/, int64_t first, int64_t last) { loops_.combine(*stage.pass, lines, first, last); });
      }
      from = to;
    }
    const Stage<T>& last = stages_[count_ - 1];
    const int64_t plane = last.outer * last.pass->count * last.width;
    if (channels_ == 1 && !locates_) return;
    spread(planes, [&](T* /*tile*/, int64_t first, int64_t end) {
      if (channels_ == 1) {
        return convert_run(indices + first * plane, EG_INT64, from.positions + first * plane, dtype_of<Position<T>>(),
                           (end - first) * plane);
      }
      for (int64_t at = first * plane; at < end * plane; at += plane) {
        transpose(result + at, from.values + at, plane / channels_, channels_);
        if (locates_) transpose(indices + at, from.positions + at, plane / channels_, channels_);
      }
    });
  }

 private:
  void combine_rows(const Pass<T>& pass, const T* from, Buffer<T> to, int64_t row, int64_t rows, T* tile) const {
    if (rows == 1) {
      const Lines<T> alone{1,
                           from + row * pass.length,
                           to.values + row * pass.count,
                           nullptr,
                           locates_ ? to.positions + row * pass.count : nullptr,
                           1};
      return loops_.combine(pass, alone, 0, pass.count);
    }
    T* values = tile + rows * pass.length;
    auto* positions = locates_ ? reinterpret_cast<Position<T>*>(values + rows * pass.count) : nullptr;
    transpose(tile, from + row * pass.length, rows, pass.length);
    loops_.combine(pass, {rows, tile, values, nullptr, positions, 1}, 0, pass.count);
    transpose(to.values + row * pass.count, values, pass.count, rows);
    if (locates_) transpose(to.positions + row * pass.count, positions, pass.count, rows);
  }

  const SpanLoops<T>& loops_;
  std::array<Stage<T>, 3> stages_;
  int64_t count_;
  int64_t channels_;
  bool locates_;
  int64_t largest_ = 0;
  int64_t tile_length_ = 0;
  int64_t most_rows_ = 0;
};

}  // namespace

template <class T>
void run_passes(eg_context* context, std::span<const Pass<T>> passes, const eg_tensor& input, const eg_tensor& result,
                const eg_tensor* indices) {
  const bool has_channels_last =
      input.rank == std::ssize(passes) + 2 && input.sizes[1] >= 8 && is_channels_last<T>(input);
  const int64_t channels = has_channels_last ? input.sizes[1] : 1;
  const T* from = has_channels_last ? elements_of<T>(input) : obtained(dense_input<T>(context, input));
  T* to = obtained(dense_result<T>(context, result));
  int64_t* positions = indices == nullptr ? nullptr : elements_of<int64_t>(*indices);
  const Pipeline<T> pipeline(*static_cast<const SpanLoops<T>*>(context->kernel_data), passes, channels,
                             indices != nullptr);
  int64_t from_plane = channels;
  int64_t to_plane = channels;
  for (const Pass<T>& pass : passes) {
    from_plane *= pass.length;
    to_plane *= pass.count;
  }
  const int64_t planes = result.numel / to_plane;
  const Team team(context, result.numel, static_cast<double>(input.numel + result.numel), kLightGrain / 2);

  // A few large planes are shared out within each pass, and many small ones whole.
  const bool shares_passes = team.size() > 1 && planes < 8 * team.size();
  const int64_t fitting =
      std::max(kBlockElements / (pipeline.largest() + 1) + 1, passes.size() == 1 && channels == 1 ? kTileRows : 1);
  const int64_t block = std::min(planes, shares_passes ? planes : fitting);
  const PerMember<T> tiles = team.arrays<T>(pipeline.tile_size(block));
  if (shares_passes) {
    pipeline.run(planes, from, to, positions, scratch_array<T>(context, pipeline.spare_size(planes)),
                 [&](int64_t tasks, const auto& share) {
                   team.run(tasks,
                            [&](int64_t member, int64_t first, int64_t last) { share(tiles[member], first, last); });
                 });
  } else {
    const PerMember<T> spares = team.arrays<T>(pipeline.spare_size(block));
    team.run(planes, [&](int64_t member, int64_t first, int64_t last) {
      for (; first < last; first += block) {
        pipeline.run(std::min(block, last - first), from + first * from_plane, to + first * to_plane,
                     positions == nullptr ? nullptr : positions + first * to_plane, spares[member],
                     [&](int64_t tasks, const auto& share) { share(tiles[member], 0, tasks); });
      }
    });
  }
  finish_result(*context, result, to);
}

template <class T>
Span* transposed_spans(eg_context* context, const Pass<T>& pass) {
  Span* transposed = scratch_array<Span>(context, pass.length);
  int64_t first = 0;
  int64_t end = 0;
  for (int64_t i = 0; i < pass.length; ++i) {
    while (end < pass.count && pass.spans[end].first <= i) ++end;
    while (first < end && pass.spans[first].first + pass.spans[first].count <= i) ++first;
    transposed[i] = {first, end - first, first};
  }
  return transposed;
}

template void run_passes(eg_context*, std::span<const Pass<float>>, const eg_tensor&, const eg_tensor&,
                         const eg_tensor*);
template void run_passes(eg_context*, std::span<const Pass<double>>, const eg_tensor&, const eg_tensor&,
                         const eg_tensor*);
template Span* transposed_spans(eg_context*, const Pass<float>&);
template Span* transposed_spans(eg_context*, const Pass<double>&);

}  // namespace eagerly::cpu
