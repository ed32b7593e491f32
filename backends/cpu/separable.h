// Pooling and resampling planes along one axis after another.
#pragma once

#include <span>

#include "eagerly/backend.h"
#include "simd/spans.h"

namespace eagerly::cpu {

// Runs a pass over each of the last dimensions of `input`. `indices`, if not null, gets the positions of the maxima,
// which must fit a Position. The kernel's data are its SpanLoops. Both functions may throw std::bad_alloc.
template <class T>
void run_passes(eg_context* context, std::span<const Pass<T>> passes, const eg_tensor& input, const eg_tensor& result,
                const eg_tensor* indices = nullptr);

// For each element that the spans of `pass` are taken from, the spans that it is part of. Neither end of these may move
// backward. Each new span's first weight is its first member.
template <class T>
Span* transposed_spans(eg_context* context, const Pass<T>& pass);

}  // namespace eagerly::cpu
