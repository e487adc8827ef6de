// Every automatic choice of a recurrent or time-delay fit, as a pure function of the options and a
// summary of the data.
#pragma once

#include <ncfast/sequence_model.hpp>

#include "train/trainer.hpp"

namespace ncfast {

/// Of the sequences that a fit is given.
struct SequenceSummary {
  TargetsPer targets;
  bool classifies;
  Index n_features, n_outputs;
  Index count;
  double steps;  ///< Of all of them.

  double mean_length() const { return steps / double(count); }
};

/// Whether a fit begins with `Solver::ridge`. Throws if that is named beside an option that it
/// cannot honour.
bool starts_with_ridge(const SequenceOptions& options, const NamedLayers& named, Start start,
                       bool validated, const SequenceSummary& data);

/// Whether back-propagation might beat a ridge fit that leaves this share of the targets' variance
/// unexplained, when each row is left out in turn.
bool worth_a_trial(const SequenceSummary& data, double unexplained);

/// A trial holds out this share of the sequences. Back-propagation, the slower and less steady
/// method, wins it only with this share of the other's loss.
constexpr double trial_share = 0.2, winning_loss = 0.9;

SequenceStructure plan_structure(const NamedLayers& named, Auto<Pooling> pooling,
                                 const SequenceSummary& data, bool ridge);

/// Whether the options name nothing that differs from a fitted `structure`.
bool agrees(const NamedLayers& named, Auto<Pooling> pooling, const SequenceStructure& structure);

/// How the fixed weights of an echo-state layer are drawn.
struct Reservoir {
  double spectral_radius;
  double input_gain;  ///< The spread of the biases, and of the input terms of scaled inputs.
  double least_leak;  ///< A unit moves this share of the way to its new value in a step, or more.
};

Reservoir plan_reservoir(const SequenceSummary& data);

/// Of the spans that training sees.
struct SpanSummary {
  Index count;
  Index steps_per_batch;  ///< Of the weights; more than one under truncation.
  double work_per_span;
};

/// Throws if the options ask for a solver that cannot train this network.
SolverDefaults plan_sequence_fit(const SequenceOptions& options, const SequenceStructure& structure,
                                 std::optional<Index> truncation, Start start,
                                 const SpanSummary& spans);

}  // namespace ncfast
