// The gradients of attention. One task has a head of keys and all the queries that see it, so no sum is shared between
// threads. It makes the weights again, a block at a time, from the statistics of the forward kernel.
#include "attention.h"
#include "registrar.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kKeyBlock = 96;
constexpr int64_t kStrip = 48;  // of queries
static_assert(kKeyBlock <= DropoutMask::kChunk);

template <class T>
struct Backward {
  const Attention<T>& call;
  Heads upstream;
  Heads output;
  const T* shifts;
  const T* totals;
  Heads of_query;
  Heads of_key;
  Heads of_value;
};

template <class T>
class BackwardWorker {
 public:
  BackwardWorker(const Backward<T>& backward, Workspace<T>& workspace) : backward_(backward), call_(backward.call) {
    const int64_t keys = std::min(kKeyBlock, call_.keys);
    const int64_t strip = std::min(kStrip, call_.queries);
    queries_ = workspace.take(strip, call_.key_size);
    upstream_ = workspace.take(strip, call_.value_size);
    weights_ = workspace.take(strip, keys);
    kept_ = call_.dropout.drops_any() ? workspace.take(strip, keys) : weights_;
    gradients_ = workspace.take(strip, keys);
    mask_ = workspace.take(call_.has_mask() ? strip : 0, keys);
    keys_ = workspace.take(keys, call_.key_size);
    transposed_keys_ = workspace.take(call_.key_size, keys);
    transposed_values_ = workspace.take(call_.value_size, keys);
    of_keys_ = workspace.take(keys, call_.key_size);
    of_values_ = workspace.take(keys, call_.value_size);
    staged_ = workspace.take(std::max(keys, strip), call_.value_size);
    sums_ = workspace.take(call_.group, call_.queries);
    of_queries_ = workspace.take(call_.group * call_.queries, call_.key_size);
  }

