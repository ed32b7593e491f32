// The forward kernel of attention. A block of queries meets one block of keys at a time, and keeps a running softmax.
#include "attention.h"

#include <limits>

#include "registrar.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kKeyBlock = 256;
// The queries that share a transposed block of keys, and those among them whose scores exist at one time.
constexpr int64_t kQueryBlock = 384;
constexpr int64_t kStrip = 24;
static_assert(kKeyBlock <= DropoutMask::kChunk);

template <class T>
struct Forward {
  const Attention<T>& call;
  Heads output;
  T* shifts;
  T* totals;
  int64_t blocks;  // of queries in a head
  int64_t block_rows;
};

template <class T>
class ForwardWorker {
 public:
  ForwardWorker(const Forward<T>& forward, Workspace<T>& workspace) : forward_(forward), call_(forward.call) {
    const int64_t keys = std::min(kKeyBlock, call_.keys);
    const int64_t strip = std::min(kStrip, forward.block_rows);
    queries_ = workspace.take(forward.block_rows, call_.key_size);
    outputs_ = workspace.take(forward.block_rows, call_.value_size);
    products_ = workspace.take(strip, keys);
    mask_ = workspace.take(call_.has_mask() ? strip : 0, keys);
    transposed_keys_ = workspace.take(call_.has_few_queries() ? 0 : call_.key_size, keys);
    values_ = workspace.take(keys, call_.value_size);
    keys_ = workspace.take(keys, call_.key_size);
  }

  void run(int64_t task) const {
    // Under the causal mask later queries take longer, so they go first.
    const int64_t first = (forward_.blocks - 1 - task % forward_.blocks) * forward_.block_rows;
    const int64_t head = task / forward_.blocks % call_.heads();
    const int64_t member = task / forward_.blocks / call_.heads();
    const int64_t rows = std::min(forward_.block_rows, call_.queries - first);
    T* peaks = forward_.shifts + call_.position(member, head, first);
    T* totals = forward_.totals + call_.position(member, head, first);
    copy_rows(plane_of(queries_), call_.query.at(member, head).from(first, 0), rows, call_.key_size);
    std::fill_n(peaks, rows, kNoPeak);
    const int64_t end = call_.is_causal ? std::min(call_.keys, first + rows) : call_.keys;
    for (int64_t column = 0; column < end; column += kKeyBlock) {
      attend(member, head, first, rows, column, std::min(kKeyBlock, end - column));
    }
    for (int64_t row = 0; row < rows; ++row) {
      if (peaks[row] == kNoPeak) peaks[row] = 0;
      const T factor = totals[row] == 0 ? 0 : 1 / totals[row];
      T* output = outputs_[row];
      for (int64_t i = 0, size = call_.value_size; i < size; ++i) output[i] *= factor;
    }
    copy_rows(forward_.output.at(member, head).from(first, 0), plane_of(outputs_), rows, call_.value_size);
  }

 private:
  static constexpr T kNoPeak = -std::numeric_limits<T>::infinity();

  // Adds `count` keys from `column` on to the running softmax of `rows` queries from `first` on.
  void attend(int64_t member, int64_t head, int64_t first, int64_t rows, int64_t column, int64_t count) const {
    const AttentionLoops<T>& loops = call_.loops;
    const int64_t shared_head = head / call_.group;
    const Rows<T> given_keys = rows_of(call_.key.at(member, shared_head).from(column, 0), count, call_.key_size, keys_);
    const Rows<T> keys = call_.prepare(given_keys, count, call_.key_size, transposed_keys_);
    const Plane given_values = call_.value.at(member, shared_head).from(column, 0);
    Rows<T> values = values_;
    if (rows <= kStrip && (call_.value_size & (loops.lanes - 1)) == 0) {
      values = rows_of(given_values, count, call_.value_size, values_);
    } else {
      copy_rows(plane_of(values_), given_values, count, call_.value_size);
    }

    for (int64_t row = 0; row < rows; row += kStrip) {
      Scores<T> scores = call_.scores(products_, first + row, std::min(kStrip, rows - row), column, count);
      if (scores.columns <= 0) continue;
      call_.multiply_prepared(
          {scores.rows, scores.columns, call_.key_size, queries_.from(row).matrix(), keys, products_, false});
      call_.load_mask(scores, member, head, first + row, column, mask_);
      const int64_t position = call_.position(member, head, first + row);
      const Rows<T> outputs = outputs_.from(row);
      loops.advance_softmax(scores, {forward_.shifts + position, forward_.totals + position,
                                     column == 0 ? Rows<T>{} : outputs, call_.value_size});
      if (call_.dropout.drops_any()) call_.drop(scores, products_, position, column);
      loops.multiply({scores.rows, call_.value_size, scores.columns, products_.matrix(), values, outputs, column != 0});
    }
  }

  const Forward<T>& forward_;
  const Attention<T>& call_;
  Rows<T> queries_;
  Rows<T> outputs_;
  Rows<T> products_;
  Rows<T> mask_;
  Rows<T> transposed_keys_;
  Rows<T> values_;
  Rows<T> keys_;
};

template <class T>
eg_status forward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  if (!Attention<T>::is_supported(values)) return EG_DECLINED;
  const Attention<T> call(*context, values);
  const int64_t heads = call.batch * call.heads();
  // Few heads are cut finer, to give every thread some.
  const int64_t even_rows = divide_up(call.queries, divide_up(call.queries, heads < 8 ? kQueryBlock / 4 : kQueryBlock));
  const int64_t block_rows = std::min(call.queries, divide_up(even_rows, kStrip) * kStrip);
  const Forward<T> forward{call,
                           call.query_heads(*values[10].as.tensor),
                           elements_of<T>(*values[11].as.tensor),
                           elements_of<T>(*values[12].as.tensor),
                           divide_up(call.queries, block_rows),
                           block_rows};
  return call.template run_tasks<ForwardWorker<T>>(context, heads * forward.blocks, forward);
}

template <class T>
void register_type(Registrar& registrar, const AttentionLoops<T>& loops, uint32_t dtypes) {
  static const AttentionKernelData<T> data{loops, random_loops_for(registrar.target())};
  registrar.add("_attention",
                "(Tensor, Tensor, Tensor, Tensor?, float, bool, bool, float, int, int) -> Tensor, Tensor, Tensor",
                dtypes, forward_kernel<T>, &data);
}

}  // namespace

void register_attention(Registrar& registrar) {
  const AllAttentionLoops& loops = attention_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
