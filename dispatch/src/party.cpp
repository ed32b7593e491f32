#include "party.h"

#include <algorithm>
#include <cmath>

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/op.h"
#include "eagerly/dispatch/overlap.h"

namespace eagerly {
namespace {

using Kind = Collective::Kind;

bool overlap(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined() || a.numel() == 0 || b.numel() == 0) return false;
  const bool by_address = !a.shares_storage(b);
  if (by_address && !a.storage().is_borrowed() && !b.storage().is_borrowed()) return false;
  const ByteRange first = bytes_of(a, by_address);
  const ByteRange second = bytes_of(b, by_address);
  return first.begin < second.end && second.begin < first.end;
}

// The host's collectives can work in place where the smaller tensor is this member's part of the larger.
bool is_own_part(const Collective& call, size_t own) {
  if (call.kind != Kind::kAllGather && call.kind != Kind::kReduceScatter) return false;
  const Tensor& whole = call.kind == Kind::kAllGather ? call.output : call.input;
  const Tensor& part = call.kind == Kind::kAllGather ? call.input : call.output;
  return part.shares_storage(whole) && part.offset() == whole.offset() + static_cast<int64_t>(own) * part.numel();
}

bool needs_staging(const Tensor& tensor, Device device) {
  return tensor.defined() && (tensor.device() != device || !tensor.is_contiguous());
}

bool suits_own_collectives(const Collective& call, Device device) {
  return device != Device() && backend_of(device).collectives.run != nullptr && call.kind < Kind::kAllToAll &&
         reduction_named(call.reduction) <= EG_REDUCE_AVERAGE;
}

}  // namespace

// A call with its tensors in reach of the device that carries it out. Only the task runs on another thread.
class Party::Transfer final : public Work {
 public:
  Transfer(Party& party, const Collective& call, Device device, double timeout)
      : lane_(party.lane_), intent_(call, device == Device() ? "" : backend_of(device).name) {
    intent_.peer = party.venue_.members[call.peer];
    sizes_.assign(call.output_sizes.begin(), call.output_sizes.end());
    sizes_.insert(sizes_.end(), call.input_sizes.begin(), call.input_sizes.end());
    call_ = {sizeof(eg_collective),
             static_cast<int32_t>(call.kind),
             intent_.reduction,
             static_cast<int32_t>(call.peer),
             nullptr,
             nullptr};
    if (device != Device() && call_.reduction == EG_REDUCE_AVERAGE) {
      call_.reduction = EG_REDUCE_SUM;
      divisor_ = std::ssize(party.venue_.members);
    }
    prepare(call, device, party.venue_.own);
    task.run = [this, &party, device, timeout](Interruptible* caller) {
      Meeting meeting(party.venue_, intent_, timeout, caller);
      try {
        meeting.agree();
        move_data(party, meeting, device);
      } catch (const Error&) {
        meeting.explain_failure();
        throw;
      }
    };
  }

  bool wait(double seconds) override {
    if (!lane_->is_done(task) && !lane_->wait(task, seconds)) return false;
    finish();
    is_reported = true;
    if (task.failure) std::rethrow_exception(task.failure);
    return true;
  }

  bool is_completed() override {
    if (!lane_->is_done(task)) return false;
    finish();
    return true;
  }

  // Whether the order of the lane alone would not keep it and a later call apart.
  bool must_precede(const Collective& call, bool is_staged) const {
    const bool writes_late = target_.defined() && (overlap(target_, call.input) || overlap(target_, call.output));
    return writes_late || (is_staged && overlap(output_, call.input));
  }

  Lane::Task task;
  bool is_declined = false;
  std::atomic<bool> is_reported = false;

 private:
  Tensor pinned(const Tensor& tensor, Access access) {
    Tensor alias = make_alias(tensor);
    alias.impl()->memory = pins_.emplace_back(tensor.storage(), access).memory();
    return alias;
  }

  void prepare(const Collective& call, Device device, size_t own) {
    const bool is_in_place = call.input.is(call.output);
    if (needs_staging(call.output, device)) {
      target_ = pinned(call.output, Access::kWrite);
      const DType dtype = target_.dtype();
      output_ = is_in_place ? copy_of(target_, dtype, device) : allocate_tensor(target_.shape(), dtype, device);
    } else if (call.output.defined()) {
      output_ = pinned(call.output, Access::kWrite);
    }
    if (is_in_place) {
      input_ = output_;
    } else if (needs_staging(call.input, device) ||
               (overlap(call.input, output_) && !(device == Device() && is_own_part(call, own)))) {
      input_ = copy_of(call.input, call.input.dtype(), device);
    } else if (call.input.defined()) {
      input_ = pinned(call.input, Access::kRead);
    }
    call_.input = input_.description();
    call_.output = output_.description();
  }

