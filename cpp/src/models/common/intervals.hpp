// Conformal prediction intervals, whose width follows the size of the held-out errors.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/record.hpp>
#include <vector>

namespace ncfast {

/// For one target. The logarithm of an error's size is modelled as a sum of a few ramps on the
/// encoded inputs and the prediction. The quantiles of the errors in those units are then the ends
/// of the interval (Papadopoulos, Gammerman and Vovk's normalised conformal regression).
class Intervals {
 public:
  /// `x` has encoded columns. `predicted` and `errors` have a value for each of the samples. The
  /// more `targets` there are, the fewer inputs each one searches.
  Intervals(const Table& x, const Samples& samples, const std::vector<double>& predicted,
            const std::vector<double>& errors, Index targets);

  /// The ends in units of `spread`. They hold 0. Throws if there were too few errors to tell.
  std::pair<double, double> ends(double coverage) const;
  /// `x` is one encoded row, unscaled.
  double spread(const double* x, double predicted) const;

  Record record() const;
  static Intervals read(const Record& record, Index n_inputs);

 private:
  /// Rises from 0 at `low` to `height` at `high`.
  struct Ramp {
    Index input;  ///< -1 for the prediction.
    double low, high, height;

    double share(double value) const;
  };

  Intervals() = default;
  void select_ramps(const Table& x, Index inputs, const Samples& samples,
                    const std::vector<double>& predicted, const std::vector<double>& weights,
                    std::vector<double> log_sizes);

  std::vector<Ramp> ramps_;
  std::vector<double> scores_;  // Evenly spaced quantiles of the errors over their spreads.
};

}  // namespace ncfast
