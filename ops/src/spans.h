// Which elements along one dimension make each element of a pooled or resampled result.
#pragma once

#include <algorithm>
#include <vector>

#include "checks.h"
#include "eagerly/dispatch/copy.h"

namespace eagerly::ops {

// A tensor of `shape` on `device`, whose row-major elements `write` is given to fill.
template <typename T, typename Write>
Tensor host_table(IntList shape, DType dtype, Device device, const Write& write) {
  const Tensor table = allocate_tensor(shape, dtype, Device());
  write(static_cast<T*>(HostElements(table, Access::kWrite).address(0)));
  return convert(table, dtype, device);
}

// For composites, which gather the spans into a dimension of their own. No span is empty.
class Spans {
 public:
  // `bounds` has the first position and the number of elements of each span, which lie `step` apart.
  Spans(IntList bounds, int64_t step, Device device);

  // Of the shape (spans, longest span). A shorter span repeats its last position.
  const Tensor& positions() const { return positions_; }
  // Of the same shape, and false for those repeats.
  const Tensor& is_member() const { return is_member_; }

 private:
  Tensor positions_;
  Tensor is_member_;
};

// Sums each span along `dim`, with `weights` in the shape of the positions if they are defined.
Tensor sum_over_spans(const Tensor& input, int64_t dim, const Spans& spans, const Tensor& weights = {});
// The adjoint of that, for an input that had `length` elements along `dim`.
Tensor spread_over_spans(const Tensor& upstream, int64_t dim, int64_t length, const Spans& spans,
                         const Tensor& weights = {});

// `table`, placed to broadcast over `count` further dimensions.
Tensor before_dims(const Tensor& table, int64_t count);

}  // namespace eagerly::ops
