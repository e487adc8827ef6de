#include "train/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "kernels/units.hpp"
#include "train/log_search.hpp"

namespace ncfast {

double logit_factor(View<const double> observed, View<const double> errors,
                    const std::vector<double>& weights) {
  const Index rows = observed.rows, outputs = observed.cols;
  // As in Platt's scaling, a little doubt about the labels keeps the factor finite.
  const double doubt = 1 / double(rows + 2);
  PaddedMatrix<double> targets(rows, outputs), logits(rows, outputs);
  std::vector<double> losses(rows);
  for (Index i = 0; i < rows; ++i)
    for (Index k = 0; k < outputs; ++k)
      targets(i, k) =
          observed(i, k) > 0 ? 1 - doubt : doubt / double(std::max<Index>(1, outputs - 1));
  const Criterion criterion{outputs == 1 ? Activation::logistic : Activation::softmax,
                            Loss::log_loss};
  const auto loss = [&](double factor) {
    // A prediction far beyond the targets comes from a leverage near 1, and says no more than they.
    for (Index i = 0; i < rows; ++i)
      for (Index k = 0; k < outputs; ++k)
        logits(i, k) = factor * std::clamp(observed(i, k) - errors(i, k), -3.0, 3.0);
    kernels<UnitKernels<double>>().loss_and_deltas(criterion, logits.view(), targets.view(),
                                                   weights.data(), losses.data());
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  };
  return minimise_on_log_scale(loss, 2, 1.5, 0.01, 100);
}

}  // namespace ncfast
