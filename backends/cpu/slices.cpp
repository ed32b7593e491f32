// _index and _index_put_: slices of a strided tensor, picked by several positions each. Also _true_places.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "bad_index.h"
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// From this many elements in a slice on, a thread gains more by skipping the others' slices than the branch costs.
constexpr int64_t kLongSlice = 16;
// Scattered elements mostly miss the cache.
constexpr int64_t kScatteredGrain = kHeavyGrain;

using Offsets = std::span<int64_t>;

// Where the picked elements are: the sum of one offset of each kind, and then a run of adjacent elements.
struct Layout {
  Offsets blocks;
  Offsets picks;
  Offsets runs;
  int64_t run_length = 1;
};

// Lists, in row-major order, the offsets that some adjacent dimensions span.
void list_offsets(const eg_tensor& tensor, int32_t first, int32_t end, Offsets offsets) {
  offsets[0] = 0;
  int64_t filled = 1;
  for (int32_t dim = end - 1; dim >= first; filled *= tensor.sizes[dim--]) {
    for (int64_t at = filled; at < filled * tensor.sizes[dim]; ++at)
      offsets[at] = offsets[at - filled] + tensor.strides[dim];
  }
}

// Something must be picked. Every position is checked before any element is touched.
eg_status lay_out(eg_context* context, const eg_value* values, bool wraps, Layout& layout) {
  const eg_tensor& tensor = *values[0].as.tensor;
  const auto first = static_cast<int32_t>(values[1].as.integer);
  const int32_t end = first + values[2].count;
  int32_t run_dim = tensor.rank;
  while (run_dim > end && (tensor.sizes[run_dim - 1] == 1 || tensor.strides[run_dim - 1] == layout.run_length)) {
    layout.run_length *= tensor.sizes[--run_dim];
  }
  const int64_t blocks = slices_along(tensor, first).outer;
  const int64_t picks = values[2].as.tensors[0]->numel;
  const int64_t runs = slices_along(tensor, end - 1).inner / layout.run_length;
  auto* offsets = static_cast<int64_t*>(scratch_elements(context, blocks + picks + runs, EG_INT64));
  if (offsets == nullptr) return out_of_memory(context);
  layout.blocks = Offsets(offsets, blocks);
  layout.picks = Offsets(offsets + blocks, picks);
  layout.runs = Offsets(offsets + blocks + picks, runs);
  list_offsets(tensor, 0, first, layout.blocks);
  list_offsets(tensor, end, run_dim, layout.runs);

  for (int32_t dim = first; dim < end; ++dim) {
    const auto* positions = dense_input<int64_t>(context, *values[2].as.tensors[dim - first]);
    if (positions == nullptr) return out_of_memory(context);
    const int64_t size = tensor.sizes[dim];
    const int64_t turn = wraps ? size : 0;
    std::atomic<bool> failed = false;
    parallel_for(*context, picks, picks, kScatteredGrain, [&](int64_t begin, int64_t stop) {
      int64_t* totals = layout.picks.data();
      const int64_t stride = tensor.strides[dim];
      const int64_t kept = dim == first ? 0 : -1;
      bool is_bad = false;
      for (int64_t i = begin; i < stop; ++i) {
        const int64_t position = positions[i] + (turn & positions[i] >> 63);
        is_bad |= static_cast<uint64_t>(position) >= static_cast<uint64_t>(size);
        totals[i] = (totals[i] & kept) + position * stride;
      }
      if (is_bad) failed = true;
    });
    const auto is_outside = [&](int64_t position) { return position < -turn || position >= size; };
    if (failed) return fail_on_index(context, *std::find_if(positions, positions + picks, is_outside), dim, size);
  }
  return EG_OK;
}

// Calls `visit(strided offset, dense offset, length)` for each run of some picks in some blocks, if `owns` the pick.
template <class Owns, class Visit>
void visit_runs(const Layout& layout, int64_t first_block, int64_t end_block, int64_t first_pick, int64_t end_pick,
                Owns owns, Visit visit) {
  const auto [blocks, picks, runs, length] = layout;
  const int64_t slice = std::ssize(runs) * length;
  for (int64_t block = first_block; block < end_block; ++block) {
    const int64_t start = blocks[block];
    const int64_t dense = block * std::ssize(picks) * slice;
    if (slice == 1) {
      for (int64_t pick = first_pick; pick < end_pick; ++pick) visit(start + picks[pick], dense + pick, 1);
      continue;
    }
    for (int64_t pick = first_pick; pick < end_pick; ++pick) {
      for (size_t run = 0; run < runs.size() && owns(picks[pick]); ++run) {
        visit(start + picks[pick] + runs[run], dense + pick * slice + run * length, length);
      }
    }
  }
}

