// What the trial fits on held-out rows showed.
#pragma once

#include <ncfast/record.hpp>
#include <string>
#include <vector>

namespace ncfast {

/// The figures are those of the trial that won, which did not train on the rows that they are from.
struct Assessment {
  Index rows = 0;  ///< How many were held out.
  /// "log loss", "squared error" and the like: a weighted mean, in the units of the targets.
  std::string loss_name;
  double loss = 0;
  double constant_loss = 0;  ///< That of the best answer which ignores the inputs.
  /// For each raw column, its share of the rise in loss when the columns are shuffled one at a
  /// time. Empty for a table that is too wide for that.
  std::vector<double> importances;
  Record settled;                    ///< The options that the trials chose.
  std::vector<std::string> trials;   ///< What each one tried, in order,
  std::vector<double> trial_losses;  ///< and its loss.

  Record record() const;
  static Assessment read(const Record& record, Index n_features);
};

}  // namespace ncfast
