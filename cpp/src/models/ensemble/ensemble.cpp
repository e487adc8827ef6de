// Prediction and files of committees and boosted ensembles.
#include <numeric>

#include "data/classes.hpp"
#include "io/fields.hpp"
#include "models/common/answers.hpp"
#include "models/ensemble/members.hpp"

namespace ncfast {
namespace {

template <class Base>
constexpr bool classifies = std::is_same_v<Base, Classifier<typename Base::Scalar>>;

template <class T>
void write_medians(const Members<T>& members, const Table& x, Selection rows, View<T> out,
                   Workspace& scratch) {
  const View<T> predicted = scratch.matrix<T>(rows.count, members.size() * out.cols);
  members.predictions(Combination::median, x, rows, predicted, scratch);
  RunningMedian values(members.size(), scratch);
  for (Index i = 0; i < out.rows; ++i)
    for (Index j = 0; j < out.cols; ++j) {
      values.clear();
      for (Index m = 0; m < members.size(); ++m)
        values.add(predicted(i, m * out.cols + j), members.weights[m]);
      out(i, j) = T(values.median());
    }
}

}  // namespace

void EnsembleOptions::describe(Fields& fields) {
  CommonOptions::describe(fields);
  fields.optional("max_time", max_time, above(0));
}

template <class Base>
const Members<typename Base::Scalar>& Ensemble<Base>::members() const {
  if (!members_) this->require_fitted();
  return *members_;
}

// One encoder serves all the members, so it does only what all of them ask.
template <class Base>
InputPolicy Ensemble<Base>::input_policy() const {
  InputPolicy policy = supervised_inputs(this->common_options());
  bool all_allow = !prototypes().empty();
  for (const auto& prototype : prototypes()) {
    const auto* model = dynamic_cast<const RowModel<T>*>(prototype.get());
    const InputPolicy own = model ? model->input_policy() : policy;
    all_allow &= own.missing == Missing::allow;
    policy.clips &= own.clips;
    policy.prefers_linear |= own.prefers_linear;
  }
  if (all_allow) policy.missing = Missing::allow;
  return policy;
}

template <class Base>
CommonOptions Ensemble<Base>::input_options() const {
  CommonOptions options = this->common_options();
  for (const auto& prototype : prototypes()) {
    const CommonOptions& own = prototype->common_options();
    if (!options.encoding) options.encoding = own.encoding;
    if (!options.n_bins) options.n_bins = own.n_bins;
    if (options.categorical_features) continue;
    options.categorical_features = own.categorical_features;
    options.level_counts = own.level_counts;
  }
  return options;
}

template <class Base>
void Ensemble<Base>::relabel(std::shared_ptr<const Encoder> encoder) {
  Members<T> all = members();
  for (auto& model : all.models) {
    const auto copy = std::static_pointer_cast<RowModel<T>>(std::shared_ptr<Model>(model->clone()));
    copy->relabel(encoder);
    model = copy;
  }
  adopt(std::move(all));
  Base::relabel(std::move(encoder));
}

template <class Base>
void Ensemble<Base>::adopt(Members<T> members) {
  members_ = std::make_shared<const Members<T>>(std::move(members));
}

template <class Base>
Index Ensemble<Base>::n_members() const {
  return members().size();
}

template <class Base>
const Base& Ensemble<Base>::member(Index index) const {
  require(index >= 0 && index < n_members(), "there are ", n_members(), " members; got index ",
          index);
  return static_cast<const Base&>(*members().models[index]);
}

template <class Base>
const std::vector<double>& Ensemble<Base>::member_weights() const {
  return members().weights;
}

template <class Base>
const std::vector<double>& Ensemble<Base>::member_errors() const {
  return members().errors;
}

template <class Base>
Array<typename Base::Scalar> Ensemble<Base>::member_predictions(const Table& raw) const {
  const Table x = this->encoded(raw);
  Array<T> out = make_result<T>(x.rows, n_members() * members().columns);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    members().predictions(combination(), x, block, out.view().slice(block), scratch);
  });
  return out;
}

template <class Base>
Index Ensemble<Base>::output_size(Output output) const {
  const Index columns = members().columns;
  if (!classifies<Base>) return output == Output::values ? columns : 0;
  if (output == Output::scores) return score_columns(columns);
  return output == Output::probabilities ? columns : 0;
}

template <class Base>
double Ensemble<Base>::work_per_row() const {
  return members().work_per_row();
}

template <class Base>
void Ensemble<Base>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                              Workspace& scratch) const {
  const Members<T>& all = members();
  if (combination() == Combination::median) return write_medians(all, x, rows, out, scratch);
  const View<double> sums = all.tally(combination(), x, rows, scratch);
  const double total = std::accumulate(all.weights.begin(), all.weights.end(), 0.0);
  const auto classes = double(all.columns);
  if (output == Output::probabilities && all.temperature) {
    for (Index i = 0; i < out.rows; ++i)
      soften_votes(sums.row(i), out.cols, total * *all.temperature);
    return copy(sums, out);
  }
  for (Index i = 0; i < out.rows; ++i)
    for (Index j = 0; j < out.cols; ++j) {
      const double mean = sums(i, j) / total;
      out(i, j) = T(output != Output::scores ? mean
                    : out.cols == 1          ? 2 * (sums(i, 1) - sums(i, 0)) / total
                                             : (classes * mean - 1) / (classes - 1));
    }
}

template <class Base>
void Ensemble<Base>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  const View<double> sums = members().tally(combination(), x, rows, scratch);
  for (Index i = 0; i < rows.count; ++i) out[i] = best_class(sums.row(i), sums.cols);
}

template <class Base>
void Ensemble<Base>::write_state(Record& record) const {
  Base::write_state(record);
  std::vector<Record> models;
  for (const auto& model : members_->models) models.push_back(model->member_record());
  record.set("members", std::move(models));
  record.set_vector("member_weights", members_->weights);
  record.set_vector("member_errors", members_->errors);
  if (members_->temperature) record.set_number("temperature", *members_->temperature);
}

template <class Base>
void Ensemble<Base>::read_state(const Record& record) {
  Base::read_state(record);
  Members<T> all;
  for (const Record& saved : record.children("members")) {
    const auto model = std::dynamic_pointer_cast<Base>(
        std::shared_ptr<Model>(from_member_record(saved, this->encoder_)));
    require(model && model->fitted(),
            "each of 'members' must be fitted, with the ensemble's task, type and features");
    if constexpr (classifies<Base>) {
      all.columns = this->classes_.size();
      require(model->classes().values == this->classes_.values && !model->classes().multilabel,
              "each of 'members' must have the ensemble's classes");
    } else {
      all.columns = this->n_outputs_;
      require(model->n_outputs() == all.columns, "each of 'members' must have 'n_outputs' targets");
    }
    all.models.push_back(model);
  }
  all.weights = record.vector<double>("member_weights", all.size());
  all.errors = record.vector<double>("member_errors", all.size());
  if (record.has("temperature")) all.temperature = record.number("temperature");
  require(all.temperature.value_or(1) > 0, "'temperature' must be positive");
  const double total = std::accumulate(all.weights.begin(), all.weights.end(), 0.0);
  require(
      total > 0 && total < 1e100 && *std::min_element(all.weights.begin(), all.weights.end()) >= 0,
      "'member_weights' must not be negative, and must have a positive sum");
  adopt(std::move(all));
}

template class Ensemble<Classifier<float>>;
template class Ensemble<Classifier<double>>;
template class Ensemble<Regressor<float>>;
template class Ensemble<Regressor<double>>;

}  // namespace ncfast
