// The public MLP classes, over MlpState.
#include <algorithm>
#include <cmath>
#include <ncfast/mlp.hpp>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/determination.hpp"
#include "data/encoding_names.hpp"
#include "kernels/units.hpp"
#include "models/common/answers.hpp"
#include "models/mlp/search.hpp"
#include "models/mlp/state.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

void describe_activation(Fields& fields, MlpOptions& options) {
  using Texts = std::vector<std::string>;
  const Value* change = fields.change("activation");
  std::vector<Activation> listed;
  if (change ? std::holds_alternative<Texts>(*change) : !options.layer_activations.empty()) {
    const Value& given =
        fields.exchange("activation", names_of(options.layer_activations, hidden_activation_names));
    listed = choices_of<Activation>("activation", std::get<Texts>(given), hidden_activation_names);
  } else {
    fields.automatic("activation", options.activation, hidden_activation_names);
  }
  if (change) options.layer_activations = listed;
}

}  // namespace

void MlpOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  fields.automatic("hidden_layer_sizes", hidden_layer_sizes, size_bounds);
  describe_activation(fields, *this);
  fields.automatic("output_activation", output_activation, output_activation_names);
  fields.automatic("loss", loss, loss_names);
  fields.plain("huber_delta", huber_delta, above(0));
  fields.plain("quantile", quantile, above(0).below(1));
  fields.plain("target_offset", target_offset, at_least(0).below(0.5));
  fields.automatic("init_range", init_range, at_least(0).at_most(1e6));
  fields.optional("layer_learning_rates", layer_learning_rates, at_least(0));
  fields.automatic("input_noise", input_noise, at_least(0));
  fields.automatic("dropout", dropout, at_least(0).below(1));
  fields.automatic("temperature", temperature, at_least(1e-3).at_most(1e3));
  fields.plain("balance_classes", balance_classes);
}

void AutoencoderOptions::describe(Fields& fields) {
  MlpOptions::describe(fields);
  fields.plain("n_components", n_components, size_bounds);
}

template <class Base>
const MlpState<typename Base::Scalar>& Mlp<Base>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class Base>
const MlpStructure& Mlp<Base>::structure() const {
  return state().structure;
}

template <class Base>
const SolverChoices& Mlp<Base>::choices() const {
  return state().parameters.choices;
}

template <class Base>
double Mlp<Base>::samples_seen() const {
  return state().parameters.samples_seen;
}

template <class Base>
std::vector<double> Mlp<Base>::validation_scores() const {
  return state().parameters.validation_scores.values();
}

template <class Base>
double Mlp<Base>::work_per_row() const {
  return state().network.work_per_row();
}

template <class Base>
std::vector<Array<double>> Mlp<Base>::coefs() const {
  std::vector<Array<double>> layers;
  for (Index l = 0; l < state().network.depth(); ++l) {
    const Array<double> layer = state().raw_layer(l, this->input_);
    layers.emplace_back(layer.view().slice({0, layer.rows() - 1}));
  }
  return layers;
}

template <class Base>
std::vector<Array<double>> Mlp<Base>::intercepts() const {
  std::vector<Array<double>> layers;
  for (Index l = 0; l < state().network.depth(); ++l) {
    const Array<double> layer = state().raw_layer(l, this->input_);
    layers.emplace_back(std::vector<double>(layer.end() - layer.cols(), layer.end()));
  }
  return layers;
}

template <class Base>
void Mlp<Base>::set_weights(const std::vector<Array<double>>& coefs,
                            const std::vector<Array<double>>& intercepts) {
  MlpState<T> next = state();
  const Index depth = next.network.depth();
  require(length(coefs) == depth && length(intercepts) == depth, "the network has ", depth,
          " layers; got ", coefs.size(), " weight matrices and ", intercepts.size(),
          " bias vectors");
  for (Index l = 0; l < depth; ++l) {
    const Index inputs = next.network.size(l), units = next.network.size(l + 1);
    require(coefs[l].rows() == inputs && coefs[l].cols() == units && intercepts[l].size() == units,
            "layer ", l, " needs weights of shape (", inputs, ", ", units, ") and ", units,
            " biases");
    Array<double> layer(inputs + 1, units);
    std::copy(intercepts[l].begin(), intercepts[l].end(),
              std::copy(coefs[l].begin(), coefs[l].end(), layer.begin()));
    next.set_raw_layer(l, std::move(layer), this->input_);
  }
  next.parameters.reset_moments();
  next.parameters.samples_seen = next.parameters.untrained_loss = 0;
  next.parameters.rate_factor = 1;
  next.parameters.validation_scores = {};
  this->report_ = {};
  this->forget_assessment();
  // Weights that are given count even for a column that was constant in training.
  std::vector<Column> columns = this->encoder().columns();
  for (Column& column : columns)
    if (column.clip.pinned()) column.clip = {};
  this->encoder_ = std::make_shared<const Encoder>(this->encoder().encoding(), std::move(columns));
  state_ = std::make_shared<const MlpState<T>>(std::move(next));
}

