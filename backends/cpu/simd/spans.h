// Loops that combine spans of lines into one line each, for pooling and resampling.
#pragma once

#include <cstdint>
#include <type_traits>

#include "target.h"

namespace eagerly::cpu {

// A position in a plane, as wide as the elements so that it fits the same lanes.
template <class T>
using Position = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

struct Span {
  int64_t first;
  int64_t count;
  int64_t first_weight;
};

// What happens along one axis. With weights it is a sum, and otherwise a maximum, whose spans are not empty.
template <class T>
struct Pass {
  int64_t length;
  int64_t count;
  const Span* spans;
  int64_t step;  // between the members of a span
  const T* weights;
  const T* divisors;  // one for each span, or null
};

// Blocks of `length` lines, each of `width` elements, and the blocks of `count` lines that they become.
template <class T>
struct Lines {
  int64_t width;
  const T* from;
  T* to;
  // A maximum's position is its line's number times `position_stride`, plus its entry in `from_positions` if that is
  // not null.
  const Position<T>* from_positions;
  Position<T>* to_positions;  // null if they are not wanted
  int64_t position_stride;
};

template <class T>
struct SpanLoops {
  // Makes the result's lines `first` to `last`, counted over all blocks.
  void (*combine)(const Pass<T>& pass, const Lines<T>& lines, int64_t first, int64_t last);
};

struct AllSpanLoops {
  SpanLoops<float> floats;
  SpanLoops<double> doubles;
};

const AllSpanLoops& span_loops_for(Target target);

}  // namespace eagerly::cpu
