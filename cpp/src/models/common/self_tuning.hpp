// Trials for a model that cross-validates its open options within one fit, in closed form.
#pragma once

#include "models/common/trials.hpp"

namespace ncfast {

/// Takes the `settled_options` of one such fit, and assesses them in a single trial. With one fold
/// that trial is the fit; several share the choices of a fit to all their rows.
template <class T>
Settlement<T> assess_own_choices(const RowModel<T>& model, Trials<T>& trials) {
  const Index rows = trials.sample().samples.size();
  if (trials.all().validation ||
      trials.training_rows() + trials.held_out().samples.size() == rows) {
    const Trial<T>& trial = trials.run(Record());
    return {trial, trial.models.front()->settled_options()};
  }
  const auto tuned = std::static_pointer_cast<RowModel<T>>(std::shared_ptr<Model>(model.clone()));
  if (IterativeOptions* options = tuned->iterative_options()) {
    options->callback = nullptr;
    options->max_iter = 1;  // The choices are made before any iteration.
  }
  Dataset sample = trials.sample();
  sample.settled = true;
  tuned->fit_dataset(sample);
  const Record choices = tuned->settled_options();
  return {trials.run(choices), choices};
}

}  // namespace ncfast