template <class Base>
std::vector<Array<typename Base::Scalar>> Mlp<Base>::activations(const Table& raw) const {
  const Table x = this->encoded(raw);
  std::vector<Array<T>> levels;
  on_threads_of(*this, double(x.rows) * work_per_row(),
                [&] { levels = state().activations(x, this->input_); });
  return levels;
}

template <class Base>
Array<typename Base::Scalar> Mlp<Base>::jacobian(const Table& raw) const {
  const Table x = this->encoded(raw);
  Array<T> result;
  on_threads_of(*this, 2 * double(x.rows) * work_per_row(),
                [&] { result = state().jacobian(x, this->input_); });
  return result;
}

template <class Base>
void Mlp<Base>::damage(const Lesion& lesion) {
  MlpState<T> next = state();
  next.damage(lesion);
  this->forget_assessment();
  state_ = std::make_shared<const MlpState<T>>(std::move(next));
}

template <class Base>
void Mlp<Base>::train_network(const MlpOptions& options, const Dataset& data, Start start,
                              Index n_codes) {
  const MlpState<T>* previous = this->fitted() ? state_.get() : nullptr;
  state_ = std::make_shared<const MlpState<T>>(
      train_mlp<T>(options, data, start, n_codes, previous, this->report_));
}

template <class Base>
bool Mlp<Base>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  return data.y.given() && plan_mlp_trials(mlp_options(), data, plan);
}

template <class Base>
Settlement<typename Base::Scalar> Mlp<Base>::search(Trials<T>& trials) const {
  return search_mlp(mlp_options(), trials);
}

template <class Base>
Record Mlp<Base>::settled_options() const {
  Record settled = Base::settled_options();
  const MlpOptions& options = mlp_options();
  const MlpStructure& shape = structure();
  const auto& sizes = shape.layer_sizes;
  const auto hidden_end = shape.code_level > 0 ? sizes.begin() + shape.code_level : sizes.end() - 1;
  settled.set_vector("hidden_layer_sizes", std::vector<Index>(sizes.begin() + 1, hidden_end));
  if (shape.layer_activations.empty())
    settled.set_text("activation", name_of(shape.activation, hidden_activation_names));
  settled.set_text("output_activation", name_of(shape.output_activation, output_activation_names));
  settled.set_text("loss", name_of(shape.loss, loss_names));
  settled.set_text("solver", name_of(choices().solver, solver_names));
  if (choices().effective_parameters > 0)
    settled.set_text("alpha", "evidence");
  else if (!settled.has("alpha"))
    settled.set_number("alpha", options.alpha.value_or(choices().alpha));
  if (uses_minibatches(choices().solver)) {
    settled.set_integer("batch_size", choices().batch_size);
    settled.set_number("learning_rate_init", choices().learning_rate_init);
    settled.set_number("dropout", shape.dropout);
    settled.set_number("input_noise", shape.input_noise);
  }
  // Under named layers, "auto" is itself the encoding that leaves ordinary numbers alone.
  if (!options.hidden_layer_sizes)
    settled.set_text("encoding", name_of(this->encoder().encoding(), encoding_names));
  return settled;
}

// Whoever names the layers expects a row of weights for each column of ordinary numbers.
template <class Base>
InputPolicy Mlp<Base>::input_policy() const {
  const MlpOptions& options = mlp_options();
  InputPolicy policy = supervised_inputs(options);
  policy.prefers_linear = options.hidden_layer_sizes.has_value();
  policy.follows = true;
  return policy;
}

