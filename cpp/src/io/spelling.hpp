// Options as a reader would write them, in short.
#pragma once

#include <ncfast/record.hpp>
#include <string>

namespace ncfast {

std::string spell(const Value& value, int digits = 3);
/// "name=value, name=value", without the seed.
std::string spell(const Record& options);

}  // namespace ncfast
