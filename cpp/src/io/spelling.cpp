#include "io/spelling.hpp"

#include <cstdio>

#include "base/buffer.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"

namespace ncfast {

std::string spell(const Value& value, int digits) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "True" : "False";
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return join(*integer);
  if (const auto* real = std::get_if<double>(&value)) {
    char text[32];
    std::snprintf(text, sizeof text, "%.*g", digits, *real);
    return text;
  }
  if (const auto* models = std::get_if<std::vector<Record>>(&value)) {
    std::string kinds;
    for (const Record& model : *models)
      kinds += join(kinds.empty() ? "" : " and ", model.has("kind") ? model.text("kind") : "...");
    return kinds;
  }
  const auto* tensor = std::get_if<Tensor>(&value);
  if (!tensor) return std::holds_alternative<std::monostate>(value) ? "None" : "...";
  const Index size = length(tensor->bytes) / element_bytes(tensor->dtype);
  if (size > 8) return "...";
  std::string list;
  for (Index i = 0; i < size; ++i)
    list += join(i > 0 ? ", " : "", element_at(tensor->dtype, tensor->bytes.data(), i));
  return "(" + list + ")";
}

std::string spell(const Record& options) {
  std::string text;
  for (const auto& [name, value] : options.entries())
    if (name != "random_state") text += join(text.empty() ? "" : ", ", name, "=", spell(value));
  return text;
}

}  // namespace ncfast
