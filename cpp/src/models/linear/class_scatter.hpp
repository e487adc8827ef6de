// The statistics behind Fisher's discriminant: class means, and the scatter about them.
#pragma once

#include <ncfast/dataset.hpp>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "data/moments.hpp"

namespace ncfast {

/// Gives the padded features of some table rows, in scratch memory.
using FeatureMap = FunctionRef<View<double>(Selection, Workspace&)>;

/// The features of each class's first row, (classes, width); zeros for a class with none. Sums
/// about them lose no digits, however far apart the classes lie.
PaddedMatrix<double> class_origins(const Dataset& data, FeatureMap features, Index width);

/// One pass over the data. The sums add across parts of it that use the same `origins`.
Buffer<double> class_sums(const Dataset& data, FeatureMap features, View<const double> origins);

struct ClassScatter {
  std::vector<double> weights;  ///< Of each class.
  Array<double> means;          ///< (classes, width)
  PaddedMatrix<double> within;  ///< The weighted sum of (x - mean)'(x - mean); upper triangle.
  double rows = 0;
  /// In place of `within` for far fewer rows than features: a matrix F with F'F = within.
  PaddedMatrix<double> factor = {};

  bool factored() const { return factor.rows() > 0; }

  static ClassScatter from_sums(const Buffer<double>& sums, View<const double> origins);
  static ClassScatter of(const Dataset& data, FeatureMap features, Index width);
  /// Of the unscaled inputs, which may be remote. A missing value makes it not `finite`.
  static ClassScatter of_inputs(const Dataset& data);

  /// Becomes the statistics of both sets of rows.
  void merge(const ClassScatter& other);

  /// Whether rows this few and this wide are kept as a `factor`.
  static bool is_wide(Index rows, Index width) { return width > 1000 && width > 2 * rows; }

  /// The diagonal of `within`.
  std::vector<double> squares() const;
  bool finite() const;
  double total_weight() const;
  /// The amount of data, as in `Samples::count`, less one for each class's mean.
  double degrees_of_freedom() const;
  /// The pooled covariance within classes, by maximum likelihood; upper triangle.
  PaddedMatrix<double> covariance() const;
  /// Of each feature over all classes.
  Moments moments() const;

  Record record() const;
  static ClassScatter read(const Record& record, Index classes, Index width);
};

}  // namespace ncfast
