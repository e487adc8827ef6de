// The nearest prototype as a matrix product with the arg-min fused into it. A screen names a winner
// only where its lead exceeds the worst rounding error, and leaves the other rows open.
#pragma once

#include <cstdint>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// A screen takes prototypes in whole groups of this size.
constexpr Index screen_group = 8;
/// The most rows that it takes at once.
constexpr Index screen_width = 3 * line_size<float>;

/// For each listed row x, finds the prototype w with the least score, bias - x . w.
template <class T>
struct Screen {
  View<const T> prototypes;  ///< Padded, in whole groups.
  const T* bias;             ///< Infinity for the prototypes that only fill a group.
  /// w^2 / 2, which a missing value takes off the bias. Laid out like `prototypes`; null if there
  /// is no need.
  const T* half_squares;
  T longest;       ///< The greatest length of a prototype.
  bool euclidean;  ///< Whether the bias is |w|^2 / 2.

  View<const T> rows;  ///< Padded.
  const int* listed;
  Index count;
  const int* barred;  ///< For each row, a prototype that must not win. May be null.
  T* panel;           ///< Room for 2 * padded<T>(features) * screen_width values.

  int* winner;   ///< For each row; -1 where it is left open.
  T* clearance;  ///< For each row, a lower bound on the distance to all others. May be null.
};

/// The 16-bit integer that stands for 1.
constexpr int coarse_unit = 32000;

/// The same prototypes divided by the longest, as pairs of 16-bit integers. One instruction
/// multiplies twice as many of those as of floats, and four times as many as of doubles.
struct CoarsePrototypes {
  View<const std::int32_t> pairs;    ///< coarse_unit * w, with the even feature in the low half.
  const std::int32_t* square_pairs;  ///< coarse_unit * w^2, laid out alike.
  const float* bias;                 ///< Padded.
  float residual;                    ///< The greatest length of what rounding took from `pairs`.
  /// Room for padded<float>(features) * screen_width + padded<float>(pairs.rows) values.
  std::int32_t* room;
};

template <class T>
struct ScreenKernels {
  void (*screen)(const Screen<T>& job);
  /// Bars no prototype, and gives up early if too many rows stay open. Null where the processor has
  /// no such multiplication.
  void (*screen_coarsely)(const Screen<T>& job, const CoarsePrototypes& coarse);

  template <Isa>
  static ScreenKernels build();
};

}  // namespace ncfast
