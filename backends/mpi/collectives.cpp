#include "collectives.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "fold.h"
#include "messages.h"

namespace eagerly::mpi {
namespace {

// What a member receives from another before it reduces that, while it is still in the cache.
constexpr size_t kChunkBytes = size_t{256} << 10;
// Chunks are offered this far ahead, so that on one host a member can fetch them while their owner is not running.
constexpr size_t kRoundBytes = 64 * kChunkBytes;
// Up to here, one exchange of everything beats two of parts.
constexpr size_t kSmallBytes = 2048;

struct Range {
  Range piece(size_t at, size_t most) const {
    at = std::min(at, bytes);
    return {begin + at, std::min(most, bytes - at)};
  }

  std::byte* begin = nullptr;
  size_t bytes = 0;
};

Range range_of(const eg_tensor* tensor) {
  if (tensor == nullptr) return {};
  const int64_t width = eg_dtype_size(tensor->dtype);
  return {static_cast<std::byte*>(tensor->memory) + tensor->offset * width, static_cast<size_t>(tensor->numel * width)};
}

class Call {
 public:
  Call(Group& group, eg_dtype dtype) : group_(group), width_(eg_dtype_size(dtype)) {}

  void all_reduce(Range tensor, Fold fold) {
    if (tensor.bytes > kSmallBytes) {
      reduce_scatter(part(tensor, own_), tensor, fold);
      return all_gather(tensor, part(tensor, own_));
    }
    for_others([&](size_t other) { send(other, tensor); });
    collect(tensor);
    sent_.wait();
    fold(sources_, tensor.begin, tensor.bytes / width_);
  }

  // Each member reduces its own part in the order of the ranks, so timing never changes a result.
  void reduce_scatter(Range output, Range input, Fold fold) {
    for (size_t round = 0; round < part(input, 0).bytes; round += kRoundBytes) {
      const size_t end = std::min(round + kRoundBytes, part(input, 0).bytes);
      for (size_t at = round; at < end; at += kChunkBytes) {
        for_others([&](size_t other) { send(other, part(input, other).piece(at, kChunkBytes)); });
      }
      for (size_t at = round; at < std::min(end, output.bytes); at += kChunkBytes) {
        const Range chunk = part(input, own_).piece(at, kChunkBytes);
        collect(chunk);
        fold(sources_, output.begin + at, chunk.bytes / width_);
      }
      sent_.wait();
    }
  }

  void all_gather(Range output, Range input) {
    for_others([&](size_t other) { send(other, input); });
    for_others([&](size_t other) { receive(other, part(output, other)); });
    copy(part(output, own_), input);
    wait();
  }

  // Down a binomial tree.
  void broadcast(Range tensor, size_t root) {
    const size_t place = (own_ + size_ - root) % size_;
    if (place != 0) receive((root + place - std::bit_floor(place)) % size_, tensor);
    wait();
    for (size_t step = std::bit_ceil(place + 1); place + step < size_; step *= 2) send((own_ + step) % size_, tensor);
  }

  static void copy(Range to, Range from) {
    if (to.begin != from.begin && from.bytes != 0) std::memcpy(to.begin, from.begin, from.bytes);
  }
  void send(size_t member, Range range) {
    sent_.send(group_.members[member].rank, group_.members[member].tag, range.begin, range.bytes);
  }
  void receive(size_t member, Range range) {
    received_.receive(group_.members[member].rank, group_.members[own_].tag, range.begin, range.bytes);
  }
  void wait() {
    received_.wait();
    sent_.wait();
  }

 private:
  // The last parts are shorter if the elements do not divide evenly.
  Range part(Range whole, size_t member) const {
    const size_t bytes = (whole.bytes / width_ + size_ - 1) / size_ * width_;
    return whole.piece(member * bytes, bytes);
  }

  // Each member starts with another, so that they do not all address one at once.
  template <typename Visit>
  void for_others(const Visit& visit) const {
    for (size_t step = 1; step < size_; ++step) visit((own_ + step) % size_);
  }

  // Receives what the others hold in place of `own`, and lists all of them in `sources_`.
  void collect(Range own) {
    group_.scratch.resize(std::max(group_.scratch.size(), (size_ - 1) * own.bytes));
    sources_.assign(size_, own.begin);
    std::byte* next = group_.scratch.data();
    for_others([&](size_t other) {
      receive(other, {next, own.bytes});
      sources_[other] = next;
      next += own.bytes;
    });
    received_.wait();
  }

  Group& group_;
  size_t width_;
  size_t own_ = group_.own;
  size_t size_ = group_.members.size();
  std::vector<const std::byte*> sources_;
  Messages sent_{job().tensors};
  Messages received_{job().tensors};
};

}  // namespace

bool run(Group& group, eg_dtype dtype, const eg_collective& call) {
  const Range input = range_of(call.input);
  const Range output = range_of(call.output);
  const Fold fold = fold_for(dtype, call.reduction);
  if (fold == nullptr || group.members.size() == 1) return false;
  Call steps(group, dtype);
  if (call.kind == EG_ALL_REDUCE || call.kind == EG_BROADCAST) Call::copy(output, input);
  switch (call.kind) {
    case EG_ALL_REDUCE: steps.all_reduce(output, fold); break;
    case EG_BROADCAST: steps.broadcast(output, call.peer); break;
    case EG_ALL_GATHER: steps.all_gather(output, input); break;
    case EG_REDUCE_SCATTER: steps.reduce_scatter(output, input, fold); break;
    case EG_SEND: steps.send(call.peer, input); break;
    case EG_RECEIVE: steps.receive(call.peer, output); break;
    default: return false;
  }
  steps.wait();
  return true;
}

}  // namespace eagerly::mpi
