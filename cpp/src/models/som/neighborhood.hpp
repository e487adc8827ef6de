// The neighbourhood function h(winner, unit) of a map, in the forms that its two rules need.
#pragma once

#include "base/buffer.hpp"
#include "models/som/lattice.hpp"

namespace ncfast {

/// On a grid, nothing here takes memory of units x units. Keeps a reference to the lattice.
template <class T>
class NeighborhoodFunction {
 public:
  NeighborhoodFunction(const Lattice& lattice, Neighborhood shape);

  /// Writes height * h(winner, unit) for each unit to `out`, which is padded.
  void around(Index winner, double sigma, double height, T* out) const;
  /// Row `unit` of the result is the sum over winners of h(winner, unit) * values.row(winner).
  PaddedMatrix<double> smooth(const PaddedMatrix<double>& values, double sigma) const;

 private:
  const Lattice& lattice_;
  bool bubble_;
  Buffer<T> x_, y_;
  Array<float> path_lengths_;
};

extern template class NeighborhoodFunction<float>;
extern template class NeighborhoodFunction<double>;

}  // namespace ncfast
