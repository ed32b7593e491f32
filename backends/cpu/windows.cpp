// _im2col and _col2im.
#include "windows.h"

#include <algorithm>

#include "registrar.h"
#include "transfer.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

// Planes are taken in groups whose columns stay in the cache.
constexpr int64_t kCachedElements = 1 << 14;

// The windows in which one tap lies within the input, and where it lies in the first of them.
struct Reach {
  int64_t first;
  int64_t count;
  int64_t position;
};

Reach reach_of(const Axis& axis, int64_t tap) {
  const int64_t offset = tap * axis.dilation - axis.padding;
  const auto windows_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - offset, 0);
    return std::min(axis.count, axis.stride == 1 ? distance : divide_up(distance, axis.stride));
  };
  const int64_t first = windows_before(0);
  return {first, windows_before(axis.length) - first, first * axis.stride + offset};
}

// Visits the part of each tap that is no padding: its sizes, then its start and strides in the images and the columns.
template <class Visit>
void for_each_tap(const Axes& axes, int64_t planes, int64_t pitch, const Visit& visit) {
  const auto& [depth, height, width] = axes;
  const BoxStrides in_images{volume(axes, &Axis::length), depth.stride * height.length * width.length,
                             height.stride * width.length, width.stride};
  const BoxStrides in_columns{volume(axes, &Axis::kernel) * pitch, height.count * width.count, width.count, 1};
  int64_t row = 0;
  for (int64_t i = 0; i < depth.kernel; ++i) {
    const Reach z = reach_of(depth, i);
    for (int64_t j = 0; j < height.kernel; ++j) {
      const Reach y = reach_of(height, j);
      for (int64_t k = 0; k < width.kernel; ++k, row += pitch) {
        const Reach x = reach_of(width, k);
        if (z.count == 0 || y.count == 0 || x.count == 0) continue;
        visit(BoxSizes{planes, z.count, y.count, x.count},
              (z.position * height.length + y.position) * width.length + x.position, in_images,
              row + (z.first * height.count + y.first) * width.count + x.first, in_columns);
      }
    }
  }
}

template <class T, bool kAdds>
void columns_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const auto& loops = *static_cast<const ShiftedLoops<T>*>(context->kernel_data);
  const eg_tensor& result = *values[count - 1].as.tensor;
  const eg_tensor& images = kAdds ? result : *values[0].as.tensor;
  const eg_value* lists = values + (kAdds ? 2 : 1);
  const Axes axes = axes_of(images.sizes + 2, lists[0].as.integers, lists[1].as.integers, lists + 2);
  const T* input = obtained(dense_input<T>(context, *values[0].as.tensor));
  T* out = obtained(dense_result<T>(context, result));

  const int64_t planes = images.sizes[0] * images.sizes[1];
  const int64_t plane = volume(axes, &Axis::length);
  const int64_t columns = volume(axes, &Axis::kernel) * volume(axes, &Axis::count);
  const int64_t group = std::max<int64_t>(kCachedElements / (columns + 1), 1);
  parallel_for(*context, planes, planes * std::max(plane, columns), kLightGrain / 2, [&](int64_t first, int64_t last) {
    for (; first < last; first += group) {
      const int64_t taken = std::min(group, last - first);
      if (kAdds) {
        std::fill_n(out + first * plane, taken * plane, T{0});
        add_columns_to_planes(loops, axes, taken, input + first * columns, volume(axes, &Axis::count),
                              out + first * plane);
      } else {
        planes_to_columns(loops, axes, taken, input + first * plane, out + first * columns);
      }
    }
  });
  finish_result(*context, result, out);
}

template <class T>
void register_type(Registrar& registrar, const ShiftedLoops<T>& loops, uint32_t dtypes) {
  registrar.add("_im2col", "(Tensor, int[], int[], int[], int[], int[]) -> Tensor", dtypes,
                reporting_exhaustion<columns_kernel<T, false>>, &loops);
  registrar.add("_col2im", "(Tensor, int[], int[], int[], int[], int[], int[]) -> Tensor", dtypes,
                reporting_exhaustion<columns_kernel<T, true>>, &loops);
}

}  // namespace

template <class T>
void planes_to_columns(const ShiftedLoops<T>& loops, const Axes& axes, int64_t planes, const T* images, T* columns) {
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.padding > 0 || axis.overhang() > 0; })) {
    std::fill_n(columns, planes * volume(axes, &Axis::kernel) * volume(axes, &Axis::count), T{0});
  }
  for_each_tap(axes, planes, volume(axes, &Axis::count),
               [&](const BoxSizes& sizes, int64_t pixel, const BoxStrides& in_images, int64_t column,
                   const BoxStrides& in_columns) {
                 loops.copy_box(sizes, columns + column, in_columns, images + pixel, in_images);
               });
}

template <class T>
void add_columns_to_planes(const ShiftedLoops<T>& loops, const Axes& axes, int64_t planes, const T* columns,
                           int64_t pitch, T* images) {
  for_each_tap(axes, planes, pitch,
               [&](const BoxSizes& sizes, int64_t pixel, const BoxStrides& in_images, int64_t column,
                   const BoxStrides& in_columns) {
                 loops.add_box(sizes, images + pixel, in_images, columns + column, in_columns);
               });
}

template void planes_to_columns(const ShiftedLoops<float>&, const Axes&, int64_t, const float*, float*);
template void planes_to_columns(const ShiftedLoops<double>&, const Axes&, int64_t, const double*, double*);
template void add_columns_to_planes(const ShiftedLoops<float>&, const Axes&, int64_t, const float*, int64_t, float*);
template void add_columns_to_planes(const ShiftedLoops<double>&, const Axes&, int64_t, const double*, int64_t, double*);

void register_windows(Registrar& registrar) {
  const AllShiftedLoops& loops = shifted_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
