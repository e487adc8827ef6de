// An option's name and bounds stand once, in its struct's `describe`. Validation, Python's
// signatures and model files all read them from there.
#pragma once

#include <initializer_list>
#include <limits>
#include <memory>
#include <ncfast/options.hpp>
#include <ncfast/record.hpp>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ncfast {

class Model;

/// The finite numbers from `low` to `high`, as in `at_least(0).below(1)`.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool low_excluded = false;
  bool high_excluded = false;

  constexpr Bounds at_most(double limit) const { return {low, limit, low_excluded, false}; }
  constexpr Bounds below(double limit) const { return {low, limit, low_excluded, true}; }
};
constexpr Bounds at_least(double limit) { return {limit}; }
constexpr Bounds above(double limit) { return {limit, Bounds{}.high, true}; }

/// The names of an enum's values, in order. An empty name marks a value that is not allowed.
using Names = std::initializer_list<std::string_view>;

/// The enum value that a record's entry names.
int read_choice(const Record& record, std::string_view name, Names names);

/// A field is a bool, an integer, a double, an enum, a vector of integers or doubles, an
/// `Array<double>`, a `shared_ptr<const Model>` or a vector of those, or an optional of any of
/// these.
class Fields {
 public:
  /// Describing options checks them, after changing those that `changes` names.
  explicit Fields(const Record& changes) : changes_(changes) {}

  template <class T, class Rule = Bounds>
  void plain(std::string_view name, T& field, Rule rule = {}) {
    T value{};
    decode({name, {}}, exchange(name, encode(field, rule)), value, rule);
    if (changes_.has(name)) field = std::move(value);
  }
  /// An empty field is spelt `"auto"`, or another `word`.
  template <class T, class Rule = Bounds>
  void automatic(std::string_view name, Auto<T>& field, Rule rule = {},
                 std::string_view word = "auto") {
    const Value& given = exchange(name, field ? encode(*field, rule) : blank(word));
    Auto<T> value;
    if (!is_blank(given, word))
      decode({name, word.empty() ? "None" : word}, given, value.emplace(), rule);
    if (changes_.has(name)) field = std::move(value);
  }
  /// An empty field is spelt `None`.
  template <class T, class Rule = Bounds>
  void optional(std::string_view name, std::optional<T>& field, Rule rule = {}) {
    automatic(name, field, rule, {});
  }

  // An option with two forms, such as a word or an array, is two fields in C++: choose between them
  // by looking at `change`, and describe the one that applies.

  /// The new value for an option; null if it is not being changed.
  const Value* change(std::string_view name) const {
    return changes_.has(name) ? &changes_.at(name) : nullptr;
  }
  /// Whether an option is `word`; it then needs no other description. Sets `field` to match.
  bool keyword(std::string_view name, std::string_view word, bool& field);
  /// Records and returns the option's value: the new one, or else `current`.
  const Value& exchange(std::string_view name, Value current);

  /// All the options described. Throws if `changes` names another.
  Record finish();

 private:
  struct Label {
    std::string_view name, alternative;
  };
  using ModelPointer = std::shared_ptr<const Model>;

  static Value blank(std::string_view word);
  static bool is_blank(const Value& value, std::string_view word);

  template <class T>
  static Value encode(const T& field, Bounds) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>)
      return field;
    else if constexpr (std::is_integral_v<T>)
      return std::int64_t{field};
    else
      return encode_compound(field);
  }
  template <class Enum>
  static Value encode(Enum field, Names names) {
    return std::string(std::size_t(field) < names.size() ? names.begin()[int(field)] : "");
  }
  static Value encode_compound(const std::vector<Index>& field);
  static Value encode_compound(const std::vector<double>& field);
  static Value encode_compound(const Array<double>& field);
  static Value encode_compound(const ModelPointer& field);
  static Value encode_compound(const std::vector<ModelPointer>& field);

  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  static void decode(Label label, const Value& value, T& field, Bounds bounds) {
    field = T(decode_integer(label, value, bounds));
  }
  template <class Enum>
  static void decode(Label label, const Value& value, Enum& field, Names names) {
    field = Enum(decode_choice(label, value, names));
  }
  static std::int64_t decode_integer(Label label, const Value& value, Bounds bounds);
  static int decode_choice(Label label, const Value& value, Names names);
  static void decode(Label label, const Value& value, bool& field, Bounds);
  static void decode(Label label, const Value& value, double& field, Bounds bounds);
  /// Vectors also accept a single number. An array of rank 3 keeps its first axis as the rows.
  static void decode(Label label, const Value& value, std::vector<Index>& field, Bounds bounds);
  static void decode(Label label, const Value& value, std::vector<double>& field, Bounds bounds);
  static void decode(Label label, const Value& value, Array<double>& field, Bounds bounds);
  static void decode(Label label, const Value& value, ModelPointer& field, Bounds);
  static void decode(Label label, const Value& value, std::vector<ModelPointer>& field, Bounds);
  [[noreturn]] static void reject(Label label, const std::string& wanted, const Value& value);

  friend int read_choice(const Record& record, std::string_view name, Names names);

  const Record& changes_;
  Record described_;
};

}  // namespace ncfast
