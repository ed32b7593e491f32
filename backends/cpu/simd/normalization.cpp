#include "simd/normalization.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/normalization.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/pieces-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

// The sums of a and of a * b in each lane.
template <class T>
struct LaneSums {
  Vector<T> plain;
  Vector<T> product;

  static HWY_INLINE LaneSums none() { return {zeros<T>(), zeros<T>()}; }
  HWY_INLINE void add(Vector<T> a, Vector<T> b) {
    plain = hn::Add(plain, a);
    product = hn::MulAdd(a, b, product);
  }
  HWY_INLINE void merge(const LaneSums& other) {
    plain = hn::Add(plain, other.plain);
    product = hn::Add(product, other.product);
  }
};

// Calls `add(piece, sums)` over a run. Several sets of sums hide the latency of adding.
template <class T, class Add>
HWY_INLINE LaneSums<T> sum_pieces(int64_t at, int64_t end, Add add) {
  LaneSums<T> total = LaneSums<T>::none();
  if (at + 4 * kLanes<T> <= end) {
    LaneSums<T> second = total;
    LaneSums<T> third = total;
    LaneSums<T> fourth = total;
    for (; at + 4 * kLanes<T> <= end; at += 4 * kLanes<T>) {
      add(Whole<T>{at}, total);
      add(Whole<T>{at + kLanes<T>}, second);
      add(Whole<T>{at + 2 * kLanes<T>}, third);
      add(Whole<T>{at + 3 * kLanes<T>}, fourth);
    }
    total.merge(second);
    third.merge(fourth);
    total.merge(third);
  }
  for (; at + kLanes<T> <= end; at += kLanes<T>) add(Whole<T>{at}, total);
  if (at < end) add(Part<T>{at, end - at}, total);
  return total;
}

// The means over a row. A long one is summed in parts, which keeps it accurate.
template <class T, class Add>
HWY_INLINE Sums<T> average_pieces(int64_t length, double reciprocal, Add add) {
  constexpr int64_t kPart = 512 * kLanes<T>;
  Sums<double> total{0, 0};
  for (int64_t at = 0; at < length; at += kPart) {
    const LaneSums<T> part = sum_pieces<T>(at, std::min(length, at + kPart), add);
    total.plain += sum_of_lanes(part.plain);
    total.product += sum_of_lanes(part.product);
  }
  return {static_cast<T>(total.plain * reciprocal), static_cast<T>(total.product * reciprocal)};
}

template <class T>
HWY_INLINE void measure_row(const T* input, int64_t length, double reciprocal, const RowNorm<T>& norm, int64_t row) {
  T rough = 0;
  if (norm.centers) {
    rough = average_pieces<T>(length, reciprocal, [&](auto piece, LaneSums<T>& sums) EAGERLY_INLINE_LAMBDA {
              sums.plain = hn::Add(sums.plain, piece.present(piece.read(input)));
            }).plain;
  }
  const Vector<T> centre = splat(rough);
  const Sums<T> means = average_pieces<T>(length, reciprocal, [&](auto piece, LaneSums<T>& sums) EAGERLY_INLINE_LAMBDA {
    const Vector<T> deviations = piece.present(hn::Sub(piece.read(input), centre));
    sums.add(deviations, deviations);
  });
  // The rough mean is rounded, and the deviations from it tell by how much.
  const T correction = norm.centers ? means.plain : 0;
  norm.mean[row] = rough + correction;
  norm.rstd[row] = 1 / std::sqrt(std::max(means.product - correction * correction, T{0}) + norm.eps);
}

