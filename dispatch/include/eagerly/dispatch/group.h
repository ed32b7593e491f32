// One member's end of a group of devices that exchange tensors. Nothing here records.
#pragma once

#include <functional>
#include <span>

#include "eagerly/dispatch/tensor.h"

namespace eagerly {

class Group {
 public:
  // Gives every member the bytes that each offers, in the order of the ranks.
  using Exchange = std::function<void(std::span<const std::byte> own, std::span<std::byte> all)>;

  // Every member must make the same calls in the same order, this one included.
  Group(Device device, int32_t rank, int32_t size, const Exchange& exchange);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  // The tensors must be contiguous and on the group's device. A reduction is one of EG_REDUCE_*.
  void all_reduce(const Tensor& tensor, int32_t reduction = EG_REDUCE_SUM) const;
  void broadcast(const Tensor& tensor, int32_t source) const;
  void all_gather(const Tensor& output, const Tensor& input) const;
  void reduce_scatter(const Tensor& output, const Tensor& input, int32_t reduction = EG_REDUCE_SUM) const;
  void send(const Tensor& tensor, int32_t destination) const;
  void receive(const Tensor& tensor, int32_t source) const;

 private:
  void require_parts(const char* name, const Tensor& whole, const Tensor& part) const;
  void run(const char* name, eg_collective call, const Tensor& input, const Tensor& output) const;

  Device device_;
  int32_t size_;
  eg_collectives table_;
  void* handle_ = nullptr;
};

}  // namespace eagerly
