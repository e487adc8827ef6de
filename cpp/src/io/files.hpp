// Whole files. Failures throw std::system_error.
#pragma once

#include <string>
#include <string_view>

namespace ncfast {

std::string read_file(const std::string& path);

/// Writes beside `path`, syncs and then renames, so that a failure or a crash leaves an earlier
/// file whole. Keeps its owner and mode, and refuses one that is read-only.
void replace_file(const std::string& path, std::string_view bytes);

}  // namespace ncfast
