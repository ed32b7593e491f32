// Convolution without a copy of the images for each tap. Taps that lie a whole number of strides apart read the same
// elements, only shifted. So one plane is staged for each such phase of taps, and with its lines laid end to end a tap
// is an offset into it. The results that straddle two lines are computed too, and dropped.
#include <cmath>
#include <numeric>

#include "convolution.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

// The fewest multiplications that are worth a thread.
constexpr int64_t kConvolutionGrain = 1 << 17;
// What is staged at a time should stay in the second-level cache, or in the first if that takes whole groups.
constexpr int64_t kSlabBytes = 256 << 10;
constexpr int64_t kBundleBytes = 24 << 10;
// Shorter rows would read the weights too often.
constexpr int64_t kShortestRow = 192;

// This many elements fill the products' tiles on every target.
constexpr int64_t kWholeTiles = 3 * kRowUnit;

int64_t whole_row(int64_t length) { return divide_up(length, kRowUnit) * kRowUnit; }

// Threads take parts of the output channels only if each then has this many.
constexpr int64_t kFewestChannels = 16;

template <class T>
bool are_finite(const T* values, int64_t count) {
  uint32_t found = 0;  // without an early return, so that the loop is vectorised
  for (int64_t i = 0; i < count; ++i) found |= static_cast<uint32_t>(!std::isfinite(values[i]));
  return found == 0;
}

// The phases along one axis, as windows to stage. Tap `k` reads phase `k % kernel`, from `k / kernel * shift` on.
struct Phases {
  Axis staged;
  int64_t shift = 0;

  Phases(const Axis& axis, int64_t outputs, bool may_drop) : staged(axis) {
    if (axis.kernel == 1 || !may_drop) return;
    const int64_t common = std::gcd(axis.stride, axis.dilation);
    const int64_t period = axis.stride / common;
    const int64_t surplus = (axis.kernel - 1) / period * (axis.dilation / common);
    // Where the dropped results would cost more than the copies, each tap is a phase of its own.
    if (surplus == 0 || surplus > 16 * axis.count / std::clamp<int64_t>(outputs, 8, 64)) return;
    staged.kernel = period;
    staged.count += surplus;
    shift = axis.dilation / common;
  }
};

// A part of the work: some groups of one image, and a slab of their windows.
struct Task {
  int64_t plane_group;  // counts the groups of all images
  int64_t group;
  int64_t groups;
  Axes staged;
  BoxSizes features;      // the planes and the slab's windows
  int64_t first_feature;  // within a plane
  int64_t length;         // from the first window to the last, where they are staged
};

template <class T>
class Staging {
 public:
  Staging(eg_context* context, const ShiftedLoops<T>& loops, const Convolution& convolution, bool may_drop)
      : context_(context),
        loops_(loops),
        c_(convolution),
        may_drop_(may_drop),
        phases_{Phases(c_.axes[0], c_.outputs, may_drop), Phases(c_.axes[1], c_.outputs, may_drop),
                Phases(c_.axes[2], c_.outputs, may_drop)} {
    for (int a = 0; a < 3; ++a) staged_[a] = phases_[a].staged;
    while (cut_ < 2 && c_.axes[cut_].count == 1) ++cut_;
    phase_count_ = volume(staged_, &Axis::kernel);
    const int64_t column_bytes = times(c_.inputs * phase_count_ + c_.outputs, sizeof(T));
    const int64_t line = volume(staged_, &Axis::count) / staged_[cut_].count;
    const int64_t lines = c_.axes[cut_].count;
    const int64_t fitting = divide_up(std::max(kSlabBytes / column_bytes, kShortestRow), line);
    slabs_ = divide_up(lines, std::max(fitting, 4 * (staged_[cut_].count - lines)));
    slab_ = divide_up(lines, slabs_);
    if (line == 1) slab_ = std::min(lines, divide_up(slab_, kWholeTiles) * kWholeTiles);
    slabs_ = divide_up(lines, slab_);
    staged_[cut_].count -= lines - slab_;
    plane_ = volume(staged_, &Axis::count);
    bundle_ = std::clamp<int64_t>(kBundleBytes / times(column_bytes, plane_), 1, c_.groups);
    bundles_ = divide_up(c_.groups, bundle_);
    group_size_ = c_.inputs * phase_count_ * plane_;
  }

