#include <ncfast/model.hpp>

#include "base/buffer.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "io/fields.hpp"
#include "io/files.hpp"
#include "io/safetensors.hpp"

namespace ncfast {

Model::Model() = default;
Model::Model(const Model&) = default;
Model& Model::operator=(const Model&) = default;
Model::Model(Model&&) = default;
Model& Model::operator=(Model&&) = default;
Model::~Model() = default;

Record Model::settings() const {
  const Record no_changes;
  Fields fields(no_changes);
  const_cast<Model*>(this)->describe(fields);  // With no changes, nothing is written.
  return fields.finish();
}

void Model::configure(const Record& settings) {
  const std::unique_ptr<Model> changed = clone();
  Fields fields(settings);
  changed->describe(fields);
  fields.finish();
  assign(*changed);
}

Record Model::record() const {
  Record record = member_record();
  if (encoder_) record.set_child("encoder", encoder_->record());
  return record;
}

Record Model::member_record() const {
  Record record;
  if (fitted()) {
    require(feature_names.empty() || length(feature_names) == n_features(), "feature_names has ",
            feature_names.size(), " names for ", n_features(), " features");
    write_state(record);
    input_.write(record, "input");
    record.set_child("report", report_.record());
    write_inputs(record);
  }
  record.set_text("kind", kind());
  record.set_text("dtype", dtype_name(dtype()));
  record.set_child("options", settings());
  record.set("feature_names", feature_names);
  record.set_child("notes", notes);
  return record;
}

void Model::read(const Record& record, std::shared_ptr<const Encoder> shared) {
  Fields fields(record.child("options"));
  describe(fields);
  fields.finish();
  feature_names = record.texts("feature_names");
  notes = record.child("notes");
  if (!record.has("input_mean")) return;
  input_ = Scaling::read(record, "input", Record::any);
  require(fitted(), "'input_mean' must not be empty");
  encoder_ = !shared && record.has("encoder")
                 ? std::make_shared<const Encoder>(Encoder::read(record.child("encoder")))
                 : std::move(shared);
  require(!encoder_ || encoder_->n_inputs() == n_inputs(),
          "'input_mean' must have a value for each encoded column");
  read_inputs(record);
  require(feature_names.empty() || length(feature_names) == n_features(),
          "'feature_names' must have one name for each feature");
  report_ = Report::read(record.child("report"));
  read_state(record);
}

std::string Model::to_bytes() const { return encode_file(record()); }

// A model keeps under "unsaved" what it may hold in memory but should not give away in a file.
void Model::save(const std::string& path) const {
  require_fitted();
  Record contents = record();
  if (contents.has("unsaved")) contents.set("unsaved", {});
  replace_file(path, encode_file(contents));
}

void Model::read_file_of_own_kind(const std::string& path) {
  read_model_file(path, [&](const Record& record) {
    require(record.text("kind") == kind() && record.text("dtype") == dtype_name(dtype()),
            "it holds a ", record.text("kind"), " in ",
            record.text("dtype") == "float32" ? "float" : "double",
            ", not the class that was asked for");
    read(record, nullptr);
  });
}

void Model::run_fit(double work, const std::function<void()>& body) {
  settings();
  const std::unique_ptr<Model> before = clone();
  try {
    with_threads(common_options().n_threads, work, body);
  } catch (...) {
    assign(*before);
    throw;
  }
}

bool Model::warm_starts() {
  return fitted() && iterative_options() && iterative_options()->warm_start;
}

void Model::require_fitted() const {
  if (!fitted()) refuse("this ", kind(), " is not fitted yet; call fit first");
}

void Model::require_features(Index cols) const {
  require_fitted();
  if (cols != n_features())
    refuse("X has ", cols, " features, but ", kind(), " is expecting ", n_features(),
           " features as input");
}

}  // namespace ncfast
