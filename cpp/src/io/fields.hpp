// How the library's own models spell enums in records, beside the public `Fields`.
#pragma once

#include <ncfast/fields.hpp>
#include <string>

namespace ncfast {

// Lists of names are constants, so that a model can load before main. GCC 12 needs "name"sv for
// that.
using namespace std::string_view_literals;

/// For numbers of units, layers and the like: products of two such sizes cannot overflow.
constexpr Bounds size_bounds = at_least(1).at_most(1 << 24);

/// The same options. Throws if one is out of bounds.
template <class Options>
Options checked_options(Options options) {
  const Record no_changes;
  Fields fields(no_changes);
  options.describe(fields);
  return options;
}

template <class Enum>
std::string name_of(Enum value, Names names) {
  return std::string(names.begin()[static_cast<int>(value)]);
}

/// A list of enum values as a record's entry.
template <class Enum>
std::vector<std::string> names_of(const std::vector<Enum>& values, Names names) {
  std::vector<std::string> texts;
  for (const Enum value : values)
    texts.push_back(std::size_t(value) < names.size() ? name_of(value, names) : "");
  return texts;
}

/// The inverse. Throws, naming `entry`, on a text that is not one of the `names`.
template <class Enum>
std::vector<Enum> choices_of(std::string_view entry, const std::vector<std::string>& texts,
                             Names names) {
  std::vector<Enum> values;
  Record one;
  for (const std::string& text : texts) {
    one.set_text(entry, text);
    values.push_back(Enum(read_choice(one, entry, names)));
  }
  return values;
}

}  // namespace ncfast
