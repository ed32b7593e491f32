// Exchanging tensors between processes.
#include "eagerly/ops/families/collective.h"

#include "eagerly/dispatch/process_group.h"

namespace eagerly::ops {
namespace {

using Kind = Collective::Kind;

Tensor issue_collective(int64_t group, bool async_op, const Collective& call) {
  latest_work() = ProcessGroup::find(group)->run(call, async_op);
  if (call.output.defined()) return call.output;
  return allocate_tensor({0}, DType::kUInt8, call.input.defined() ? call.input.device() : Device());
}

}  // namespace

Tensor all_reduce_body(const Tensor& input, std::string_view reduction, int64_t group, std::string_view label,
                       bool async_op) {
  return issue_collective(group, async_op, {Kind::kAllReduce, label, input, input, reduction});
}

Tensor broadcast_body(const Tensor& input, int64_t root, int64_t group, std::string_view label, bool async_op) {
  return issue_collective(group, async_op,
                          {.kind = Kind::kBroadcast, .label = label, .output = input, .input = input, .peer = root});
}

Tensor all_gather_body(const Tensor& output, const Tensor& input, int64_t group, std::string_view label,
                       bool async_op) {
  return issue_collective(group, async_op, {Kind::kAllGather, label, output, input});
}

Tensor reduce_scatter_body(const Tensor& output, const Tensor& input, std::string_view reduction, int64_t group,
                           std::string_view label, bool async_op) {
  return issue_collective(group, async_op, {Kind::kReduceScatter, label, output, input, reduction});
}

// The input is an alias, so that one tensor in both places is not taken for a collective in place.
Tensor all_to_all_body(const Tensor& output, const Tensor& input, IntList output_sizes, IntList input_sizes,
                       int64_t group, std::string_view label, bool async_op) {
  return issue_collective(group, async_op,
                          {.kind = Kind::kAllToAll,
                           .label = label,
                           .output = output,
                           .input = make_alias(input),
                           .output_sizes = output_sizes,
                           .input_sizes = input_sizes});
}

Tensor send_body(const Tensor& input, int64_t peer, int64_t tag, int64_t group, std::string_view label, bool async_op) {
  return issue_collective(group, async_op,
                          {.kind = Kind::kSend, .label = label, .input = input, .peer = peer, .tag = tag});
}

Tensor receive_body(const Tensor& input, int64_t peer, int64_t tag, int64_t group, std::string_view label,
                    bool async_op) {
  return issue_collective(group, async_op,
                          {.kind = Kind::kReceive, .label = label, .output = input, .peer = peer, .tag = tag});
}

Tensor barrier_body(int64_t group, std::string_view label, bool async_op) {
  return issue_collective(group, async_op, {Kind::kBarrier, label});
}

}  // namespace eagerly::ops
