// Sequences with their targets, and the spans into which training and prediction cut them.
#pragma once

#include <ncfast/sequence_model.hpp>

#include "base/function_ref.hpp"
#include "nn/window.hpp"

namespace ncfast {

struct SequenceData {
  const Sequences& x;
  Table y;          ///< Targets, or a classifier's codes; left out for prediction.
  Samples samples;  ///< The sequences that take part.
  /// The share of each step's targets that is not missing. Empty if none is missing.
  std::vector<float> present = {};

  /// The steps of those sequences, each with its sequence's weight.
  Samples step_samples() const;
  /// The rows of `y` that take part and lack no target.
  Samples target_samples(TargetsPer targets) const;
  /// The counted steps of a span, less the share of their targets that is missing.
  double count_targets(const Span& span) const;
};

/// Finds the targets that are missing. Throws unless `y` has a row for each sequence or step, as
/// `targets` says.
SequenceData with_targets(const Sequences& x, const Table& y, const Table& sample_weight,
                          TargetsPer targets, const char* name);

/// Runs `body`, which reads `table`: the steps of `data`, or targets for them. If it refuses a cell
/// that is not finite, the error gives the sequence and the step instead of the row.
void naming_steps(const SequenceData& data, const Table& table, const char* name, Missing missing,
                  FunctionRef<void()> body);

/// One span for each sample.
std::vector<Span> whole_spans(const Sequences& x, const Samples& samples);

/// A time-delay network's answer for a step depends on a few steps only. So where each step has a
/// target, long spans can be cut into pieces that overlap by that many, and nothing changes.
std::vector<Span> cut_long_spans(std::vector<Span> spans, const SequenceStructure& structure);

}  // namespace ncfast
