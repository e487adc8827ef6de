// A record as the bytes of a safetensors file; docs/file-format.md gives the layout.
#pragma once

#include <cstdint>
#include <ncfast/record.hpp>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace ncfast {

std::string encode_file(const Record& record);

/// Checks every length before it allocates, and throws `std::invalid_argument` on any fault.
Record decode_file(std::string_view bytes);

/// Passes a file's record to `use`. Complaints about the contents, also those of `use`, name the
/// file.
void read_model_file(const std::string& path, FunctionRef<void(const Record&)> use);

/// The checksum that ends a file, of all the bytes before it.
std::uint64_t file_checksum(std::string_view bytes);

}  // namespace ncfast
