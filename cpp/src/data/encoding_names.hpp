// How encodings are spelt in Python and in files.
#pragma once

#include "io/fields.hpp"

namespace ncfast {

inline constexpr Names encoding_names{"linear"sv, "robust"sv, "binned"sv};

}  // namespace ncfast