  void find_features(const Operands<T>& operands) const {
    const ShiftedProduct whole = forward_product();
    const Team team(context_, c_.batch * bundles_ * slabs_, c_.multiplications(), kConvolutionGrain);
    const PerMember<T> planes = team.arrays<T>(bundle_ * group_size_ + kRowUnit);
    const PerMember<T> sums = team.arrays<T>(bundle_ * c_.outputs * whole.stride);
    // Where no result is dropped, whole vectors of them can go straight to their places.
    const bool drops_none = plane_ / staged_[cut_].count == feature_strides()[1 + cut_];
    team.run([&](int64_t member, int64_t first, int64_t last) {
      for (; first < last; ++first) {
        const Task task = task_at(first);
        stage_images(task, operands.first, planes[member]);
        const bool is_direct = drops_none && task.length % kRowUnit == 0;
        T* features = operands.result + feature_offset(task);
        ShiftedProduct product = whole;
        product.length = task.length;
        if (is_direct) product.stride = feature_strides()[0];
        for (int64_t g = 0, row = task.group * c_.outputs; g < task.groups; ++g, row += c_.outputs) {
          loops_.multiply(product, operands.second + row * product.weight_stride, planes[member] + g * group_size_,
                          operands.bias == nullptr ? nullptr : operands.bias + row,
                          (is_direct ? features : sums[member]) + g * c_.outputs * product.stride);
        }
        if (is_direct) continue;
        loops_.copy_box(task.features, features, feature_strides(), sums[member], staged_strides(product.stride));
      }
    });
  }

  // Each share of the tasks is summed into a copy of the weights. Where a copy for each thread would outweigh the other
  // tensors, several threads fill one, each for some of the output channels.
  void find_weights(const Operands<T>& operands) const {
    const ShiftedProduct whole = forward_product();
    const int64_t size = c_.weight_count();
    const int64_t tasks = c_.batch * bundles_ * slabs_;
    const int64_t threads = Team(context_, tasks, c_.multiplications(), kConvolutionGrain).size();
    const int64_t others = c_.batch * c_.groups *
                           (c_.inputs * volume(c_.axes, &Axis::length) + c_.outputs * volume(c_.axes, &Axis::count));
    const int64_t parts =
        std::max<int64_t>(1, std::min(threads / std::max<int64_t>(2, others / size), c_.outputs / kFewestChannels));
    const int64_t copies = threads / parts;
    const Team team(context_, copies * parts, c_.multiplications(), kConvolutionGrain);
    const PerMember<T> planes = team.arrays<T>(bundle_ * group_size_ + kRowUnit);
    const PerMember<T> upstream = team.arrays<T>(bundle_ * c_.outputs * whole.stride);
    T* spares = copies == 1 ? nullptr : scratch_array<T>(context_, times(copies - 1, size));
    team.run([&](int64_t member, int64_t first, int64_t last) {
      for (; first < last; ++first) {
        const int64_t copy = first / parts;
        const int64_t row = c_.outputs * (first % parts) / parts;
        ShiftedProduct product = whole;
        product.rows = c_.outputs * (first % parts + 1) / parts - row;
        T* total = (copy == 0 ? operands.result : spares + (copy - 1) * size) + row * whole.weight_stride;
        const int64_t group_stride = c_.outputs * whole.weight_stride;
        for (int64_t g = 0; g < c_.groups; ++g)
          std::fill_n(total + g * group_stride, product.rows * whole.weight_stride, T{0});
        for (int64_t index = tasks * copy / copies; index < tasks * (copy + 1) / copies; ++index) {
          const Task task = task_at(index);
          stage_images(task, operands.second, planes[member]);
          stage_features(task, operands.first, upstream[member], 0, whole.stride);
          product.length = task.length;
          for (int64_t g = 0; g < task.groups; ++g) {
            loops_.correlate(product, upstream[member] + (g * c_.outputs + row) * whole.stride,
                             planes[member] + g * group_size_, total + (task.group + g) * group_stride);
          }
        }
      }
    });
    add_partial_weights(*context_, loops_, operands.result, spares, copies - 1, size);
  }

