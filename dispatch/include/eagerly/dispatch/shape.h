#pragma once

#include <cstdint>
#include <string>

#include "eagerly/dispatch/dtype.h"
#include "eagerly/dispatch/small_vector.h"

namespace eagerly {

inline constexpr int64_t kMaxRank = EG_MAX_RANK;
inline constexpr size_t kInlineRank = 6;

using IntList = List<int64_t>;
using Shape = SmallVector<int64_t, kInlineRank>;

// What a shape rule says of a result.
struct TensorSpec {
  Shape shape;
  DType dtype;
};

// A plain loop, since memcmp costs more than comparing a few sizes.
inline bool same_shape(IntList a, IntList b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

// Widens `shape` so that `other` broadcasts to it too.
void broadcast_with(const char* op, Shape& shape, IntList other);
bool broadcasts_to(IntList from, IntList to);

// Makes a dimension non-negative. A 0-d tensor accepts the dimensions of a vector.
inline int64_t wrap_dim(const char* op, int64_t dim, int64_t rank) {
  const int64_t limit = rank > 0 ? rank : 1;
  if (dim < -limit || dim >= limit) [[unlikely]] {
    fail(ErrorKind::kIndex, "{}: Dimension out of range (expected to be in range of [{}, {}], but got {})", op, -limit,
         limit - 1, dim);
  }
  return dim < 0 ? dim + limit : dim;
}

// A set of dimensions, in which an empty list names them all.
class DimSet {
 public:
  DimSet(const char* op, IntList dims, int64_t rank) {
    for (const int64_t dim : dims) {
      const int64_t wrapped = wrap_dim(op, dim, rank);
      require(!contains(wrapped), "{}: dim {} appears multiple times in the list of dims", op, wrapped);
      bits_ |= uint64_t{1} << wrapped;
    }
    if (dims.empty() || rank == 0) bits_ = rank == 0 ? 0 : ~uint64_t{0} >> (kMaxRank - rank);
  }

  bool contains(int64_t dim) const { return ((bits_ >> dim) & 1U) != 0; }
  uint64_t bits() const { return bits_; }

 private:
  uint64_t bits_ = 0;
};

std::string to_string(IntList sizes);

}  // namespace eagerly

template <>
struct fmt::formatter<eagerly::IntList> : eagerly::TextFormatter {};
template <>
struct fmt::formatter<eagerly::Shape> : eagerly::TextFormatter {};
