// Choosing an encoder from the rows of a fit, and keeping it in step with a stream.
#pragma once

#include <memory>
#include <ncfast/row_model.hpp>

#include "data/running_moments.hpp"

namespace ncfast {

/// An encoder, and what its choice showed of the rows.
struct Survey {
  std::shared_ptr<const Encoder> encoder;
  /// Of the encoded columns, with wild cells drawn in and missing ones left out.
  Moments moments;
  bool changes_rows = true;  ///< False if these rows encode as themselves.
  /// In place of `encoder` for these rows, under `clips_in_training`.
  std::shared_ptr<const Encoder> for_training = {};
  std::vector<Index> wild = {};  ///< The features in which `resurvey` met wild cells.
};

/// The encoder for a first fit. Checks every cell. A stream keeps room for later levels.
Survey plan_encoder(const Dataset& data, const CommonOptions& options, const InputPolicy& policy,
                    bool streaming, const Moments* measured = nullptr);

/// Measures more rows for a fit that goes on, and admits the new levels for which there is room.
Survey resurvey(const Dataset& data, const std::shared_ptr<const Encoder>& encoder,
                const CommonOptions& options, const InputPolicy& policy);

/// Widens the limits of `survey.encoder` to what a stream has `seen`.
void follow_limits(Survey& survey, const RunningMoments& seen, const CommonOptions& options,
                   const InputPolicy& policy);

/// The encoder of a model that only scales its inputs.
Encoder plain_encoder(const Scaling& scaling, const InputPolicy& policy);

/// The scaling of encoded columns that have these moments.
Scaling input_scaling(const Encoder& encoder, const Moments& moments, const InputPolicy& policy);

}  // namespace ncfast