template <class T>
void normalise_rows(const Tile<T>& tile, const RowNorm<T>& norm) {
  const int64_t length = tile.length;
  const double reciprocal = 1 / static_cast<double>(length);
  const T* weight = norm.weight;
  const T* bias = norm.bias;
  // A row's statistics come from a long chain of steps, so those of the next row are started before they are used.
  measure_row(tile.input, length, reciprocal, norm, 0);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const T* input = tile.input + row * tile.stride;
    T* result = tile.result + row * tile.stride;
    if (row + 1 < tile.rows) measure_row(input + tile.stride, length, reciprocal, norm, row + 1);
    const Vector<T> mean = splat(norm.mean[row]);
    const Vector<T> rstd = splat(norm.rstd[row]);
    const auto normalised = [&](auto piece)
                                EAGERLY_INLINE_LAMBDA { return hn::Mul(hn::Sub(piece.read(input), mean), rstd); };
    if (weight != nullptr && bias != nullptr) {
      cover_with_pieces<T>(length, [&](auto piece) EAGERLY_INLINE_LAMBDA {
        piece.write(hn::MulAdd(normalised(piece), piece.read(weight), piece.read(bias)), result);
      });
      continue;
    }
    cover_with_pieces<T>(length, [&](auto piece) EAGERLY_INLINE_LAMBDA {
      const Vector<T> values = weight != nullptr ? hn::Mul(normalised(piece), piece.read(weight)) : normalised(piece);
      piece.write(bias != nullptr ? hn::Add(values, piece.read(bias)) : values, result);
    });
  }
}

template <class T>
void differentiate_rows(const Tile<T>& tile, const RowNorm<T>& norm, Sums<T*> parameter_gradients) {
  const int64_t length = tile.length;
  const double reciprocal = 1 / static_cast<double>(length);
  const T* weight = norm.weight;
  T* of_bias = parameter_gradients.plain;
  T* of_weight = parameter_gradients.product;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const T* input = tile.input + row * tile.stride;
    const T* upstream = tile.upstream + row * tile.stride;
    T* result = tile.result + row * tile.stride;
    const Vector<T> mean = splat(norm.mean[row]);
    const Vector<T> rstd = splat(norm.rstd[row]);
    const Sums<T> means =
        average_pieces<T>(length, reciprocal, [&](auto piece, LaneSums<T>& sums) EAGERLY_INLINE_LAMBDA {
          const Vector<T> normalised = hn::Mul(hn::Sub(piece.read(input), mean), rstd);
          Vector<T> direct = piece.read(upstream);
          if (of_bias != nullptr) piece.write(hn::Add(piece.read(of_bias), direct), of_bias);
          if (weight != nullptr) {
            piece.write(hn::MulAdd(direct, normalised, piece.read(of_weight)), of_weight);
            direct = hn::Mul(direct, piece.read(weight));
          }
          sums.add(piece.present(direct), piece.present(normalised));
        });
    const Vector<T> through_mean = splat(norm.centers ? means.plain : T{0});
    const Vector<T> through_variance = hn::Mul(splat(means.product), rstd);
    cover_with_pieces<T>(length, [&](auto piece) EAGERLY_INLINE_LAMBDA {
      const Vector<T> direct =
          weight != nullptr ? hn::Mul(piece.read(upstream), piece.read(weight)) : piece.read(upstream);
      const Vector<T> deviations = hn::Sub(piece.read(input), mean);
      piece.write(hn::Mul(hn::NegMulAdd(deviations, through_variance, hn::Sub(direct, through_mean)), rstd), result);
    });
  }
}

template <bool kHasUpstream, class T>
Sums<T> sum_tile_of(const Tile<T>& tile, T centre) {
  const Vector<T> centres = splat(centre);
  LaneSums<T> total = LaneSums<T>::none();
  for (int64_t row = 0; row < tile.rows; ++row) {
    const int64_t at = row * tile.stride;
    total.merge(sum_pieces<T>(at, at + tile.length, [&](auto piece, LaneSums<T>& sums) EAGERLY_INLINE_LAMBDA {
      const Vector<T> deviations = piece.present(hn::Sub(piece.read(tile.input), centres));
      sums.add(kHasUpstream ? piece.present(piece.read(tile.upstream)) : deviations, deviations);
    }));
  }
  return {sum_of_lanes(total.plain), sum_of_lanes(total.product)};
}

