// The missing cells of a block of rows, and their distribution under a dense Gaussian.
#pragma once

#include <ncfast/workspace.hpp>

namespace ncfast {

constexpr double log_two_pi = 1.8378770664093453;

/// The distribution of a row's missing cells, given the others.
struct Completion {
  Index count = 0;
  const int* columns = nullptr;
  const double* mean = nullptr;
  View<const double> covariance;
  double log_peak = 0;  ///< The log of its density at its mean.
};

/// Lives in the scratch memory that it is given.
template <class T>
class MissingValues {
 public:
  /// Takes the same scratch with or without missing values, so a workspace that served one row
  /// serves all.
  MissingValues(View<const T> block, bool has_missing, bool dense, Workspace& scratch);

  /// The rows that have missing values; those with the same missing values are neighbours.
  const int* begin() const { return rows_; }
  const int* end() const { return rows_ + size_; }
  bool any() const { return size_ > 0; }
  /// The missing columns of a row, if there are `any()`.
  Index count(Index row) const { return columns_(row, 0); }
  const int* columns(Index row) const { return &columns_(row, 1); }

  /// For one of those rows, under a Gaussian with this `precision` matrix, whose address must
  /// identify it. Valid until the next call, which is cheaper if it has the same missing values.
  const Completion& complete(Index row, const double* mean, const double* precision);

 private:
  View<const T> block_;
  int* rows_;
  Index size_ = 0;
  View<int> columns_;
  double *offset_, *pull_, *mean_, *covariance_;
  const double* precision_ = nullptr;
  Completion last_;
};

extern template class MissingValues<float>;
extern template class MissingValues<double>;

}  // namespace ncfast
