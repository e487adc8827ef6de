// Every automatic choice of a recurrent or time-delay fit, as a pure function of the options and a
// summary of the data.
#pragma once

#include <ncfast/sequence_model.hpp>

#include "train/trainer.hpp"

namespace ncfast {

/// Of the spans that training sees.
struct SpanSummary {
  Index count;
  Index steps_per_batch;  ///< Of the weights; more than one under truncation.
  double work_per_span;
};

/// Throws if the options ask for a solver that cannot train this network.
SolverDefaults plan_sequence_fit(const SequenceOptions& options, const SequencePlan& network,
                                 Start start, const SpanSummary& spans);

}  // namespace ncfast
