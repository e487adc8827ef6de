// The inner loops of search/subspace.hpp.
#pragma once

#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// Bounds are scanned in groups of this many.
constexpr Index shortlist_group = 32;

/// The search for one row's nearest prototype, among those that their bounds do not rule out.
template <class T>
struct Shortlist {
  const T* row;              ///< Padded, with no missing value.
  T squared_length;          ///< The row's.
  View<const T> prototypes;  ///< Padded.
  /// No squared distance is below `offset + bounds[k]`. In whole groups, filled with infinity.
  T* bounds;
  T offset;
  T* room;  ///< For a value for each group, and one group more.
};

template <class T>
struct Shortlisted {
  int winner;      ///< -1 if rounding may have changed it.
  T clearance;     ///< No other prototype is nearer than this.
  Index measured;  ///< How many distances it took.
};

template <class T>
struct ShortlistKernels {
  /// Of a padded row with zeros in its padding.
  T (*squared_length)(const T* row, Index features);
  /// Spoils the bounds.
  Shortlisted<T> (*search)(const Shortlist<T>& job);

  template <Isa>
  static ShortlistKernels build();
};

}  // namespace ncfast
