// Sequences of any lengths, as the recurrent and time-delay networks take them.
#pragma once

#include <ncfast/table.hpp>
#include <vector>

namespace ncfast {

/// The steps of all sequences, one sequence after another, as the rows of one dense table.
class Sequences {
 public:
  /// None: stands for an argument that was left out.
  Sequences() = default;
  /// `steps` is (total steps, features), and is not copied. Throws unless `lengths` are positive
  /// and add up to its rows.
  Sequences(Table steps, const std::vector<Index>& lengths);
  /// Sequences that all have `length` steps.
  Sequences(const Table& steps, Index length);

  /// The same sequences, which start in `states` instead of at rest: one row for all of them, or a
  /// row for each, as `Stream::state` gives it. The states are not copied.
  Sequences starting_from(Table states) const;

  const Table& initial_states() const { return initial_states_; }
  const Table& steps() const { return steps_; }
  Index size() const { return static_cast<Index>(starts_.size()) - 1; }
  /// The rows of `steps()` that belong to one sequence.
  Range rows(Index sequence) const {
    return {starts_[sequence], starts_[sequence + 1] - starts_[sequence]};
  }

 private:
  Table steps_, initial_states_;
  std::vector<Index> starts_{0};
};

/// Held-out sequences for early stopping, in the same form as the training data.
struct SequenceValidation {
  Sequences x;
  Table y;
  Table sample_weight = {};
};

}  // namespace ncfast
