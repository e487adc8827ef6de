// What every family's fit is made of: its rows, restarts, the best weights, and retries.
#pragma once

#include <memory>
#include <ncfast/row_model.hpp>
#include <optional>
#include <utility>

#include "base/function_ref.hpp"
#include "train/driver.hpp"
#include "train/parameters.hpp"

namespace ncfast {

/// How a fit uses its rows.
struct RowUse {
  bool shuffled = false;      ///< Whether passes visit them in random order.
  Auto<bool> early_stopping;  ///< Empty: only on the user's own validation set.
  double validation_fraction = 0;
  bool balance_classes = false;
};

struct FitRows {
  Dataset training;
  Dataset validation;  ///< Has no samples unless the fit stops early.

  bool validates() const { return validation.samples.size() > 0; }
};

/// Balances the classes, with weights in `T`, and holds out rows; `partial_fit` holds out none.
/// The same `seed` holds out the same rows.
template <class T>
FitRows divide_rows(Dataset data, const RowUse& use, Start start, std::uint64_t seed);

/// A `Loop::signature` from a few of the rows, for a model that has no cheap loss to offer.
double signature_of(const Dataset& data);

/// Calls `train(state, report)`. A fit that `restarts` does so on a copy of both for each of the
/// driver's `n_init` runs, and keeps the one with the lowest loss; `train` then draws the start,
/// and may fork the generator of the original `state`.
template <class State, class Train>
void fit_best(Driver& driver, bool restarts, State& state, Report& report, Train train) {
  if (!restarts) return train(state, report);
  struct Run {
    State state;
    Report report;
  };
  Run best = driver.best_of([&] {
    Run run{state, report};
    train(run.state, run.report);
    return run;
  });
  state = std::move(best.state);
  report = std::move(best.report);
}

/// The same for `Parameters`: each run gets its own generator, and its start from `initialise`.
/// If that is empty, training goes on once from where it is.
template <class T, class Train>
void fit_best(Driver& driver, const std::function<void(Parameters<T>&)>& initialise,
              Parameters<T>& parameters, Report& report, Train train) {
  fit_best(driver, bool(initialise), parameters, report, [&](Parameters<T>& run, Report& history) {
    if (initialise) {
      run.random = parameters.random.fork();
      initialise(run);
    }
    train(run, history);
  });
}

/// Makes `loop` stop when `validation_loss` stops falling, and end with the `weights` that had the
/// lowest. Keeps a reference to them.
template <class Weights>
void stop_early(Loop& loop, Weights& weights, std::function<double()> validation_loss) {
  const auto best = std::make_shared<Weights>();
  loop.validation_loss = std::move(validation_loss);
  loop.keep = [&weights, best] { *best = weights; };
  loop.restore = [&weights, best] { weights = *best; };
}

/// Calls `train`, which changes `parameters` and `report`, and returns a loss or, if it diverged,
/// nothing. After a divergence it starts again at a tenth of the rate. Throws if no rate will do.
template <class T>
void retry_at_lower_rates(Parameters<T>& parameters, Report& report,
                          FunctionRef<std::optional<double>()> train);

}  // namespace ncfast
