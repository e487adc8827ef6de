// Reading a model whose kind is not known. Only programs that do so link the whole catalogue, so
// nothing else belongs in this folder.
#include <ncfast/model.hpp>

#include "io/fields.hpp"
#include "io/safetensors.hpp"

namespace ncfast {

std::unique_ptr<Model> from_member_record(const Record& record,
                                          std::shared_ptr<const Encoder> shared) {
  const bool single = read_choice(record, "dtype", {"float32", "float64"}) == 0;
  std::unique_ptr<Model> model =
      make_model(record.text("kind"), single ? Dtype::float32 : Dtype::float64);
  model->read(record, std::move(shared));
  return model;
}

std::unique_ptr<Model> from_record(const Record& record) {
  return from_member_record(record, nullptr);
}

std::unique_ptr<Model> from_bytes(std::string_view bytes) {
  return from_record(decode_file(bytes));
}

std::unique_ptr<Model> load(const std::string& path) {
  std::unique_ptr<Model> model;
  read_model_file(path, [&](const Record& record) { model = from_record(record); });
  return model;
}

void Fields::decode(Label label, const Value& value, ModelPointer& field, Bounds bounds) {
  std::vector<ModelPointer> models;
  decode(label, value, models, bounds);
  if (models.size() > 1) reject(label, "one ncfast model", value);
  if (!models.empty()) field = models.front();
}

void Fields::decode(Label label, const Value& value, std::vector<ModelPointer>& field, Bounds) {
  if (std::holds_alternative<std::monostate>(value)) return;
  const auto* records = std::get_if<std::vector<Record>>(&value);
  if (!records) reject(label, "an ncfast model", value);
  for (const Record& record : *records) field.push_back(from_record(record));
}

}  // namespace ncfast
