// Pruning for many prototypes with hundreds of features.
#pragma once

#include <ncfast/workspace.hpp>

#include "base/buffer.hpp"
#include "kernels/product.hpp"
#include "kernels/screen.hpp"
#include "kernels/shortlist.hpp"

namespace ncfast {

/// A few orthonormal axes along which the prototypes vary most. A point's *sketch* is its
/// coordinates on them, and the length of what is left. Two points are never nearer than their
/// sketches, so a short product bounds all the Euclidean distances, and few need to be measured.
template <class T>
class Subspace {
 public:
  Subspace() = default;
  /// Stays empty where the bounds would not pay. `prototypes` is padded with zeros.
  Subspace(View<const T> prototypes, Isa isa);

  bool empty() const { return axes_.cols() == 0; }

  /// Like `ScreenKernels::screen`, for the same prototypes, with none barred and no missing value.
  /// Gives up early if the bounds rule out too few.
  void screen(const Screen<T>& job, Workspace& scratch) const;

 private:
  void find_axes(View<const T> prototypes, Index count);
  void sketch(View<const T> points, View<T> sketches, T* squared_lengths) const;

  ProductKernels<T> products_{};
  ShortlistKernels<T> shortlists_{};
  T slack_ = 0;                ///< The share of a squared length that rounding may have changed.
  PaddedMatrix<T> axes_;       ///< (features, axes)
  PaddedMatrix<T> sketches_;   ///< (axes + 1, prototypes), times -2.
  Buffer<T> squared_lengths_;  ///< Of the prototypes, less the slack; in whole groups.
};

extern template class Subspace<float>;
extern template class Subspace<double>;

}  // namespace ncfast
