// Platt's scaling for any number of classes: from held-out scores to calibrated logits.
#pragma once

#include <ncfast/array.hpp>
#include <vector>

namespace ncfast {

/// A classifier's scores for rows that it was fitted without. Two classes share one column.
struct HeldOutScores {
  Array<double> scores;
  std::vector<int> codes;
  std::vector<double> weights;
  Index distinct = 0;  ///< About how many different rows there are.
};

/// A logit is `scale` times the score, plus the offset of its column.
struct Calibration {
  double scale = 1;
  std::vector<double> offsets;
  double loss = 0;  ///< The mean log loss of the held-out rows.
};

/// Minimises the log loss, with each class of `held_out` weighing as in `class_weights`. Offsets
/// are one factor times the logarithms of the classes' shares, so useless scores give those shares.
/// Without `shifts`, or with too few rows to overrule the scores' decisions, they are zero.
Calibration platt_scaling(const HeldOutScores& held_out, const std::vector<double>& class_weights,
                          bool shifts = true);

}  // namespace ncfast