// Writes to one element stay on one thread, and so in their order.
template <bool kWrites, class Visit>
void for_each_run(const eg_context& context, const Layout& layout, const Visit& visit) {
  const int64_t blocks = std::ssize(layout.blocks);
  const int64_t picks = std::ssize(layout.picks);
  const int64_t slice = std::ssize(layout.runs) * layout.run_length;
  const int64_t elements = blocks * picks * slice;
  const int64_t grain = slice < kLongSlice ? kScatteredGrain : kLightGrain;
  const auto every = [](int64_t /*offset*/) { return true; };
  if (blocks > 1 || elements < 2 * grain || (kWrites && slice < kLongSlice)) {
    parallel_for(context, blocks, elements, grain,
                 [&](int64_t first, int64_t last) { visit_runs(layout, first, last, 0, picks, every, visit); });
  } else if constexpr (kWrites) {
    constexpr int kShareBits = 8;
    parallel_for(context, 1 << kShareBits, elements, grain, [&](int64_t first, int64_t last) {
      const auto owns = [=](int64_t offset) {
        const auto share =
            static_cast<int64_t>(static_cast<uint64_t>(offset) * 0x9E3779B97F4A7C15 >> (64 - kShareBits));
        return share >= first && share < last;
      };
      visit_runs(layout, 0, 1, 0, picks, owns, visit);
    });
  } else {
    parallel_for(context, picks, elements, grain,
                 [&](int64_t first, int64_t last) { visit_runs(layout, 0, 1, first, last, every, visit); });
  }
}

template <class Word>
void copy_run(Word* to, const Word* from, int64_t length) {
  if (length == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, length * sizeof(Word));
  }
}

template <class Word>
eg_status index_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  Layout layout;
  if (const eg_status status = lay_out(context, values, values[3].as.integer != 0, layout); status != EG_OK)
    return status;
  const Word* input = elements_of<Word>(*values[0].as.tensor);
  Word* result = elements_of<Word>(*values[4].as.tensor);
  for_each_run<false>(*context, layout, [=](int64_t strided, int64_t dense, int64_t length) {
    copy_run(result + dense, input + strided, length);
  });
  return EG_OK;
}

// `T` has the size of an element, and `kCanAdd` says whether it also has its arithmetic.
template <class T, bool kCanAdd>
eg_status index_put_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& source = *values[3].as.tensor;
  const bool accumulates = values[4].as.integer != 0;
  if (source.numel == 0) return EG_OK;
  if (accumulates && !kCanAdd) return EG_DECLINED;
  Layout layout;
  if (const eg_status status = lay_out(context, values, values[5].as.integer != 0, layout); status != EG_OK)
    return status;
  const auto* given =
      static_cast<const T*>(is_contiguous(source) ? bytes_of(source) : dense_copy(context, source, source.dtype));
  if (given == nullptr) return out_of_memory(context);
  T* target = elements_of<T>(*values[0].as.tensor);
  for_each_run<true>(*context, layout, [=](int64_t strided, int64_t dense, int64_t length) {
    if (!accumulates) return copy_run(target + strided, given + dense, length);
    for (int64_t i = 0; i < length; ++i) target[strided + i] += given[dense + i];
  });
  return EG_OK;
}

eg_status true_places_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const Bool* mask = dense_input<Bool>(context, *values[0].as.tensor);
  if (mask == nullptr) return out_of_memory(context);
  const int64_t length = values[0].as.tensor->numel;
  const int64_t wanted = values[1].as.integer;
  auto* places = elements_of<int64_t>(*values[2].as.tensor);
  int64_t found = 0;
  // Always storing spares a branch that a random mask would mispredict.
  for (int64_t place = 0; place < length && found < wanted; ++place) {
    places[found] = place;
    found += mask[place] != Bool{} ? 1 : 0;
  }
  std::fill(places + found, places + wanted, 0);
  return EG_OK;
}

}  // namespace

void register_slices(Registrar& registrar) {
  const auto add = [&](uint32_t dtypes, eg_kernel_fn index, eg_kernel_fn index_put) {
    registrar.add("_index", "(Tensor, Dim, Tensor[], bool) -> Tensor", dtypes, index);
    registrar.add("_index_put_", "(Tensor, Dim, Tensor[], Tensor, bool, bool) -> Tensor", dtypes, index_put);
  };
  add(1U << EG_BOOL | 1U << EG_UINT8 | 1U << EG_INT8, index_kernel<uint8_t>, index_put_kernel<uint8_t, false>);
  add(1U << EG_INT16 | 1U << EG_FLOAT16 | 1U << EG_BFLOAT16, index_kernel<uint16_t>, index_put_kernel<uint16_t, false>);
  add(1U << EG_INT32, index_kernel<uint32_t>, index_put_kernel<uint32_t, true>);
  add(1U << EG_INT64, index_kernel<uint64_t>, index_put_kernel<uint64_t, true>);
  add(1U << EG_FLOAT32, index_kernel<uint32_t>, index_put_kernel<float, true>);
  add(1U << EG_FLOAT64, index_kernel<uint64_t>, index_put_kernel<double, true>);
  registrar.add("_true_places", "(Tensor, int) -> Tensor", EG_DTYPES_BOOL, true_places_kernel);
}

}  // namespace eagerly::cpu