  // Each phase is a convolution of the features with its own taps, shifted the other way.
  void find_images(const Operands<T>& operands) const {
    const int64_t taps = c_.taps();
    const Place* places = tap_places();
    const int64_t margin =
        std::max_element(places, places + taps, [](Place a, Place b) { return a.shift < b.shift; })->shift;
    const int64_t pitch = whole_row(margin + plane_);
    Term* terms = scratch_array<Term>(context_, c_.outputs * taps);
    int64_t* ends = scratch_array<int64_t>(context_, phase_count_);
    std::fill_n(ends, phase_count_, 0);
    for (int64_t tap = 0; tap < taps; ++tap) ends[places[tap].phase] += c_.outputs;
    std::exclusive_scan(ends, ends + phase_count_, ends, int64_t{0});
    for (int64_t output = 0; output < c_.outputs; ++output) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        terms[ends[places[tap].phase]++] = {output * c_.inputs * taps + tap,
                                            output * pitch + margin - places[tap].shift};
      }
    }

    // The slabs of an image overlap, so one thread takes them all. A small batch is split by channels instead.
    const int64_t image_tasks = c_.batch * bundles_;
    const int64_t threads = Team(context_, image_tasks * c_.inputs, c_.multiplications(), kConvolutionGrain).size();
    const int64_t parts = bundle_ > 1 ? 1 : std::min(divide_up(threads, image_tasks), c_.inputs);
    const Team team(context_, image_tasks * parts, c_.multiplications(), kConvolutionGrain);
    const PerMember<T> upstream = team.arrays<T>(times(bundle_ * c_.outputs, pitch) + kRowUnit);
    const PerMember<T> sums = team.arrays<T>(times(bundle_ * c_.inputs * phase_count_, whole_row(plane_)));
    const int64_t pixels = volume(c_.axes, &Axis::length);
    team.run([&](int64_t member, int64_t first, int64_t last) {
      for (int64_t index = first * slabs_; index < last * slabs_; ++index) {
        const int64_t part = index / slabs_ % parts;
        const Task task = task_at(index / slabs_ / parts * slabs_ + index % slabs_);
        const int64_t channel = c_.inputs * part / parts;
        const int64_t channels = c_.inputs * (part + 1) / parts - channel;
        T* images = operands.result + (task.plane_group * c_.inputs + channel) * pixels;
        for (int64_t i = 0; i < task.groups * channels && index % slabs_ == 0; ++i) {
          std::fill_n(images + i * pixels, pixels,
                      operands.bias == nullptr ? T{0} : operands.bias[task.group * c_.inputs + channel + i]);
        }
        stage_features(task, operands.first, upstream[member], margin, pitch);
        std::fill_n(upstream[member] + task.groups * c_.outputs * pitch, kRowUnit, T{0});
        for (int64_t g = 0; g < task.groups; ++g) {
          for (int64_t phase = 0, begin = 0; phase < phase_count_; begin = ends[phase++]) {
            loops_.multiply(
                {terms + begin, ends[phase] - begin, channels, plane_, taps, phase_count_ * whole_row(plane_)},
                operands.second + ((task.group + g) * c_.outputs * c_.inputs + channel) * taps,
                upstream[member] + g * c_.outputs * pitch, nullptr,
                sums[member] + (g * channels * phase_count_ + phase) * whole_row(plane_));
          }
        }
        Axes windows = task.staged;
        // A short last slab is filled up with zeros, which matter only to weights that are not finite.
        if (!may_drop_) windows[cut_].count = task.features[1 + cut_];
        add_columns_to_planes(loops_, windows, task.groups * channels, sums[member], whole_row(plane_), images);
      }
    });
  }

 private:
  struct Place {
    int64_t phase;
    int64_t shift;
  };

  [[nodiscard]] const Place* tap_places() const {
    auto* places = scratch_array<Place>(context_, c_.taps());
    places[0] = {0, 0};
    // From the last axis backward, the places so far are repeated for each further tap.
    int64_t count = 1;
    Place unit{1, 1};
    for (int a = 2; a >= 0; --a) {
      const int64_t period = staged_[a].kernel;
      for (int64_t tap = 1; tap < c_.axes[a].kernel; ++tap) {
        const Place step{tap % period * unit.phase, tap / period * phases_[a].shift * unit.shift};
        for (int64_t i = 0; i < count; ++i) {
          places[tap * count + i] = {places[i].phase + step.phase, places[i].shift + step.shift};
        }
      }
      count *= c_.axes[a].kernel;
      unit = {unit.phase * period, unit.shift * staged_[a].count};
    }
    return places;
  }

  [[nodiscard]] ShiftedProduct forward_product() const {
    const int64_t taps = c_.taps();
    const Place* places = tap_places();
    Term* terms = scratch_array<Term>(context_, c_.inputs * taps);
    for (int64_t input = 0, i = 0; input < c_.inputs; ++input) {
      for (int64_t tap = 0; tap < taps; ++tap, ++i) {
        terms[i] = {i, (input * phase_count_ + places[tap].phase) * plane_ + places[tap].shift};
      }
    }
    return {terms, c_.inputs * taps, c_.outputs, plane_, c_.inputs * taps, whole_row(plane_)};
  }

  [[nodiscard]] Task task_at(int64_t index) const {
    const int64_t line = index % slabs_ * slab_;
    const int64_t group = index / slabs_ % bundles_ * bundle_;
    const int64_t groups = std::min(bundle_, c_.groups - group);
    Task task{index / slabs_ / bundles_ * c_.groups + group,
              group,
              groups,
              staged_,
              {groups * c_.outputs, c_.axes[0].count, c_.axes[1].count, c_.axes[2].count},
              line * feature_strides()[1 + cut_],
              1};
    task.staged[cut_].padding -= line * staged_[cut_].stride;
    task.features[1 + cut_] = std::min(slab_, c_.axes[cut_].count - line);
    for (int a = 1; a < 4; ++a) task.length += (task.features[a] - 1) * staged_strides(0)[a];
    return task;
  }

  [[nodiscard]] BoxStrides feature_strides() const {
    return {volume(c_.axes, &Axis::count), c_.axes[1].count * c_.axes[2].count, c_.axes[2].count, 1};
  }
  [[nodiscard]] BoxStrides staged_strides(int64_t pitch) const {
    return {pitch, staged_[1].count * staged_[2].count, staged_[2].count, 1};
  }
  [[nodiscard]] int64_t feature_offset(const Task& task) const {
    return task.plane_group * c_.outputs * volume(c_.axes, &Axis::count) + task.first_feature;
  }

  void stage_images(const Task& task, const T* images, T* planes) const {
    planes_to_columns(loops_, task.staged, task.groups * c_.inputs,
                      images + task.plane_group * c_.inputs * volume(c_.axes, &Axis::length), planes);
    std::fill_n(planes + task.groups * group_size_, kRowUnit, T{0});
  }

  // With zeros in place of the dropped results.
  void stage_features(const Task& task, const T* features, T* planes, int64_t margin, int64_t pitch) const {
    std::fill_n(planes, task.features[0] * pitch, T{0});
    loops_.copy_box(task.features, planes + margin, staged_strides(pitch), features + feature_offset(task),
                    feature_strides());
  }

  eg_context* context_;
  const ShiftedLoops<T>& loops_;
  const Convolution& c_;
  bool may_drop_;
  std::array<Phases, 3> phases_;
  Axes staged_;   // of the first slab
  int cut_ = 0;   // the axis across which slabs are cut
  int64_t slab_;  // how many windows along it they have
  int64_t slabs_;
  int64_t bundle_;  // how many groups are staged together
  int64_t bundles_;
  int64_t phase_count_;
  int64_t plane_;       // the elements of a staged plane
  int64_t group_size_;  // those of a staged group
};

}  // namespace

template <class T>
void convolve_directly(eg_context* context, const ShiftedLoops<T>& loops, const Convolution& convolution,
                       const Operands<T>& operands) {
  const Convolution merged = convolution.with_merged_axes();
  const auto staging = [&](bool may_drop) { return Staging<T>(context, loops, merged, may_drop); };
  // Going backward, zeros stand for the dropped results, and would make NaN of a factor that is not finite.
  switch (merged.unknown) {
    case Unknown::kFeatures: return staging(true).find_features(operands);
    case Unknown::kImages: return staging(are_finite(operands.second, merged.weight_count())).find_images(operands);
    case Unknown::kWeights:
      staging(true).find_weights(operands);
      if (!are_finite(operands.result, merged.weight_count())) staging(false).find_weights(operands);
  }
}

template void convolve_directly(eg_context*, const ShiftedLoops<float>&, const Convolution&, const Operands<float>&);
template void convolve_directly(eg_context*, const ShiftedLoops<double>&, const Convolution&, const Operands<double>&);

}  // namespace eagerly::cpu
