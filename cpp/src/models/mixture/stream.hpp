// Learning a mixture from a stream of batches.
#pragma once

#include "models/mixture/fitting.hpp"
#include "models/mixture/sketch.hpp"

namespace ncfast {

template <class T>
struct MixtureState : FittedMixture<T> {
  /// Of a stream. EM cannot recover from a start on a handful of rows, nor move a component to a
  /// cluster that comes late, so now and then the mixture is fitted afresh to this.
  Sketch sketch;
  /// The mean loss of recent rows in the user's units, and by how much the latest have exceeded it.
  double usual_loss = 0, surprise = 0;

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
