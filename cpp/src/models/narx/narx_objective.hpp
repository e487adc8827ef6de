// The loss of a NARX model that runs on its own outputs for `horizon` steps.
#pragma once

#include "models/narx/narx_state.hpp"
#include "nn/objective.hpp"

namespace ncfast {

/// A sample is the step at which a run starts. Its loss is the mean over the horizon; steps beyond
/// the end of its stretch count as zero. The errors of differences are summed back to levels.
template <class T>
class NarxObjective final : public Objective<T> {
 public:
  /// Keeps references to `state` and `tape`, but does not read the state's own parameter values.
  /// `stretches` are the ascending ranges of steps to predict, and `starts` are some of those.
  NarxObjective(const NarxState<T>& state, const Array<T>& tape, std::vector<Range> stretches,
                Samples starts, const NarxOptions& options);

  /// From now on, the linear path's weights on the series' own past have no derivative.
  void hold_feedback() { held_ = fed_back(state_.structure.reach()); }

  double accumulate(const T* parameters, Selection batch, T* gradient,
                    std::uint64_t noise) const override;
  double descend(T* parameters, Selection batch, const Step<T>& step) const override;
  Index jacobian_rows() const override { return horizon_ * state_.structure.n_series; }
  void jacobian(const T* parameters, Selection batch, View<double> rows) const override;

 private:
  /// A block of runs. Row `h * count + i` of each matrix belongs to step `h` of run `i`.
  struct Runs {
    Index count;
    Trace<T> trace;
    View<T> targets;
    T* weights;

    Range step(Index h) const { return {h * count, count}; }
  };

  Runs unroll(const T* parameters, Selection starts, Purpose purpose, std::uint64_t noise,
              Workspace& scratch) const;
  /// Calls `add(later, earlier)` on the steps of the runs, as often and in the order that undoes
  /// the differencing; or, `backward`, in the reverse order.
  template <class Add>
  void integrate(bool backward, Add add) const {
    for (Index d = 0; d < state_.structure.differences; ++d)
      for (Index h = 1; h < horizon_; ++h)
        backward ? add(horizon_ - h, horizon_ - h - 1) : add(h, h - 1);
  }
  /// How many of the leading inputs hold the run's own outputs at its step `h`.
  Index fed_back(Index h) const;

  const NarxState<T>& state_;
  const Array<T>& tape_;
  std::vector<Range> stretches_;
  Index horizon_;
  Index held_ = 0;  ///< Leading rows of the linear path.
  OutputLoss<T> loss_;
  TrainingNoise noise_;
};

extern template class NarxObjective<float>;
extern template class NarxObjective<double>;

}  // namespace ncfast
