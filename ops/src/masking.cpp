// Ops that turn a mask into positions.
#include "eagerly/ops/families/masking.h"

#include "checks.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/scatter.h"

namespace eagerly::ops {
namespace {

Shape shape_with_mask(const char* op, const Tensor& input, const Tensor& mask) {
  require(mask.dtype() == DType::kBool, "{}: the mask must be a bool tensor, got {}", op, mask.dtype());
  Shape shape(input.shape());
  broadcast_with(op, shape, mask.shape());
  return shape;
}

}  // namespace

TensorSpec true_places_shape(const Tensor& mask, int64_t count) {
  require(count >= 0 && count <= mask.numel(), "_true_places: {} elements cannot hold {}", mask.numel(), count);
  return {{count}, DType::kInt64};
}

Tensor flat_nonzero_composite(const Tensor& input) {
  const Tensor mask = convert(input, DType::kBool);
  return _true_places(mask, item(sum(mask)).integer());
}

std::vector<Tensor> nonzero_coordinates_composite(const Tensor& condition) {
  std::vector<Tensor> coordinates(std::max<int64_t>(condition.rank(), 1));
  Tensor rest = _flat_nonzero(condition);
  for (int64_t dim = condition.rank() - 1; dim > 0; --dim) {
    const Tensor quotient = floor_divide(rest, condition.size(dim));
    coordinates[dim] = sub(rest, quotient, condition.size(dim));
    rest = quotient;
  }
  coordinates[0] = rest;
  return coordinates;
}

Tensor argwhere_composite(const Tensor& input) {
  return slice(stack(nonzero_coordinates(input), 1), 1, 0, input.rank());
}

Tensor masked_select_composite(const Tensor& input, const Tensor& mask) {
  const Shape shape = shape_with_mask("masked_select", input, mask);
  return _take(reshape(expand(input, shape), {-1}), 0, _flat_nonzero(expand(mask, shape)));
}

Tensor masked_scatter_composite(const Tensor& input, const Tensor& mask, const Tensor& source) {
  const Shape shape = shape_with_mask("masked_scatter", input, mask);
  same_dtype("masked_scatter", input, source);
  const Tensor places = _flat_nonzero(expand(mask, shape));
  require(places.numel() <= source.numel(), "masked_scatter: the mask takes {} elements, but the source has {}",
          places.numel(), source.numel());
  return view(scatter(reshape(expand(input, shape), {-1}), 0, places, reshape(source, {-1})), shape);
}

}  // namespace eagerly::ops
