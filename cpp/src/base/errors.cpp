#include "base/errors.hpp"

#include <sstream>

#include "base/machine.hpp"

namespace ncfast {

std::string join_parts(std::initializer_list<MessagePart> parts) {
  using Kind = MessagePart::Kind;
  std::ostringstream text;
  for (const MessagePart& part : parts) {
    if (part.kind_ == Kind::literal) text << part.literal_;
    if (part.kind_ == Kind::text) text << part.text_;
    if (part.kind_ == Kind::letter) text << static_cast<char>(part.integer_);
    if (part.kind_ == Kind::integer) text << part.integer_;
    if (part.kind_ == Kind::natural) text << static_cast<unsigned long long>(part.integer_);
    if (part.kind_ == Kind::real) text << part.real_;
  }
  return text.str();
}

void refuse_parts(std::initializer_list<MessagePart> parts) {
  throw std::invalid_argument(join_parts(parts));
}

void require_memory(double bytes, std::string_view job, std::string_view way_out) {
  if (bytes < 1e8) return;  // Not worth asking the system.
  const double limit = memory_limit();
  require(bytes <= limit, job, " needs ", bytes / 1e9, " GB of memory, but only ", limit / 1e9,
          " GB can be had; ", way_out);
}

}  // namespace ncfast
