// An option, such as `init`, that is either the name of a method or the values themselves.
#pragma once

#include "base/errors.hpp"
#include "io/fields.hpp"

namespace ncfast {

/// Describes an option that is one of the `names`, or else an array, which goes to `given`. `word`
/// is an enum, or an `Auto` of one.
template <class Word>
void describe_word_or_array(Fields& fields, std::string_view option, Word& word, Names names,
                            Array<double>& given) {
  const Value* change = fields.change(option);
  if (change ? std::holds_alternative<Tensor>(*change) : !given.empty()) {
    fields.plain(option, given);
    require(!given.empty(), option, " must not be an empty array");
    return;
  }
  if constexpr (std::is_enum_v<Word>)
    fields.plain(option, word, names);
  else
    fields.automatic(option, word, names);
  if (change) given = {};
}

/// Describes an option that is one count, or else a list of them to choose from.
inline void describe_count_or_candidates(Fields& fields, std::string_view option, Index& count,
                                         std::vector<Index>& candidates, Bounds bounds) {
  const Value* change = fields.change(option);
  if (change ? std::holds_alternative<Tensor>(*change) : !candidates.empty()) {
    fields.plain(option, candidates, bounds);
    require(!candidates.empty(), option, " must not be an empty sequence");
    return;
  }
  fields.plain(option, count, bounds);
  if (change) candidates.clear();
}

}  // namespace ncfast
