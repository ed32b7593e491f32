// Convolution as matrix products, for many channels. A tile is some channels in a slab of windows. It is unfolded into
// a matrix with a row for each channel and tap, which stays in cache, and the weights are read where they are.
#include <numeric>

#include "convolution.h"
#include "gemm.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kConvolutionGrain = 1 << 18;
// About how large a tile's matrix is.
constexpr int64_t kTileRows = 320;
constexpr int64_t kTileColumns = 256;

struct Tile {
  int64_t image;
  int64_t first_window;
  int64_t windows;
  Axes axes;
  int64_t first_channel;
  int64_t channels;
};

// Each thread takes one part of the slabs in one part of the channels.
struct Parts {
  int64_t of_slabs;
  int64_t of_channels;
};

template <class T>
class Unfolding {
 public:
  Unfolding(eg_context* context, const ConvolutionLoops<T>& loops, const Convolution& c)
      : context_(context),
        loops_(loops),
        c_(c),
        is_pointwise_(c.is_pointwise()),
        pixels_(volume(c.axes, &Axis::length)),
        windows_(volume(c.axes, &Axis::count)),
        depth_(c.inputs * c.taps()),
        team_(context, c.inputs, c.multiplications(), kConvolutionGrain) {
    while (cut_ < 2 && c.axes[cut_].count == 1) ++cut_;
    const int64_t lines = c.axes[cut_].count;
    // Pointwise, a tile is not copied, and the product cuts it into blocks by itself.
    slabs_ = std::min(lines, divide_up(windows_, is_pointwise_ ? 8 * kTileColumns : kTileColumns));
    tile_columns_ = divide_up(lines, slabs_) * (windows_ / lines);
    tile_channels_ = is_pointwise_ ? c.inputs : std::min(c.inputs, divide_up(kTileRows, c.taps()));
    unfolded_ = team_.arrays<T>(is_pointwise_ ? 0 : times(tile_channels_ * c.taps(), tile_columns_));
    const int64_t rows = tile_channels_ * c.taps();
    blocks_ = c.unknown == Unknown::kFeatures ? blocks_for<T>(rows, tile_columns_)
              : c.unknown == Unknown::kImages ? blocks_for<T>(c.outputs, tile_columns_)
                                              : blocks_for<T>(tile_columns_, rows);
    copies_ = team_.arrays<T>(blocks_.size());
  }

  void find_features(const Operands<T>& operands) const {
    const Parts parts = parts_for(c_.batch * slabs_);
    const int64_t size = c_.batch * c_.outputs * windows_;
    T* spare = scratch_array<T>(context_, times(parts.of_channels - 1, size));
    each_tile(parts, slabs_ * c_.batch, [&](int64_t member, const Tile& tile, Parts place) {
      const int64_t part = member % parts.of_channels;
      T* sums = (part == 0 ? operands.result : spare + (part - 1) * size) + feature_offset(tile);
      const bool takes_bias = tile.first_channel == 0 && operands.bias != nullptr;
      for (int64_t row = 0; row < c_.outputs && takes_bias; ++row) {
        std::fill_n(sums + row * windows_, tile.windows, operands.bias[row]);
      }
      const Matrix<T> weights{operands.second + tile.first_channel * c_.taps(), depth_, 1};
      multiply(member, takes_bias || place.of_channels > 0,
               {c_.outputs, tile.windows, tile.channels * c_.taps(), weights, unfold(member, tile, operands.first),
                nullptr, sums, windows_});
    });
    add_partial_weights(*context_, loops_.shifted, operands.result, spare, parts.of_channels - 1, size);
  }

  void find_weights(const Operands<T>& operands) const {
    const int64_t size = c_.outputs * depth_;
    // Threads that share the slabs each need sums as large as the weights.
    const Parts parts = depth_ >= team_.size() * kTileRows ? Parts{1, team_.size()} : parts_for(c_.batch * slabs_);
    T* spare = scratch_array<T>(context_, times(parts.of_slabs - 1, size));
    each_tile(parts, slabs_ * c_.batch, [&](int64_t member, const Tile& tile, Parts place) {
      const int64_t part = member / parts.of_channels;
      T* sums = (part == 0 ? operands.result : spare + (part - 1) * size) + tile.first_channel * c_.taps();
      const Matrix<T> features{operands.first + feature_offset(tile), windows_, 1};
      const Matrix<T> columns = unfold(member, tile, operands.second);
      multiply(member, place.of_slabs > 0,
               {c_.outputs,
                tile.channels * c_.taps(),
                tile.windows,
                features,
                {columns.data, 1, columns.row_stride},
                nullptr,
                sums,
                depth_});
    });
    add_partial_weights(*context_, loops_.shifted, operands.result, spare, parts.of_slabs - 1, size);
  }

