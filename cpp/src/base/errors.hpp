// Refusing bad input and impossible jobs.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace ncfast {

/// A piece of a message: text, a character or a number. It erases the type, so that messages are
/// put together by one function and not by a template for each.
class MessagePart {
 public:
  MessagePart(const char* text) : kind_(Kind::literal), literal_(text) {}
  MessagePart(std::string_view text) : kind_(Kind::text), text_(text) {}
  MessagePart(const std::string& text) : MessagePart(std::string_view(text)) {}
  MessagePart(char letter) : kind_(Kind::letter), integer_(letter) {}
  MessagePart(double number) : kind_(Kind::real), real_(number) {}
  template <class I, std::enable_if_t<std::is_integral_v<I>, int> = 0>
  MessagePart(I number)
      : kind_(std::is_signed_v<I> ? Kind::integer : Kind::natural),
        integer_(static_cast<long long>(number)) {}

  friend std::string join_parts(std::initializer_list<MessagePart> parts);

 private:
  enum class Kind { literal, text, letter, integer, natural, real } kind_;
  union {
    const char* literal_;
    std::string_view text_;
    long long integer_;
    double real_;
  };
};

std::string join_parts(std::initializer_list<MessagePart> parts);
[[noreturn, gnu::cold]] void refuse_parts(std::initializer_list<MessagePart> parts);

template <class... Parts>
[[gnu::always_inline]] inline std::string join(const Parts&... parts) {
  return join_parts({parts...});
}

template <class... Parts>
[[noreturn, gnu::always_inline]] inline void refuse(const Parts&... parts) {
  refuse_parts({parts...});
}

template <class... Parts>
[[gnu::always_inline]] inline void require(bool condition, const Parts&... parts) {
  if (!condition) refuse_parts({parts...});
}

/// Refuses a job that needs more memory than this process may have, naming its size and `way_out`.
void require_memory(double bytes, std::string_view job, std::string_view way_out);

}  // namespace ncfast
