#include "io/fields.hpp"

#include <algorithm>
#include <cmath>
#include <ncfast/model.hpp>
#include <sstream>

#include "base/buffer.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"

namespace ncfast {
namespace {

bool within(double value, Bounds bounds) {
  return std::isfinite(value) && (bounds.low_excluded ? value > bounds.low : value >= bounds.low) &&
         (bounds.high_excluded ? value < bounds.high : value <= bounds.high);
}

std::string bounded(const char* noun, Bounds bounds) {
  std::ostringstream text;
  text.precision(15);
  text << noun;
  if (std::isfinite(bounds.low)) text << (bounds.low_excluded ? " > " : " >= ") << bounds.low;
  if (std::isfinite(bounds.low) && std::isfinite(bounds.high)) text << " and";
  if (std::isfinite(bounds.high)) text << (bounds.high_excluded ? " < " : " <= ") << bounds.high;
  return text.str();
}

// A number as a 1 x 1 array, or a tensor as a matrix.
std::optional<Array<double>> numbers(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return Array<double>(1, 1, double(*integer));
  if (const auto* real = std::get_if<double>(&value)) return Array<double>(1, 1, *real);
  const auto* tensor = std::get_if<Tensor>(&value);
  if (!tensor || tensor->shape.empty()) return {};
  const Index size = length(tensor->bytes) / element_bytes(tensor->dtype);
  if (size == 0) return Array<double>(0, 1);
  Array<double> array(tensor->shape[0], size / tensor->shape[0]);
  for (Index i = 0; i < size; ++i) array[i] = element_at(tensor->dtype, tensor->bytes.data(), i);
  return array;
}

bool all_within(const Array<double>& array, Bounds bounds) {
  return std::all_of(array.begin(), array.end(), [&](double x) { return within(x, bounds); });
}

std::string show(const Value& value) {
  if (std::holds_alternative<std::monostate>(value)) return "None";
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "True" : "False";
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return join(*integer);
  if (const auto* real = std::get_if<double>(&value))  // A whole one must not look like an integer.
    return join(*real, std::abs(*real) < 1e6 && *real == std::floor(*real) ? ".0" : "");
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + *text + "'";
  const std::optional<Array<double>> array = numbers(value);
  if (!array) return "a list of texts or models";
  if (array->size() > 8 || array->cols() > 1)
    return join("an array of ", array->rows(), " x ", array->cols());
  std::string text;
  for (const double x : *array) text += join(text.empty() ? "" : ", ", x);
  return "(" + text + ")";
}

template <class T>
Value tensor_of(View<const T> values, std::vector<Index> shape) {
  Record holder;
  holder.set_array("", values, std::move(shape));
  return holder.at("");
}

}  // namespace

int read_choice(const Record& record, std::string_view name, Names names) {
  return Fields::decode_choice({name, {}}, record.at(name), names);
}

const Value& Fields::exchange(std::string_view name, Value current) {
  described_.set(name, changes_.has(name) ? changes_.at(name) : std::move(current));
  return described_.at(name);
}

bool Fields::keyword(std::string_view name, std::string_view word, bool& field) {
  if (const Value* value = change(name)) field = is_blank(*value, word);
  if (field) exchange(name, blank(word));
  return field;
}

Record Fields::finish() {
  for (const auto& entry : changes_.entries())
    require(described_.has(entry.first), "there is no option named '", entry.first, "'");
  return std::move(described_);
}

Value Fields::blank(std::string_view word) {
  return word.empty() ? Value() : Value(std::string(word));
}

bool Fields::is_blank(const Value& value, std::string_view word) {
  const auto* text = std::get_if<std::string>(&value);
  return word.empty() ? std::holds_alternative<std::monostate>(value) : text && *text == word;
}

void Fields::reject(Label label, const std::string& wanted, const Value& value) {
  const char* quote = label.alternative == "None" ? "" : "'";
  refuse(label.name, " must be ", wanted,
         label.alternative.empty() ? "" : join(", or ", quote, label.alternative, quote), "; got ",
         show(value));
}

Value Fields::encode_compound(const std::vector<Index>& field) {
  return tensor_of<Index>({field.data(), 1, length(field), 0}, {length(field)});
}

Value Fields::encode_compound(const std::vector<double>& field) {
  return tensor_of<double>({field.data(), 1, length(field), 0}, {length(field)});
}

Value Fields::encode_compound(const Array<double>& field) { return tensor_of(field.view(), {}); }

Value Fields::encode_compound(const ModelPointer& field) {
  return field ? encode_compound(std::vector<ModelPointer>{field}) : Value();
}

Value Fields::encode_compound(const std::vector<ModelPointer>& field) {
  std::vector<Record> records;
  for (const ModelPointer& model : field) {
    require(model != nullptr, "a list of models must not hold a null pointer");
    records.push_back(model->record());
  }
  return records.empty() ? Value() : Value(std::move(records));
}

std::int64_t Fields::decode_integer(Label label, const Value& value, Bounds bounds) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  if (!integer || !within(double(*integer), bounds))
    reject(label, bounded("an integer", bounds), value);
  return *integer;
}

int Fields::decode_choice(Label label, const Value& value, Names names) {
  const auto* text = std::get_if<std::string>(&value);
  const auto* found = text ? std::find(names.begin(), names.end(), *text) : names.end();
  if (found != names.end() && !found->empty()) return int(found - names.begin());
  std::string choices;
  for (const std::string_view name : names)
    if (!name.empty()) choices += join(choices.empty() ? "one of '" : ", '", name, "'");
  reject(label, choices, value);
}

void Fields::decode(Label label, const Value& value, bool& field, Bounds) {
  if (!std::holds_alternative<bool>(value)) reject(label, "True or False", value);
  field = std::get<bool>(value);
}

void Fields::decode(Label label, const Value& value, double& field, Bounds bounds) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  const auto* real = std::get_if<double>(&value);
  field = integer ? double(*integer) : real ? *real : std::nan("");
  if (!within(field, bounds)) reject(label, bounded("a finite number", bounds), value);
}

void Fields::decode(Label label, const Value& value, std::vector<Index>& field, Bounds bounds) {
  const std::optional<Array<double>> array = numbers(value);
  const auto whole = [](double x) { return x == std::floor(x) && std::abs(x) < 0x1p53; };
  if (!array || array->cols() != 1 || !all_within(*array, bounds) ||
      !std::all_of(array->begin(), array->end(), whole))
    reject(label, bounded("a list of integers", bounds), value);
  for (const double x : *array) field.push_back(Index(x));
}

void Fields::decode(Label label, const Value& value, std::vector<double>& field, Bounds bounds) {
  const std::optional<Array<double>> array = numbers(value);
  if (!array || array->cols() != 1 || !all_within(*array, bounds))
    reject(label, bounded("a list of finite numbers", bounds), value);
  field.assign(array->begin(), array->end());
}

void Fields::decode(Label label, const Value& value, Array<double>& field, Bounds bounds) {
  std::optional<Array<double>> array = numbers(value);
  if (!array || !all_within(*array, bounds))
    reject(label, bounded("an array of finite numbers", bounds), value);
  field = std::move(*array);
}

}  // namespace ncfast
