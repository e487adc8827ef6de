// The Gauss-Newton curvature of each network's own loss, with the responsibilities held fixed.
#pragma once

#include "models/experts/block.hpp"

namespace ncfast {

/// Lays the curvatures out as flat sums that add over blocks of rows.
///
/// A linear network's curvature is made of Gram matrices of (x, 1) under different weights: one for
/// a Gaussian expert, and one for each pair of outputs of a softmax. A network with hidden layers
/// has the Gram matrix of its Jacobian.
template <class T>
class Curvatures {
 public:
  /// Keeps a reference to `state`. Throws if the sums would not fit in memory.
  explicit Curvatures(const ExpertsState<T>& state);

  Index size() const { return size_; }
  double work_per_row() const { return work_; }
  /// Where network `n` lies among the packed parameters.
  Range span(Index n) const;

  /// Spoils the outputs and deltas of the block's traces.
  void add(const ExpertsBlock<T>& block, double* sums, Workspace& scratch) const;
  /// The upper triangle of network `n`'s curvature, over its packed parameters.
  PaddedMatrix<double> matrix(Index n, const T* parameters, const double* sums) const;

 private:
  bool gaussian(Index n) const { return n < state_.gate() && !state_.shape.classifies; }
  Index outputs(Index n) const { return state_.outputs(n).count; }
  void add_jacobian(Index n, const ExpertsBlock<T>& block, const T* weights, double* sums,
                    Workspace& scratch) const;

  const ExpertsState<T>& state_;
  /// For a linear network the number of its first Gram matrix; else the place of its sums.
  std::vector<Index> first_;
  Index inputs_, grams_ = 0, size_ = 0;
  double work_ = 0;
};

extern template class Curvatures<float>;
extern template class Curvatures<double>;

}  // namespace ncfast
