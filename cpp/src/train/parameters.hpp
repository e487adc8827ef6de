// A differentiable model's parameters, with all that its training needs to resume.
#pragma once

#include <ncfast/gradient_options.hpp>
#include <ncfast/record.hpp>
#include <ncfast/report.hpp>

#include "base/random.hpp"
#include "train/layout.hpp"

namespace ncfast {

/// What a full-batch solver needs to go on as if it had never stopped.
struct Checkpoint {
  double scalar = 0;                              ///< The optimiser's step, damping or the like.
  std::vector<std::vector<double>> vectors = {};  ///< Its directions or history, packed.
  std::vector<double> rounding = {};              ///< What the weights lost in becoming floats.
  double alpha_change = 1;  ///< The factor of the last estimate by the evidence.
};

/// The part of a solver's state that is the same for either scalar type.
struct SolverState {
  /// Only while the report has its `patience`, as it may be 40 times the size of the parameters.
  std::shared_ptr<const Checkpoint> checkpoint;
  SolverChoices choices;
  Random random;
  std::uint64_t split_seed =
      0;  ///< Fixed at the first fit, so a warm start holds out the same rows.
  Index steps = 0;
  double samples_seen = 0;
  double rate_factor = 1;     ///< Lowered by divergence and by the adaptive schedule.
  double untrained_loss = 0;  ///< What divergence is measured against.
  Curve validation_scores;    ///< Beside the validation losses, if the task can score.
};

template <class T>
struct Parameters : SolverState {
  Layout<T> layout;
  /// The parameters, then the one or two moment vectors of a minibatch solver.
  Buffer<T> values;

  Parameters() = default;
  /// Zeros. Throws if there is not the memory to train them.
  Parameters(Layout<T> shapes, std::optional<std::int64_t> random_state);

  T* data() { return values.data(); }
  const T* data() const { return values.data(); }
  View<T> operator[](const Segment& segment) { return segment.in(data()); }
  View<const T> operator[](const Segment& segment) const { return segment.in(data()); }

  /// Takes the values and the solver's state from parameters of the same shapes in another type.
  /// A value that rounds to the other's keeps its own digits, so frozen weights stay as they are.
  template <class S>
  void adopt(const Parameters<S>& other) {
    SolverState::operator=(other);
    const Index vectors = length(other.values) / other.layout.size();
    values.resize(vectors * layout.size());
    for (Index v = 0; v < vectors; ++v)
      for (Index s = 0; s < length(layout.segments()); ++s) {
        const auto from = other.layout.segments()[s].in(other.data() + v * other.layout.size());
        const View<T> to = layout.segments()[s].in(data() + v * layout.size());
        for (Index i = 0; i < to.rows; ++i)
          for (Index j = 0; j < to.cols; ++j)
            to(i, j) = S(to(i, j)) == from(i, j) ? to(i, j) : T(from(i, j));
      }
  }

  /// Keeps so many moment vectors. New ones are zeros.
  void keep_moments(Index count);
  /// Forgets the solver's state, as is right after the parameters are set from outside.
  void reset_moments();

  /// Each matrix under its own name, and the rest in the child "training".
  void write(Record& record) const;
  static Parameters read(const Record& record, Layout<T> shapes);
};

extern template struct Parameters<float>;
extern template struct Parameters<double>;

}  // namespace ncfast
