// A mixture of experts' networks and parameters.
#pragma once

#include <ncfast/experts.hpp>

#include "nn/network.hpp"
#include "train/parameters.hpp"

namespace ncfast {

constexpr Index most_experts = 1024;

struct ExpertsShape {
  Index n_experts = 0;
  std::vector<Index> expert_sizes, gate_sizes;  ///< From the inputs to the outputs.
  Activation activation = Activation::tanh;
  bool classifies = false;

  Index n_outputs() const { return expert_sizes.back(); }
};

template <class T>
struct ExpertsState {
  ExpertsShape shape;
  std::vector<Network<T>> networks;  ///< The experts, and then the gate.
  Segment log_noise;                 ///< A regressor's (experts, targets), in scaled units.
  Parameters<T> parameters;
  Scaling targets;
  bool by_em = false;
  double damping = 0;  ///< EM's, kept so that a warm start goes on as one fit would.

  /// Makes `networks` from `shape`, and returns the layout of their parameters.
  Layout<T> build();
  Index gate() const { return shape.n_experts; }
  bool linear(Index n) const { return networks[n].depth() == 1; }
  /// Where network `n`'s outputs lie among those of all networks.
  Range outputs(Index n) const {
    return {n * shape.n_outputs(), n < gate() ? shape.n_outputs() : gate()};
  }
  double work_per_row() const;

  /// Runs the rows through every network, up to probabilities and scaled means.
  Trace<T>* respond(const Table& x, Selection rows, const Scaling& input, Workspace& scratch) const;

  void write(Record& record) const;
  static ExpertsState read(const Record& record, Index n_features, Index n_outputs,
                           bool classifies);
};

/// Fits a new state, or a copy of `previous`.
template <class T>
ExpertsState<T> fit_experts(const ExpertsOptions& options, double noise_prior, Dataset data,
                            const ExpertsState<T>* previous, Report& report);

extern template struct ExpertsState<float>;
extern template struct ExpertsState<double>;

}  // namespace ncfast
