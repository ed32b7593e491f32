#include "eagerly/dispatch/shape.h"

namespace eagerly {

void broadcast_with(const char* op, Shape& shape, IntList other) {
  if (other.size() > shape.size()) {
    const size_t added = other.size() - shape.size();
    shape.resize(other.size());
    for (size_t dim = shape.size(); dim-- > 0;) shape[dim] = dim < added ? 1 : shape[dim - added];
  }
  const size_t skipped = shape.size() - other.size();
  for (size_t i = 0; i < other.size(); ++i) {
    int64_t& size = shape[skipped + i];
    require(size == other[i] || size == 1 || other[i] == 1,
            "{}: The size of tensor a ({}) must match the size of tensor b ({}) at non-singleton dimension {}", op,
            size, other[i], skipped + i);
    if (size == 1) size = other[i];
  }
}

bool broadcasts_to(IntList from, IntList to) {
  if (from.size() > to.size()) return false;
  const size_t skipped = to.size() - from.size();
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] != 1 && from[i] != to[skipped + i]) return false;
  }
  return true;
}

std::string to_string(IntList sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace eagerly
