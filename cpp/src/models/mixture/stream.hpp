// Learning a mixture from a stream of batches.
#pragma once

#include "models/mixture/fitting.hpp"

namespace ncfast {

template <class T>
struct MixtureState : FittedMixture<T> {
  /// The first rows of a stream in the user's units, and their weights. EM cannot recover from a
  /// start on a handful of rows, so the mixture is fitted afresh as they grow. Empty after that.
  std::vector<double> held_cells, held_weights;
  /// How many were held when the model was saved; a file does not keep the rows themselves.
  Index rows_left_out = 0;
  /// Those that were NaN in all of these rows, so that the mixture knows nothing of them.
  std::vector<Index> unseen_columns;

  void write(Record& record) const;
  static MixtureState read(const Record& record, const Scaling& scaling);
};

/// Takes in one batch, after `previous` if that is not null. Returns the new state, in whose report
/// only `loss` is set.
template <class T>
MixtureState<T> learn_batch(const GaussianMixtureOptions& options, const Dataset& batch,
                            const MixtureState<T>* previous);

extern template struct MixtureState<float>;
extern template struct MixtureState<double>;

}  // namespace ncfast
