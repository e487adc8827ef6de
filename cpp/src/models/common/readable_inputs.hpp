// The inputs of supervised models whose weights or prototypes are meant to be read.
#pragma once

#include <ncfast/row_model.hpp>

namespace ncfast {

/// Ordinary columns stay as they are, so that attributes keep the user's units. Without
/// `standardize`, a rule sees the very numbers that it was given, unless `encoding` is named.
inline InputPolicy readable_inputs(const CommonOptions& options, bool standardize) {
  InputPolicy policy = supervised_inputs(options);
  policy.prefers_linear = true;
  policy.clips = standardize || options.encoding;
  policy.center = policy.scale = standardize;
  return policy;
}

}  // namespace ncfast
