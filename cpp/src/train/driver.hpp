// The one loop of every iterative fit: limits, tolerance, validation, history, callback, restarts.
#pragma once

#include <chrono>
#include <functional>
#include <ncfast/options.hpp>
#include <ncfast/report.hpp>
#include <utility>

namespace ncfast {

/// What a model proposes for the options that are left automatic.
struct Limits {
  Index max_iter = 100;
  double tol = 1e-4;
  Index n_iter_no_change = 1;
  Index n_init = 1;
};

struct Pass {
  double loss = 0;
  const char* stop_reason = nullptr;  ///< Ends the run, if not null.
  bool converged = true;              ///< Whether that is a good ending.
  /// For a model that has converged when it is at rest, whatever its loss does: whether this pass
  /// moved it by more than the tolerance.
  std::optional<bool> moved = {};
};

/// The steps that a model supplies. Only `pass` is required.
struct Loop {
  /// Makes one pass, given the number done so far in this run.
  std::function<Pass(Index)> pass;
  /// Set by `stop_early`: the loss on held-out data.
  std::function<double()> validation_loss;
  /// With early stopping: set the model aside, and go back to what was set aside.
  std::function<void()> keep, restore;
  /// Called when progress stops. True means that something was changed, so the run goes on.
  std::function<bool()> on_plateau;
  /// A number that stays the same from the end of one run to the start of the next if the rows do,
  /// such as the loss on some of them. A warm start then goes on with the convergence test. Not
  /// needed if the loss never rises, as a rise then shows that the rows have changed.
  std::function<double()> signature;
  /// The tolerance is relative to |loss|, but to no less than this: for losses that tend to zero.
  double loss_floor = 0;
};

class Driver {
 public:
  /// Starts the clock for `max_time`. `one_pass` is for `partial_fit`. Keeps a reference to
  /// options.
  Driver(const IterativeOptions& options, Limits automatic, bool one_pass = false);

  const Limits& limits() const { return limits_; }

  /// Whether `loop` takes up an unfinished run on the same rows, so that its solver's state holds.
  bool resumes(const Loop& loop, const Report& report) const;

  /// Runs `loop` until it stops, adding to `report`. Throws if the loss is not finite.
  void run(const Loop& loop, Report& report);

  /// Calls `attempt()` up to `n_init` times. It returns something with a member `report`, and the
  /// one with the lowest loss (on validation data, if there is any) is kept.
  template <class Attempt>
  auto best_of(Attempt attempt) {
    restart_ = 0;
    auto best = attempt();
    for (restart_ = 1; restart_ < limits_.n_init && !halted_; ++restart_) {
      auto next = attempt();
      if (merit(next.report) < merit(best.report)) best = std::move(next);
    }
    return best;
  }

 private:
  static double merit(const Report& report);
  const char* outside_stop(const Progress& progress);

  const IterativeOptions& options_;
  Limits limits_;
  bool one_pass_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Index restart_ = 0;
  bool halted_ = false;
};

}  // namespace ncfast
