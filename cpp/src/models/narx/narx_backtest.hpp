// Trials of a NARX model against the linear one, on the training data.
#pragma once

#include "models/narx/narx_state.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {

/// Hidden units grow when the loss's gradient by their weights exceeds alpha. Noise as large as the
/// errors of the model `least_squares` gives about this much.
template <class T>
double noise_gradient(const NarxState<T>& state, const Array<double>& least_squares,
                      const Objective<T>& training);

/// The `alpha` for a fit to these `stretches` of `tape`, with the options of `trial`.
template <class T>
double choose_alpha(const NarxState<T>& state, const Array<T>& tape, std::vector<Range> stretches,
                    NarxOptions trial, const NarxPlan& plan);

/// Whether forecasts of the trained `state`, disturbed by noise like the errors of the model
/// `least_squares`, go far more wrong than that model's own.
template <class T>
bool runs_away(const NarxState<T>& state, const Array<T>& tape, const std::vector<Range>& stretches,
               const Array<double>& least_squares, const StabilityTest& test);

}  // namespace ncfast
