// The first step of every fit to a table: from raw rows to encoded ones, and their scaling.
#pragma once

#include <ncfast/row_model.hpp>

#include "data/running_moments.hpp"

namespace ncfast {

/// What the shared fit found out about the inputs of a `Dataset`.
struct Inputs {
  std::shared_ptr<const Encoder> encoder;
  /// Of this call's encoded rows, with wild cells drawn in and missing ones left out.
  Moments moments;
  /// Over all the calls of a stream.
  RunningMoments seen;
  Scaling scaling;
  /// Set if the scaling of a fit that goes on has moved.
  std::optional<Rescaling> moved;
  bool premeasured = false;  ///< Whether the model's own `measure_inputs` gave the moments.
};

/// The state of a model whose fit goes on.
struct EarlierInputs {
  std::shared_ptr<const Encoder> encoder;
  const RunningMoments* seen;  ///< May be null.
  const Scaling& scaling;
};

/// `data` with encoded inputs, its validation set's too, and with `inputs` set. Data that has
/// `inputs` already, as that of a member or a trial does, keeps its encoder and is measured anew.
Dataset prepare_inputs(Dataset data, const CommonOptions& options, const InputPolicy& policy,
                       Start start, const EarlierInputs* earlier,
                       const Moments* measured = nullptr);

}  // namespace ncfast
