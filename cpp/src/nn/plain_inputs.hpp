// For the networks that read numbers through a scaling alone, with no encoder.
#pragma once

#include <ncfast/options.hpp>
#include <string_view>

#include "base/errors.hpp"

namespace ncfast {

/// Throws if the options ask for an encoding, which would otherwise be ignored.
inline void require_plain_inputs(const CommonOptions& options, std::string_view kind) {
  require(options.encoding.value_or(Encoding::linear) == Encoding::linear &&
              (!options.categorical_features || options.categorical_features->empty()),
          kind, " takes plain numbers, so encoding must be linear, with no categorical_features");
}

}  // namespace ncfast
