// How encodings are spelt in Python and in files.
#pragma once

#include "io/fields.hpp"

namespace ncfast {

inline const Names encoding_names{"linear", "robust", "binned"};

}  // namespace ncfast