  void move_data(Party& party, Meeting& meeting, Device device) {
    if (intent_.kind == Kind::kAllToAll) return meeting.all_to_all(*call_.output, *call_.input, sizes_);
    if (intent_.numel == 0) return;
    is_declined = !party.group_on(device, meeting).run(to_string(intent_.kind), call_);
    require(!is_declined || device != Device(), "{}: the host's collectives do not support this call", intent_.kind);
  }

  void finish() {
    if (is_finished_.exchange(true)) return;
    const std::vector<Pin> pins = std::move(pins_);
    const Tensor target = std::move(target_);
    const Tensor output = std::move(output_);
    input_ = {};
    if (task.failure || is_declined) return;
    if (divisor_ != 1) copy_into(output, op_named("div")({Value(output), Value(divisor_)}));
    if (target.defined()) copy_into(target, output);
  }

  std::shared_ptr<Lane> lane_;
  Intent intent_;
  eg_collective call_{};
  std::vector<int64_t> sizes_;
  int64_t divisor_ = 1;  // a device's own collectives know no average
  std::vector<Pin> pins_;
  Tensor input_;
  Tensor output_;
  Tensor target_;  // where `output_` goes, if it is staged
  std::atomic<bool> is_finished_ = false;
};

std::shared_ptr<Work> Party::run(const Collective& call, double timeout, bool in_background) {
  const Tensor& tensor = call.input.defined() ? call.input : call.output;
  // They queue their work in the caller's stream, so they need the caller's thread and no other.
  if (tensor.defined() && suits_own_collectives(call, tensor.device())) {
    wait_for_all();
    if (!start(call, tensor.device(), timeout, /*in_background=*/false)->is_declined) return nullptr;
  }
  const std::shared_ptr<Transfer> transfer = start(call, Device(), timeout, in_background);
  return in_background ? transfer : nullptr;
}

// Pinning and copying may make collectives of their own, so they come before this one takes its place.
std::shared_ptr<Party::Transfer> Party::start(const Collective& call, Device device, double timeout,
                                              bool in_background) {
  const bool may_copy_input =
      !call.input.is(call.output) && overlap(call.input, call.output) && !is_own_part(call, venue_.own);
  finish_earlier(call, needs_staging(call.input, device) || may_copy_input);
  auto transfer = std::make_shared<Transfer>(*this, call, device, timeout);
  lane_->add(transfer->task, in_background);
  {
    const std::scoped_lock lock(mutex_);
    transfers_.push_back(transfer);
  }
  if (!in_background) transfer->wait(INFINITY);
  return transfer;
}

std::vector<std::shared_ptr<Party::Transfer>> Party::unfinished() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(transfers_, [](const auto& transfer) { return transfer->is_reported.load(); });
  return transfers_;
}

// The failure of a call whose Work was dropped is raised by a later one.
void Party::finish_earlier(const Collective& call, bool is_staged) {
  for (const auto& earlier : unfinished()) {
    const bool is_dropped = earlier.use_count() <= 2;
    if (earlier->must_precede(call, is_staged) || (earlier->is_completed() && (is_dropped || !earlier->task.failure))) {
      earlier->wait(INFINITY);
    }
  }
}

void Party::wait_for_all() {
  for (const auto& transfer : unfinished()) transfer->wait(INFINITY);
}

std::string Party::drain() {
  lane_->drain();
  const std::scoped_lock lock(mutex_);
  for (const auto& transfer : transfers_) {
    try {
      if (transfer->task.failure && !transfer->is_reported) std::rethrow_exception(transfer->task.failure);
    } catch (const std::exception& error) {
      return error.what();
    }
  }
  return {};
}

const Group& Party::group_on(Device device, Meeting& meeting) {
  auto found = groups_.find(device.type);
  if (found == groups_.end()) {
    const Group::Exchange exchange = [&](auto own, auto all) { meeting.share(own, all); };
    const auto rank = static_cast<int32_t>(venue_.own);
    found = groups_.try_emplace(device.type, device, rank, static_cast<int32_t>(venue_.members.size()), exchange).first;
  }
  require(found->second.device() == device, "this group exchanges tensors on {}; for {}, make another with new_group",
          found->second.device(), device);
  return found->second;
}

}  // namespace eagerly