template <class Base>
void Mlp<Base>::rescale(const Rescaling& change) {
  MlpState<T> next = state();
  next.rescale_inputs(change);
  state_ = std::make_shared<const MlpState<T>>(std::move(next));
}

template <class Base>
void Mlp<Base>::write_state(Record& record) const {
  Base::write_state(record);
  state_->write(record);
}

template <class Base>
void Mlp<Base>::read_state(const Record& record) {
  Base::read_state(record);
  state_ = std::make_shared<const MlpState<T>>(MlpState<T>::read(record, this->n_inputs()));
}

template <class T>
void MlpClassifier<T>::train(const Dataset& data, Start start) {
  this->train_network(this->options, data, start);
}

template <class T>
Index MlpClassifier<T>::output_size(Output output) const {
  if (output == Output::probabilities) return this->classes_.size();
  return output == Output::scores ? this->state().n_outputs() : 0;
}

template <class T>
void MlpClassifier<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                                Workspace& scratch) const {
  const MlpState<T>& mlp = this->state();
  const Activation unit = mlp.structure.output_activation;
  const View<T> net = mlp.net_inputs(x, rows, this->input_, scratch);
  if (output == Output::scores) {
    const T undecided = unit == Activation::identity ? T(0.5) : T(0);
    for (Index i = 0; i < out.rows; ++i)
      for (Index j = 0; j < out.cols; ++j) out(i, j) = net(i, j) - undecided;
    return;
  }
  mlp.to_predictions(net, out.columns({out.cols - net.cols, net.cols}));
  if (unit == Activation::softmax && mlp.targets.mean()[0] == 0) return;
  // Other outputs only approximate probabilities. The floor keeps a row of zeros normalisable.
  for (Index i = 0; i < out.rows; ++i) {
    T sum = 0;
    for (Index j = out.cols - net.cols; j < out.cols; ++j)
      sum += out(i, j) = std::clamp(out(i, j), T(1e-30), T(1));
    if (net.cols == 1)
      out(i, 0) = 1 - out(i, 1);
    else if (!this->classes_.multilabel)
      for (Index j = 0; j < out.cols; ++j) out(i, j) /= sum;
  }
}

template <class T>
void MlpClassifier<T>::read_state(const Record& record) {
  Mlp<Classifier<T>>::read_state(record);
  const Index outputs = this->state().n_outputs(), classes = this->classes_.size();
  require(outputs == classes || (outputs == 1 && classes == 2 && !this->classes_.multilabel),
          "the network has ", outputs, " outputs for ", classes, " classes");
}

template <class T>
void MlpRegressor<T>::train(const Dataset& data, Start start) {
  this->train_network(this->options, data, start);
}

template <class T>
void MlpRegressor<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                               Workspace& scratch) const {
  this->state().to_predictions(this->state().net_inputs(x, rows, this->input_, scratch), out);
}

template <class T>
void MlpRegressor<T>::read_state(const Record& record) {
  Mlp<Regressor<T>>::read_state(record);
  require(this->state().n_outputs() == this->n_outputs_, "'n_outputs' does not match the network");
}

template <class T>
const Report& Autoencoder<T>::fit(const Table& x, const Table& sample_weight, const Table& x_val) {
  require(x_val.rows > 0 && x_val.cols == x.cols, "X_val needs rows of ", x.cols, " features");
  const Dataset validation{x_val, {}, Samples(x_val.rows), {}, {}};
  return this->fit_dataset(
      {x, {}, Samples(x.rows, sample_weight), {}, std::make_shared<const Dataset>(validation)});
}

template <class T>
void Autoencoder<T>::train(const Dataset& data, Start start) {
  Dataset copying = data;
  copying.y = data.x;
  if (data.validation) {
    Dataset validation = *data.validation;
    validation.y = validation.x;
    copying.validation = std::make_shared<const Dataset>(std::move(validation));
  }
  this->train_network(this->options, copying, start, this->options.n_components);
}

// A wild cell must show in its reconstruction error, but would swamp the training loss.
template <class T>
InputPolicy Autoencoder<T>::input_policy() const {
  InputPolicy policy = Mlp<Unsupervised<T>>::input_policy();
  policy.clips = false;
  policy.clips_in_training = true;
  return policy;
}