template <int kRows, bool kHasUpstream, class T>
HWY_INLINE void sum_columns_in_rows(const Tile<T>& tile, int64_t row, const T* centres, Sums<T*> sums) {
  const int64_t stride = tile.stride;
  const T* input = tile.input + row * stride;
  const T* upstream = kHasUpstream ? tile.upstream + row * stride : nullptr;
  each_piece<T>(tile.length, [&](auto piece) EAGERLY_INLINE_LAMBDA {
    const Vector<T> centre = piece.read(centres);
    LaneSums<T> part = LaneSums<T>::none();
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      const Vector<T> deviations = hn::Sub(piece.read(input + r * stride), centre);
      part.add(kHasUpstream ? piece.read(upstream + r * stride) : deviations, deviations);
    }
    piece.write(hn::Add(piece.read(sums.plain), part.plain), sums.plain);
    piece.write(hn::Add(piece.read(sums.product), part.product), sums.product);
  });
}

// Four rows repay loading the sums, and are few enough streams for the processor to prefetch.
template <bool kHasUpstream, class T>
void sum_columns_of(const Tile<T>& tile, const T* centres, Sums<T*> sums) {
  int64_t row = 0;
  for (; row + 4 <= tile.rows; row += 4) sum_columns_in_rows<4, kHasUpstream>(tile, row, centres, sums);
  for (; row < tile.rows; ++row) sum_columns_in_rows<1, kHasUpstream>(tile, row, centres, sums);
}

// `term(piece, values)` gives the lanes of one of the terms.
template <bool kHasUpstream, class T, class Term>
HWY_INLINE void combine_row(const Tile<T>& tile, int64_t row, Term term, auto centre, auto scale, auto shift,
                            auto gain) {
  const T* input = tile.input + row * tile.stride;
  const T* upstream = kHasUpstream ? tile.upstream + row * tile.stride : nullptr;
  T* result = tile.result + row * tile.stride;
  cover_with_pieces<T>(tile.length, [&](auto piece) EAGERLY_INLINE_LAMBDA {
    Vector<T> values =
        hn::MulAdd(hn::Sub(piece.read(input), term(piece, centre)), term(piece, scale), term(piece, shift));
    if constexpr (kHasUpstream) values = hn::MulAdd(piece.read(upstream), term(piece, gain), values);
    piece.write(values, result);
  });
}

template <bool kHasUpstream, class T>
void combine_rows_of(const Tile<T>& tile, const Terms<T>& terms, int64_t step) {
  const auto same = [](auto /*piece*/, Vector<T> values) EAGERLY_INLINE_LAMBDA { return values; };
  for (int64_t row = 0, at = 0; row < tile.rows; ++row, at += step) {
    combine_row<kHasUpstream>(tile, row, same, splat(terms.centre[at]), splat(terms.scale[at]), splat(terms.shift[at]),
                              kHasUpstream ? splat(terms.gain[at]) : zeros<T>());
  }
}

template <bool kHasUpstream, class T>
void combine_columns_of(const Tile<T>& tile, const Terms<T>& terms) {
  const auto own = [](auto piece, const T* values) EAGERLY_INLINE_LAMBDA { return piece.read(values); };
  for (int64_t row = 0; row < tile.rows; ++row) {
    combine_row<kHasUpstream>(tile, row, own, terms.centre, terms.scale, terms.shift, terms.gain);
  }
}

// Chooses a loop by whether its tile has an upstream gradient.
template <auto kWithout, auto kWith, class T, class... Arguments>
auto by_upstream(const Tile<T>& tile, Arguments... arguments) {
  return (tile.upstream == nullptr ? kWithout : kWith)(tile, arguments...);
}

template <class T>
constexpr NormalizationLoops<T> kLoops{
    normalise_rows<T>,
    differentiate_rows<T>,
    by_upstream<sum_tile_of<false, T>, sum_tile_of<true, T>, T, T>,
    by_upstream<sum_columns_of<false, T>, sum_columns_of<true, T>, T, const T*, Sums<T*>>,
    by_upstream<combine_rows_of<false, T>, combine_rows_of<true, T>, T, const Terms<T>&, int64_t>,
    by_upstream<combine_columns_of<false, T>, combine_columns_of<true, T>, T, const Terms<T>&>};

constexpr AllNormalizationLoops kAllLoops{kLoops<float>, kLoops<double>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllNormalizationLoops& normalization_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kAllLoops); }

}  // namespace eagerly::cpu
#endif
