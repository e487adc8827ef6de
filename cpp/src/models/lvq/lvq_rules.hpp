// The two ways in which LVQ prototypes learn.
#pragma once

#include <functional>

#include "models/lvq/lvq_state.hpp"
#include "models/lvq/plan.hpp"

namespace ncfast {

template <class T>
struct LvqTask {
  const LvqOptions& options;
  Start start;
  /// No row is wholly missing, and every row's class has a prototype.
  const FitRows& rows;
  LvqPlan plan;
  /// Places the prototypes, once for each restart. Left empty, training goes on from where they
  /// are.
  std::function<void(Parameters<T>&)> initialise;
};

/// Kohonen's rules: a row at a time.
template <class T>
void train_online(const LvqTask<T>& task, LvqState<T>& state, Report& report);

/// GLVQ and GMLVQ, by any gradient solver.
template <class T>
void train_by_gradient(const LvqTask<T>& task, LvqState<T>& state, Report& report);

}  // namespace ncfast