  void run(int64_t task) const {
    const int64_t member = task / call_.shared_heads;
    const int64_t shared_head = task % call_.shared_heads;
    const int64_t first_head = shared_head * call_.group;
    for (int64_t own = 0; own < call_.group && !has_whole_rows(); ++own)
      sum_outputs(member, first_head + own, sums_[own]);
    for (int64_t column = 0; column < call_.keys; column += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, call_.keys - column);
      const auto block_of = [&](const Heads& heads) { return heads.at(member, shared_head).from(column, 0); };
      copy_rows(plane_of(keys_), block_of(call_.key), count, call_.key_size);
      const Rows<T> values = rows_of(block_of(call_.value), count, call_.value_size, staged_);
      const KeyBlock block{column, count, call_.prepare(keys_, count, call_.key_size, transposed_keys_),
                           call_.prepare(values, count, call_.value_size, transposed_values_)};
      std::fill(of_keys_[0], of_keys_[count], T{0});
      std::fill(of_values_[0], of_values_[count], T{0});
      for (int64_t own = 0; own < call_.group; ++own) {
        for (int64_t row = call_.is_causal ? column : 0; row < call_.queries; row += kStrip) {
          differentiate_strip(member, first_head + own, own, row, block);
        }
      }
      copy_rows(block_of(backward_.of_key), plane_of(of_keys_), count, call_.key_size);
      copy_rows(block_of(backward_.of_value), plane_of(of_values_), count, call_.value_size);
    }
    for (int64_t own = 0; own < call_.group; ++own) {
      copy_rows(backward_.of_query.at(member, first_head + own), plane_of(of_queries_.from(own * call_.queries)),
                call_.queries, call_.key_size);
    }
  }

 private:
  struct KeyBlock {
    int64_t column;
    int64_t count;
    Rows<T> prepared_keys;
    Rows<T> prepared_values;
  };

  [[nodiscard]] bool has_whole_rows() const { return call_.keys <= kKeyBlock; }

  // The weighted sum of the gradients of a query's weights is needed before all of those exist. It equals the product
  // of the query's output and that one's gradient.
  void sum_outputs(int64_t member, int64_t head, T* sums) const {
    for (int64_t first = 0; first < call_.queries; first += kStrip) {
      const int64_t rows = std::min(kStrip, call_.queries - first);
      const Rows<T> upstream =
          rows_of(backward_.upstream.at(member, head).from(first, 0), rows, call_.value_size, upstream_);
      const Rows<T> outputs =
          rows_of(backward_.output.at(member, head).from(first, 0), rows, call_.value_size, staged_);
      for (int64_t row = 0; row < rows; ++row) {
        call_.loops.multiply_by_transpose(
            {1, 1, call_.value_size, upstream.from(row).matrix(), outputs.from(row), {sums + first + row, 0}, false});
      }
    }
  }

  // `own` is the head's place in its group.
  void differentiate_strip(int64_t member, int64_t head, int64_t own, int64_t row, const KeyBlock& block) const {
    const int64_t column = block.column;
    const AttentionLoops<T>& loops = call_.loops;
    Scores<T> scores = call_.scores(weights_, row, std::min(kStrip, call_.queries - row), column, block.count);
    const int64_t rows = scores.rows;
    const int64_t columns = scores.columns;
    const int64_t position = call_.position(member, head, row);
    copy_rows(plane_of(queries_), call_.query.at(member, head).from(row, 0), rows, call_.key_size);
    copy_rows(plane_of(upstream_), backward_.upstream.at(member, head).from(row, 0), rows, call_.value_size);

    call_.multiply_prepared({rows, columns, call_.key_size, queries_.matrix(), block.prepared_keys, weights_, false});
    call_.load_mask(scores, member, head, row, column, mask_);
    loops.recover_softmax(scores, backward_.shifts + position, backward_.totals + position);
    if (call_.dropout.drops_any()) call_.drop(scores, kept_, position, column);
    loops.multiply({columns, call_.value_size, rows, kept_.transposed(), upstream_, of_values_, true});

    call_.multiply_prepared(
        {rows, columns, call_.value_size, upstream_.matrix(), block.prepared_values, gradients_, false});
    loops.differentiate_softmax(scores, kept_, has_whole_rows() ? nullptr : sums_[own] + row, gradients_);
    loops.multiply({columns, call_.key_size, rows, gradients_.transposed(), queries_, of_keys_, true});
    loops.multiply({rows, call_.key_size, columns, gradients_.matrix(), keys_,
                    of_queries_.from(own * call_.queries + row), column != 0});
  }

  const Backward<T>& backward_;
  const Attention<T>& call_;
  Rows<T> queries_;
  Rows<T> upstream_;
  Rows<T> weights_;
  Rows<T> kept_;
  Rows<T> gradients_;
  Rows<T> mask_;
  Rows<T> keys_;
  Rows<T> transposed_keys_;
  Rows<T> transposed_values_;
  Rows<T> of_keys_;
  Rows<T> of_values_;
  Rows<T> staged_;  // for values or outputs that cannot be read where they are
  Rows<T> sums_;
  Rows<T> of_queries_;
};

template <class T>
eg_status backward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  if (!Attention<T>::is_supported(values + 1)) return EG_DECLINED;
  const Attention<T> call(*context, values + 1);
  const Backward<T> backward{call,
                             call.query_heads(*values[0].as.tensor),
                             call.query_heads(*values[11].as.tensor),
                             dense_input<T>(context, *values[12].as.tensor),
                             dense_input<T>(context, *values[13].as.tensor),
                             call.query_heads(*values[14].as.tensor),
                             call.key_heads(*values[15].as.tensor),
                             call.key_heads(*values[16].as.tensor)};
  if (backward.shifts == nullptr || backward.totals == nullptr) return out_of_memory(context);
  return call.template run_tasks<BackwardWorker<T>>(context, call.batch * call.shared_heads, backward);
}

template <class T>
void register_type(Registrar& registrar, const AttentionLoops<T>& loops, uint32_t dtypes) {
  static const AttentionKernelData<T> data{loops, random_loops_for(registrar.target())};
  registrar.add("_attention_backward",
                "(Tensor, Tensor, Tensor, Tensor, Tensor?, float, bool, bool, float, int, int, Tensor, Tensor, Tensor) "
                "-> Tensor, Tensor, Tensor",
                dtypes, backward_kernel<T>, &data);
}

}  // namespace

void register_attention_backward(Registrar& registrar) {
  const AllAttentionLoops& loops = attention_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