  void find_images(const Operands<T>& operands) const {
    // The slabs of an image overlap, so one thread takes them all.
    each_tile(parts_for(c_.batch), c_.batch, [&](int64_t member, const Tile& tile, Parts /*place*/) {
      T* images = operands.result + image_offset(tile);
      const bool adds = !is_pointwise_ || operands.bias != nullptr;
      for (int64_t i = 0; i < tile.channels && adds && tile.first_window == 0; ++i) {
        std::fill_n(images + i * pixels_, pixels_,
                    operands.bias == nullptr ? 0 : operands.bias[tile.first_channel + i]);
      }
      const Matrix<T> weights{operands.second + tile.first_channel * c_.taps(), 1, depth_};
      const Matrix<T> features{operands.first + feature_offset(tile), windows_, 1};
      multiply(
          member, is_pointwise_ && adds,
          {tile.channels * c_.taps(), tile.windows, c_.outputs, weights, features, nullptr,
           is_pointwise_ ? images + tile.first_window : unfolded_[member], is_pointwise_ ? pixels_ : tile.windows});
      if (is_pointwise_) return;
      add_columns_to_planes(loops_.shifted, tile.axes, tile.channels, unfolded_[member], tile.windows, images);
    });
  }

 private:
  // The channels are shared only as far as `units` of slabs would leave threads idle.
  [[nodiscard]] Parts parts_for(int64_t units) const {
    const int64_t of_slabs = units >= 8 * team_.size() ? team_.size() : std::gcd(units, team_.size());
    return {of_slabs, team_.size() / of_slabs};
  }

  // The slabs are shared out in `units` equal runs. Calls `visit(member, tile, place)`, where `place` counts the slabs
  // and the ranges of channels that this member had before.
  template <class Visit>
  void each_tile(Parts parts, int64_t units, const Visit& visit) const {
    const int64_t run = c_.batch * slabs_ / units;
    team_.run(team_.size(), [&](int64_t member, int64_t /*first*/, int64_t /*last*/) {
      const Parts own{member / parts.of_channels, member % parts.of_channels};
      const int64_t first = units * own.of_slabs / parts.of_slabs * run;
      const int64_t last = units * (own.of_slabs + 1) / parts.of_slabs * run;
      const int64_t start = c_.inputs * own.of_channels / parts.of_channels;
      const int64_t channels = c_.inputs * (own.of_channels + 1) / parts.of_channels - start;
      const int64_t ranges = divide_up(channels, tile_channels_);
      for (int64_t slab = first; slab < last; ++slab) {
        Tile tile = slab_at(slab);
        for (int64_t range = 0; range < ranges; ++range) {
          tile.first_channel = start + channels * range / ranges;
          tile.channels = start + channels * (range + 1) / ranges - tile.first_channel;
          visit(member, tile, Parts{slab - first, range});
        }
      }
    });
  }

  [[nodiscard]] Tile slab_at(int64_t index) const {
    const Axis& axis = c_.axes[cut_];
    const int64_t line = axis.count * (index % slabs_) / slabs_;
    const int64_t lines = axis.count * (index % slabs_ + 1) / slabs_ - line;
    Tile tile{index / slabs_, line * (windows_ / axis.count), lines * (windows_ / axis.count), c_.axes, 0, 0};
    tile.axes[cut_].padding -= line * axis.stride;
    tile.axes[cut_].count = lines;
    return tile;
  }

  [[nodiscard]] int64_t image_offset(const Tile& tile) const {
    return (tile.image * c_.inputs + tile.first_channel) * pixels_;
  }
  [[nodiscard]] int64_t feature_offset(const Tile& tile) const {
    return tile.image * c_.outputs * windows_ + tile.first_window;
  }

