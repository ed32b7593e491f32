#include "eagerly/ops/families/memory_order.h"

#include "eagerly/ops/families/view.h"

namespace eagerly::ops {

Tensor permute_result_body(const Tensor& input, IntList dims) { return make_alias(permuted_view(input, dims)); }

}  // namespace eagerly::ops