template <class T>
void Autoencoder<T>::decode(View<T> net, View<T> out, Workspace& scratch) const {
  if (this->encoder().in_place()) return this->state().to_predictions(net, out);
  const View<T> columns = scratch.matrix<T>(net.rows, net.cols);
  this->state().to_predictions(net, columns);
  this->encoder().template decode<T>(columns, out);
}

template <class T>
Index Autoencoder<T>::output_size(Output output) const {
  if (output == Output::values) return this->n_features();
  return output == Output::transform ? this->state().network.size(this->structure().code_level) : 0;
}

template <class T>
void Autoencoder<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                              Workspace& scratch) const {
  const MlpState<T>& mlp = this->state();
  if (output == Output::values)
    return decode(mlp.net_inputs(x, rows, this->input_, scratch), out, scratch);
  const Index code = mlp.structure.code_level;
  copy(mlp.run(x, rows, this->input_, scratch, Purpose::prediction, code).values(code), out);
}

template <class T>
Array<T> Autoencoder<T>::inverse_transform(const Table& codes) const {
  const MlpState<T>& mlp = this->state();
  const Index code = mlp.structure.code_level;
  require(codes.cols == mlp.network.size(code), "the codes have ", codes.cols,
          " columns, but n_components is ", mlp.network.size(code));
  Array<T> out = make_result<T>(codes.rows, this->n_features());
  const Scaling unscaled(codes.cols);
  answer_rows(*this, codes.rows, [&](Range block, Workspace& scratch) {
    const Trace<T> trace = mlp.network.trace(block.count, Purpose::prediction, scratch);
    gather(codes, block, unscaled, trace.values(code));
    mlp.network.forward(mlp.parameters.data(), trace, Range{code, mlp.network.depth() - code});
    decode(trace.output(), out.view().slice(block), scratch);
  });
  return out;
}

template <class T>
double Autoencoder<T>::score(const Table& raw, const Table& sample_weight) const {
  require_cells(raw, "X");
  const Table x = this->encoded(raw);
  const Samples samples(x.rows, sample_weight);
  const Scaling unscaled(x.cols);
  const auto compare = [&](Selection rows, Workspace& scratch) {
    const View<T> copies = scratch.matrix<T>(rows.count, x.cols);
    this->state().to_predictions(this->state().net_inputs(x, rows, this->input_, scratch), copies);
    return Compared{gather<double>(x, rows, unscaled, scratch), copies, Range{0, rows.count}};
  };
  const double work = this->work_per_row();
  double share = 0;
  on_threads_of(*this, double(x.rows) * work,
                [&] { share = determination(x, samples, work, compare); });
  return share;
}

template <class T>
Array<T> Autoencoder<T>::score_samples(const Table& raw) const {
  const Table x = this->encoded(raw);
  const Scaling& input = this->input_;
  const MlpState<T>& mlp = this->state();
  Array<T> scores = make_result<T>(x.rows, 1);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const View<double> rows = gather<double>(x, block, input, scratch);
    const View<T> outputs = mlp.net_inputs(x, block, input, scratch);
    kernels<UnitKernels<T>>().activate(mlp.structure.output_activation, outputs);
    for (Index i = 0; i < block.count; ++i) {
      double sum = 0;
      for (Index j = 0; j < x.cols; ++j)
        sum += std::pow(rows(i, j) - input.apply(mlp.targets.undo(outputs(i, j), j), j), 2);
      scores[block.first + i] = T(-sum / double(x.cols));
    }
  });
  return scores;
}

template <class T>
void Autoencoder<T>::read_state(const Record& record) {
  Mlp<Unsupervised<T>>::read_state(record);
  require(this->structure().code_level > 0 && this->state().n_outputs() == this->n_inputs(),
          "the network is not an autoencoder");
}

template class Mlp<Classifier<float>>;
template class Mlp<Classifier<double>>;
template class Mlp<Regressor<float>>;
template class Mlp<Regressor<double>>;
template class Mlp<Unsupervised<float>>;
template class Mlp<Unsupervised<double>>;
template class MlpClassifier<float>;
template class MlpClassifier<double>;
template class MlpRegressor<float>;
template class MlpRegressor<double>;
template class Autoencoder<float>;
template class Autoencoder<double>;

}  // namespace ncfast