  Matrix<T> unfold(int64_t member, const Tile& tile, const T* images) const {
    if (is_pointwise_) return {images + image_offset(tile) + tile.first_window, pixels_, 1};
    planes_to_columns(loops_.shifted, tile.axes, tile.channels, images + image_offset(tile), unfolded_[member]);
    return {unfolded_[member], tile.windows, 1};
  }

  void multiply(int64_t member, bool accumulates, const Product<T>& product) const {
    loops_.blocked(product, accumulates, blocks_, copies_[member]);
  }

  eg_context* context_;
  const ConvolutionLoops<T>& loops_;
  const Convolution& c_;
  bool is_pointwise_;
  int64_t pixels_;
  int64_t windows_;
  int64_t depth_;  // the weights of one output channel
  Team team_;
  int cut_ = 0;  // the axis across which slabs are cut
  int64_t slabs_;
  int64_t tile_columns_;
  int64_t tile_channels_;
  Blocks blocks_;
  PerMember<T> unfolded_;
  PerMember<T> copies_;
};

template <class T>
void unfold_as_given(eg_context* context, const ConvolutionLoops<T>& loops, const Convolution& convolution,
                     const Operands<T>& operands) {
  const Convolution merged = convolution.with_merged_axes();
  const Unfolding<T> unfolding(context, loops, merged);
  switch (convolution.unknown) {
    case Unknown::kFeatures: return unfolding.find_features(operands);
    case Unknown::kImages: return unfolding.find_images(operands);
    case Unknown::kWeights: return unfolding.find_weights(operands);
  }
}

// A tensor of `outer` by `inner` planes.
struct Planes {
  int64_t outer;
  int64_t inner;
  int64_t size;

  [[nodiscard]] int64_t elements() const { return outer * inner * size; }
};

template <class T>
void exchange_dimensions(const eg_context& context, const ShiftedLoops<T>& loops, Planes planes, const T* from, T* to) {
  parallel_for(context, planes.inner, planes.elements(), kLightGrain / 4, [&](int64_t first, int64_t last) {
    loops.copy_box({1, last - first, planes.outer, planes.size}, to + first * planes.outer * planes.size,
                   {0, planes.outer * planes.size, planes.size, 1}, from + first * planes.size,
                   {0, planes.size, planes.inner * planes.size, 1});
  });
}

}  // namespace

template <class T>
void convolve_by_unfolding(eg_context* context, const ConvolutionLoops<T>& loops, const Convolution& c,
                           const Operands<T>& operands) {
  const Planes images{c.batch, c.inputs, volume(c.axes, &Axis::length)};
  const Planes features{c.batch, c.outputs, volume(c.axes, &Axis::count)};
  if (c.batch == 1 || features.size > kTileColumns / 2 || c.axes[0] != Axis()) {
    return unfold_as_given(context, loops, c, operands);
  }
  // Small planes would make narrow products, so the batch becomes the first axis of one image.
  Convolution stacked = c;
  stacked.batch = 1;
  stacked.axes[0] = {c.batch, c.batch};
  const auto stack = [&](Planes planes, const T* given) {
    T* copy = scratch_array<T>(context, planes.elements());
    exchange_dimensions(*context, loops.shifted, planes, given, copy);
    return copy;
  };
  const bool finds_features = c.unknown == Unknown::kFeatures;
  Operands<T> own = operands;
  own.first = stack(finds_features ? images : features, operands.first);
  if (c.unknown == Unknown::kWeights) {
    own.second = stack(images, operands.second);
    return unfold_as_given(context, loops, stacked, own);
  }
  const Planes found = finds_features ? features : images;
  own.result = scratch_array<T>(context, found.elements());
  unfold_as_given(context, loops, stacked, own);
  exchange_dimensions<T>(*context, loops.shifted, {found.inner, found.outer, found.size}, own.result, operands.result);
}

template void convolve_by_unfolding(eg_context*, const ConvolutionLoops<float>&, const Convolution&,
                                    const Operands<float>&);
template void convolve_by_unfolding(eg_context*, const ConvolutionLoops<double>&, const Convolution&,
                                    const Operands<double>&);

}  // namespace eagerly::cpu
