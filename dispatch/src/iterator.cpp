#include "eagerly/dispatch/iterator.h"

#include <omp.h>

#include <algorithm>
#include <array>

#include "eagerly/dispatch/threads.h"

namespace eagerly {
namespace {

// A transposed operand is read in squares of this side, so that each of its cache lines is fetched once.
constexpr int64_t kSquare = 64;
// Threads start on multiples of this many elements, so that they do not share the result's cache lines.
constexpr int64_t kShareAlignment = 64;

using Pointers = std::array<char*, EG_MAX_OPERANDS>;

struct Axis {
  int64_t size;
  std::array<int64_t, EG_MAX_OPERANDS> strides;  // in bytes
};

// The tensors' common shape, innermost axis first, with at least two axes.
class Walk {
 public:
  // The arrays are filled only as far as they are used: clearing them would cost more than a small op.
  Walk(const eg_tensor* const* tensors, int32_t count, eg_tile_fn visit, void* closure)
      : count_(count), visit_(visit), closure_(closure) {
    for (int32_t k = 0; k < count; ++k) {
      origin_[k] = static_cast<char*>(tensors[k]->memory) + tensors[k]->offset * eg_dtype_size(tensors[k]->dtype);
    }
    collect_axes(tensors);
    merge_axes();
    for (; rank_ < 2; ++rank_) axes_[rank_] = Axis{1, {}};
    if (axes_[0].size > kSquare) pair_transposed_axis();
  }

  void visit_all(int64_t numel) const {
    if (rank_ == 2) {
      visit_block(origin_, axes_[0].size, axes_[1].size);
    } else {
      visit_range(0, numel);
    }
  }

  void visit_range(int64_t first, int64_t last) const {
    const int64_t width = axes_[0].size;
    while (first < last) {
      Pointers data = origin_;
      int64_t rest = first;
      for (int32_t axis = 0; rest != 0; ++axis) {
        const int64_t index = rest % axes_[axis].size;
        rest /= axes_[axis].size;
        for (int32_t k = 0; k < count_; ++k) data[k] += index * axes_[axis].strides[k];
      }
      const int64_t inner = std::min(width - first % width, last - first);
      const int64_t rows_left = axes_[1].size - first / width % axes_[1].size;
      const int64_t outer = inner == width ? std::min(rows_left, (last - first) / width) : 1;
      visit_block(data, inner, outer);
      first += inner * outer;
    }
  }

 private:
  // The last tensor decides, and the others break its ties. A broadcast has no preference.
  [[nodiscard]] bool belongs_inside(const Axis& a, const Axis& b) const {
    for (int32_t k = count_ - 1; k >= 0; --k) {
      if (a.strides[k] != 0 && b.strides[k] != 0 && a.strides[k] != b.strides[k]) return a.strides[k] < b.strides[k];
    }
    return false;
  }

  void collect_axes(const eg_tensor* const* tensors) {
    const eg_tensor& shape = *tensors[count_ - 1];
    for (int32_t dim = shape.rank - 1; dim >= 0; --dim) {
      if (shape.sizes[dim] == 1) continue;
      Axis& axis = axes_[rank_];
      axis.size = shape.sizes[dim];
      for (int32_t k = 0; k < count_; ++k)
        axis.strides[k] = tensors[k]->strides[dim] * eg_dtype_size(tensors[k]->dtype);
      for (int32_t at = rank_++; at > 0 && belongs_inside(axes_[at], axes_[at - 1]); --at) {
        std::swap(axes_[at], axes_[at - 1]);
      }
    }
  }

  [[nodiscard]] bool continues(const Axis& inner, const Axis& outer) const {
    for (int32_t k = 0; k < count_; ++k) {
      if (outer.strides[k] != inner.strides[k] * inner.size) return false;
    }
    return true;
  }

  void merge_axes() {
    int32_t last = 0;
    for (int32_t axis = 1; axis < rank_; ++axis) {
      if (continues(axes_[last], axes_[axis])) {
        axes_[last].size *= axes_[axis].size;
      } else if (++last != axis) {
        axes_[last] = axes_[axis];
      }
    }
    rank_ = std::min(rank_, last + 1);
  }

  // If an operand runs along some other axis than the innermost, makes that axis the tiles' rows.
  void pair_transposed_axis() {
    for (int32_t k = 0; k < count_ && !transposed_; ++k) {
      int32_t densest = 0;
      for (int32_t axis = 1; axis < rank_; ++axis) {
        const int64_t stride = axes_[axis].strides[k];
        if (stride != 0 && std::abs(stride) < std::abs(axes_[densest].strides[k])) densest = axis;
      }
      transposed_ = densest != 0;
      if (transposed_) std::rotate(axes_.begin() + 1, axes_.begin() + densest, axes_.begin() + densest + 1);
    }
  }

  void visit_tile(const Pointers& data, int64_t inner, int64_t outer) const {
    const eg_tile tile{sizeof(eg_tile), inner, outer, data.data(), axes_[0].strides.data(), axes_[1].strides.data()};
    visit_(closure_, &tile);
  }

  void visit_block(const Pointers& data, int64_t inner, int64_t outer) const {
    if (!transposed_) return visit_tile(data, inner, outer);
    // Few rows make a square wider, so that each call still has enough to do.
    const int64_t width = kSquare * (kSquare / std::min(outer, kSquare));
    for (int64_t row = 0; row < outer; row += kSquare) {
      for (int64_t column = 0; column < inner; column += width) {
        Pointers corner = data;
        for (int32_t k = 0; k < count_; ++k) corner[k] += column * axes_[0].strides[k] + row * axes_[1].strides[k];
        visit_tile(corner, std::min(width, inner - column), std::min(kSquare, outer - row));
      }
    }
  }

  int32_t count_;
  int32_t rank_ = 0;
  bool transposed_ = false;
  eg_tile_fn visit_;
  void* closure_;
  Pointers origin_;
  std::array<Axis, EG_MAX_RANK> axes_;
};

}  // namespace

void iterate(const eg_tensor* const* tensors, int32_t count, int64_t grain, eg_tile_fn visit, void* closure) {
  const int64_t numel = tensors[count - 1]->numel;
  if (numel == 0) return;
  const Walk walk(tensors, count, visit, closure);
  const int32_t threads = numel / 2 < grain ? 1 : thread_count();
  if (threads == 1) return walk.visit_all(numel);

  const int64_t useful_threads = numel / std::max<int64_t>(grain, 1);
  // The team keeps its size even if some of it idles, because libgomp ends the threads that a smaller team leaves out.
#pragma omp parallel num_threads(threads)
  {
    const int64_t workers = std::min<int64_t>(useful_threads, omp_get_num_threads());
    const int64_t share = ((numel - 1) / workers / kShareAlignment + 1) * kShareAlignment;
    const int64_t first = share * omp_get_thread_num();
    walk.visit_range(first, std::min(first + share, numel));
  }
}

}  // namespace eagerly
