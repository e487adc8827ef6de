#include "models/rbf/calibration.hpp"

#include <algorithm>

#include "data/classes.hpp"
#include "kernels/units.hpp"
#include "linalg/eigen.hpp"
#include "models/rbf/search.hpp"
#include "models/rbf/state.hpp"

namespace ncfast::rbf {

double calibrate(const HeldOut& held_out) {
  const Array<double>& observed = held_out.points.observed;
  const Index rows = observed.rows(), outputs = observed.cols();
  // As in Platt's scaling, a little doubt about the labels keeps the factor finite.
  const double doubt = 1 / double(rows + 2);
  PaddedMatrix<double> targets(rows, outputs), logits(rows, outputs);
  std::vector<double> weights(rows), losses(rows);
  for (Index i = 0; i < rows; ++i) {
    weights[i] = held_out.points.observations[i].weight;
    for (Index k = 0; k < outputs; ++k)
      targets(i, k) =
          observed(i, k) > 0 ? 1 - doubt : doubt / double(std::max<Index>(1, outputs - 1));
  }
  const Criterion criterion{output_activation(true, outputs), Loss::log_loss};
  const auto loss = [&](double factor) {
    // A prediction far beyond the targets comes from a leverage near 1, and says no more than they.
    for (Index i = 0; i < rows; ++i)
      for (Index k = 0; k < outputs; ++k)
        logits(i, k) = factor * std::clamp(observed(i, k) - held_out.errors(i, k), -3.0, 3.0);
    kernels<UnitKernels<double>>().loss_and_deltas(criterion, logits.view(), targets.view(),
                                                   weights.data(), losses.data());
    return map(losses).sum();
  };
  return minimise_on_log_scale(loss, 2, 1.5, 0.01, 100);
}

double mistakes(const HeldOut& held_out) {
  const Array<double>& observed = held_out.points.observed;
  const Array<double> predicted = observed.eigen() - held_out.errors.eigen();
  double weight = 0;
  for (Index i = 0; i < observed.rows(); ++i)
    if (best_class(&predicted(i, 0), observed.cols()) !=
        best_class(&observed(i, 0), observed.cols()))
      weight += held_out.points.observations[i].weight;
  return weight;
}

}  // namespace ncfast::rbf
