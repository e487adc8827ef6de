// The units in which a map measures distances.
#pragma once

#include <ncfast/som.hpp>

namespace ncfast {

/// What a map asks of its inputs. An automatic `standardize` is left to `map_scaling`.
InputPolicy map_inputs(const SomOptions& options);

/// Standardises if the options or the columns call for it, and folds in the weights of features and
/// layers. For a fresh fit, or a stream whose scaling has moved.
Scaling map_scaling(const SomOptions& options, const Dataset& data);

/// The same rows, for training under another scaling.
Dataset with_scaling(Dataset data, Scaling scaling);

}  // namespace ncfast
