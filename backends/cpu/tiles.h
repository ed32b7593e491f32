// The large tensors of a normalisation kernel, visited in tiles. 16-bit floats are converted a tile at a time, in
// cache.
#pragma once

#include <algorithm>
#include <array>

#include "arguments.h"
#include "simd/normalization.h"
#include "transfer.h"

namespace eagerly::cpu {

// Normalising an element takes several passes, so a thread pays sooner than for an addition.
constexpr int64_t kNormalizationGrain = 16384;
constexpr int64_t kLongestTileRow = 8192;

// `count` runs of `length` adjacent elements, which start at `start` and are `stride` apart.
struct Runs {
  int64_t start;
  int64_t count;
  int64_t length;
  int64_t stride;
};

// Row-major tensors of one shape and dtype.
template <class T>
class Tiles {
 public:
  // Copies the inputs that are strided or that lack `dtype`. A result that lacks it is stored by `finish`.
  Tiles(eg_context* context, const eg_tensor& input, const eg_tensor* upstream, const eg_tensor& result, eg_dtype dtype)
      : input_(dense_bytes(context, input, dtype)),
        upstream_(upstream != nullptr ? dense_bytes(context, *upstream, dtype) : nullptr),
        result_(result.dtype == dtype ? bytes_of(result)
                                      : static_cast<char*>(scratch_elements(context, result.numel, dtype))),
        dtype_(dtype),
        has_memory_(input_ != nullptr && result_ != nullptr && (upstream == nullptr || upstream_ != nullptr)) {}

  [[nodiscard]] bool has_memory() const { return has_memory_; }

  // The same result, with the upstream gradient as the only input.
  [[nodiscard]] Tiles of_upstream() const {
    Tiles tiles = *this;
    tiles.input_ = upstream_;
    tiles.upstream_ = nullptr;
    return tiles;
  }

  // Calls `visit(tile, first_row, first_column)`, which writes the tile's result exactly if `kWrites`. Rows longer than
  // `longest` are cut, and it may exceed kLongestTileRow only if the dtype is `T`.
  template <bool kWrites, class Visit>
  void each(const Runs& runs, const Visit& visit, int64_t longest = kLongestTileRow) const {
    const int64_t width = std::min(runs.length, longest);
    const int64_t height = runs.count == 1 ? 1 : std::max<int64_t>(1, kTileElements / width);
    for (int64_t row = 0; row < runs.count; row += height) {
      for (int64_t column = 0; column < runs.length; column += width) {
        const Runs part{runs.start + row * runs.stride + column, std::min(height, runs.count - row),
                        std::min(width, runs.length - column), runs.stride};
        if constexpr (std::is_same_v<T, float>) {
          if (dtype_ != EG_FLOAT32) {
            visit_converted<kWrites>(part, [&](const Tile<T>& tile) { visit(tile, row, column); });
            continue;
          }
        }
        const auto at = [&](char* data) { return data != nullptr ? reinterpret_cast<T*>(data) + part.start : nullptr; };
        visit(Tile<T>{at(input_), at(upstream_), at(result_), part.count, part.length, part.stride}, row, column);
      }
    }
  }

  void finish(const eg_context& context, const eg_tensor& result) const {
    if (result.dtype != dtype_) store_dense(context, result, result_, dtype_);
  }

 private:
  static constexpr int64_t kTileElements = kLongestTileRow / 2;

  static char* dense_bytes(eg_context* context, const eg_tensor& tensor, eg_dtype dtype) {
    if (tensor.dtype == dtype && is_contiguous(tensor)) return bytes_of(tensor);
    return static_cast<char*>(dense_copy(context, tensor, dtype));
  }

  template <bool kWrites, class Visit>
  [[gnu::noinline]] void visit_converted(const Runs& part, const Visit& visit) const {
    alignas(64) std::array<T, kLongestTileRow> input;
    alignas(64) std::array<T, kLongestTileRow> upstream;
    alignas(64) std::array<T, kLongestTileRow> result;
    const int64_t size = eg_dtype_size(dtype_);
    const auto stored = [&](char* data) { return Plane{data + part.start * size, dtype_, size, part.stride * size}; };
    const auto staged = [&](auto& buffer) { return Plane::packed(buffer.data(), dtype_of<T>(), part.length); };
    transfer(staged(input), stored(input_), part.length, part.count);
    if (upstream_ != nullptr) transfer(staged(upstream), stored(upstream_), part.length, part.count);
    visit(Tile<T>{input.data(), upstream_ != nullptr ? upstream.data() : nullptr, result.data(), part.count,
                  part.length, part.length});
    if (kWrites) transfer(stored(result_), staged(result), part.length, part.count);
  }

  char* input_;
  char* upstream_;
  char* result_;
  eg_dtype dtype_;
  bool has_memory_;
};

// An optional argument's elements as `T`, or null if it is absent. Clears `has_memory` if memory is exhausted.
template <class T>
const T* optional_input(eg_context* context, const eg_value& value, bool& has_memory) {
  if (value.tag != EG_VALUE_TENSOR) return nullptr;
  const T* elements = dense_input<T>(context, *value.as.tensor);
  has_memory = has_memory && elements != nullptr;
  return elements;
}

}  // namespace eagerly::cpu
