// The public RBF classes, over RbfState.
#include <algorithm>
#include <cmath>
#include <ncfast/rbf.hpp>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/encoded.hpp"
#include "data/encoder_plan.hpp"
#include "data/encoding_names.hpp"
#include "data/inputs.hpp"
#include "data/moments.hpp"
#include "data/remote.hpp"
#include "data/wild_targets.hpp"
#include "io/word_or_array.hpp"
#include "models/common/answers.hpp"
#include "models/common/self_tuning.hpp"
#include "models/rbf/plan.hpp"
#include "models/rbf/state.hpp"
#include "train/names.hpp"
#include "train/output_slopes.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

constexpr Index highest_degree = 10;

template <class Base>
constexpr bool classifies = std::is_base_of_v<Classifier<typename Base::Scalar>, Base>;

Scaling target_scaling(const RbfOptions& options, const Dataset& data) {
  if (data.classes.size() > 0) return Scaling(score_columns(data.classes.size()));
  const Moments moments = measure(data.y, data.samples, Missing::refuse, "y");
  if (!options.standardize) return Scaling(data.y.cols);
  // Centring would be a bias, which a network without a tail must not have.
  const Scaling scaling = moments.standardizing_targets();
  if (options.degree.value_or(0) >= 0) return scaling;
  std::vector<double> scale = scaling.scale();
  for (Index k = 0; k < data.y.cols; ++k) scale[k] = std::hypot(scale[k], scaling.mean()[k]);
  return Scaling(std::vector<double>(data.y.cols), std::move(scale));
}

bool same_functions(const RbfOptions& options, const RbfChoices& fitted) {
  return options.kernel.value_or(fitted.kernel) == fitted.kernel &&
         options.degree.value_or(fitted.degree) == fitted.degree &&
         options.width_mode.value_or(fitted.width_mode) == fitted.width_mode;
}

RbfState train_rbf(const RbfOptions& options, const Dataset& data, const RbfState* previous,
                   Report& report) {
  const Scaling& input = data.scaling();
  require(options.fine_tune || !options.evidence, "alpha='evidence' needs fine_tune=True");
  if (options.fine_tune) require_local(data.samples, "fine_tune", "turn it off");
  if (options.centers == RbfCenters::all)
    require_local(data.samples, "centers='all'", "use centers='kmeans'");
  require(!previous || same_functions(options, previous->choices),
          "a fit that goes on from an earlier one needs the same kernel, degree and width_mode");

  const rbf::Problem all{data, input, previous ? previous->targets : target_scaling(options, data)};
  Random random = Random::from_seed(options.random_state);
  if (!options.fine_tune) {
    auto [state, loss] = rbf::build_network(options, all, random);
    report = {1, loss, Curve({loss}), {}, true, "solved"};
    return std::move(state);
  }
  const Start start = previous ? Start::warm : Start::fresh;
  const std::uint64_t split_seed = previous ? previous->split_seed : random.bits();
  const FitRows rows = divide_rows<double>(
      data, {false, options.early_stopping, options.validation_fraction}, start, split_seed);
  const rbf::Problem training{rows.training, input, all.targets},
      validation{rows.validation, input, all.targets};
  RbfState state = previous ? *previous : rbf::build_network(options, training, random).state;
  state.split_seed = split_seed;
  rbf::fine_tune(options, training, validation, start, state, report);
  return state;
}

Dataset without_wild_targets(Dataset data) {
  const std::vector<Index> wild =
      data.samples.remote() ? std::vector<Index>() : lone_wild_targets(data);
  if (wild.empty()) return data;
  RowIds kept;
  for (Index i = 0; i < data.samples.size(); ++i)
    if (std::count(wild.begin(), wild.end(), i) == 0) kept.push_back(RowId(data.samples.rows()[i]));
  data.samples = data.samples.subset(std::move(kept));
  return data;
}

// The inputs of a feature share a width, and all the rows may give it more than a sample did.
std::vector<double> carried_widths(const std::vector<double>& widths, const Encoder& from,
                                   const Encoder& to) {
  const double widest = *std::max_element(widths.begin(), widths.end());
  std::vector<double> carried;
  for (Index j = 0; j < to.n_features(); ++j)
    carried.insert(carried.end(), to.columns()[j].width(),
                   from.columns()[j].width() > 0 ? widths[from.start(j)] : widest);
  return carried;
}

std::vector<double> read_widths(const Record& record, const char* name, Index size) {
  const std::vector<double> widths = record.vector<double>(name, size);
  for (const double width : widths) require(width > 1e-150, "'", name, "' must be positive");
  return widths;
}

}  // namespace

void RbfOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  fields.automatic("n_centers", n_centers, size_bounds);
  describe_word_or_array(fields, "centers", centers, rbf_center_names, given_centers);
  fields.automatic("width", width, at_least(1e-100).at_most(1e100));
  fields.automatic("width_mode", width_mode, rbf_width_names);
  fields.automatic("kernel", kernel, rbf_kernel_names);
  fields.automatic("degree", degree, at_least(-1).at_most(highest_degree));
  fields.automatic("penalty", penalty, rbf_penalty_names);
  fields.optional("error_goal", error_goal, at_least(0).at_most(1));
  fields.plain("fine_tune", fine_tune);
  fields.automatic("ignore_wild_targets", ignore_wild_targets);
}

template <class Base>
const RbfState& Rbf<Base>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class Base>
const RbfChoices& Rbf<Base>::choices() const {
  return state().choices;
}

template <class Base>
Array<double> Rbf<Base>::centers() const {
  Array<double> raw = state().basis.centers();
  this->input_.undo(raw.view(), raw.view());
  return raw;
}

template <class Base>
Array<double> Rbf<Base>::widths() const {
  const rbf::Widths& factors = state().basis.widths();
  Array<double> widths(length(factors.of_center), length(factors.of_input));
  for (Index j = 0; j < widths.rows(); ++j)
    for (Index k = 0; k < widths.cols(); ++k)
      widths(j, k) = factors.of_center[j] * factors.of_input[k];
  return widths;
}

template <class Base>
Array<int> Rbf<Base>::tail_powers() const {
  return rbf::Tail(this->n_inputs(), std::max<Index>(0, choices().degree)).powers(this->n_inputs());
}

template <class Base>
Array<double> Rbf<Base>::coef() const {
  const RbfState& network = state();
  const Index units = network.basis.units();
  Array<double> coef(std::max(network.basis.size(), units + 1), network.coef.cols());
  for (Index k = 0; k < coef.cols(); ++k) {
    for (Index j = 0; j < network.basis.size(); ++j)
      coef(j, k) = network.coef(j, k) * network.targets.scale()[k];
    coef(units, k) += network.targets.mean()[k];
  }
  return coef;
}

template <class Base>
Array<typename Base::Scalar> Rbf<Base>::jacobian(const Table& raw) const {
  const Table x = this->encoded(raw);
  const RbfState& network = state();
  const Index outputs = network.coef.cols();
  Array<T> result = make_result<T>(x.rows, outputs * raw.cols);
  const auto differentiate = [&](Range rows, Workspace& scratch) {
    const rbf::Trace trace(network.basis, network.coef.view(),
                           gather<double>(x, rows, this->input_, scratch), scratch);
    const OutputSlopes<double> slopes(rbf::output_activation(classifies<Base>, outputs),
                                      trace.outputs(), scratch);
    for (Index k = 0; k < outputs; ++k) {
      const Workspace::Frame frame(scratch);
      slopes.derivative(k, trace.outputs());
      const View<double> gradient = trace.input_gradient(trace.outputs());
      for (Index i = 0; i < rows.count; ++i) {
        const auto by_input = [&](Index j) {
          return gradient(i, j) * network.targets.scale()[k] * this->input_.inverse_scale()[j];
        };
        chain_to_features(x, rows.first + i, by_input, &result(rows.first + i, k * raw.cols));
      }
    }
  };
  answer_rows(*this, x.rows, double(outputs + 1) * work_per_row(), differentiate);
  return result;
}

template <class Base>
Index Rbf<Base>::output_size(Output output) const {
  if (output == Output::transform) return state().basis.units();
  if constexpr (classifies<Base>)
    if (output == Output::probabilities) return this->classes_.size();
  return output == (classifies<Base> ? Output::scores : Output::values) ? state().coef.cols() : 0;
}

template <class Base>
double Rbf<Base>::work_per_row() const {
  return state().basis.work_per_row() + 2.0 * double(state().coef.rows() * state().coef.cols());
}

template <class Base>
void Rbf<Base>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                         Workspace& scratch) const {
  const RbfState& network = state();
  const View<double> inputs = gather<double>(x, rows, this->input_, scratch);
  if (output == Output::transform) {
    const View<double> responses = scratch.matrix<double>(rows.count, out.cols);
    network.basis.activations(inputs, {0, out.cols}, responses, scratch);
    return copy(responses, out);
  }
  const View<double> net = network.basis.predict(inputs, network.coef.view(), scratch);
  if (output != Output::probabilities) return network.targets.undo(net, out);
  kernels<UnitKernels<double>>().activate(rbf::output_activation(true, net.cols), net);
  copy(net, out.columns({out.cols - net.cols, net.cols}));
  if (net.cols == 1)
    for (Index i = 0; i < out.rows; ++i) out(i, 0) = T(1 - net(i, 0));
}

// Centres and widths that the user names are meant for the columns as they are. Distances do not
// depend on the origin, so centring is always safe, and keeps their digits.
template <class Base>
InputPolicy Rbf<Base>::input_policy() const {
  const RbfOptions& options = network_options();
  InputPolicy policy = supervised_inputs(options);
  policy.center = true;
  policy.prefers_linear = options.width || !options.given_centers.empty();
  return policy;
}

template <class Base>
bool Rbf<Base>::warm_starts() {
  return network_options().fine_tune && Base::warm_starts();
}

template <class Base>
void Rbf<Base>::train(const Dataset& data, Start start) {
  const RbfState* previous = start == Start::warm ? state_.get() : nullptr;
  const RbfOptions& options = network_options();
  const bool ignores_wild = options.ignore_wild_targets.value_or(!options.alpha);
  RbfState trained =
      train_rbf(options, ignores_wild ? without_wild_targets(data) : data, previous, this->report_);
  if (!classifies<Base>) trained.settled.set_flag("ignore_wild_targets", ignores_wild);
  // Naming a width would otherwise change what "auto" means.
  if (!input_policy().prefers_linear)
    trained.settled.set_text("encoding", name_of(data.inputs->encoder->encoding(), encoding_names));
  state_ = std::make_shared<const RbfState>(std::move(trained));
}

// Arrays of centres or widths are meant for the columns and rows of the whole table, and an exact
// fit to some of the rows tells little about one to all. With very many units a trial takes too
// long.
template <class Base>
bool Rbf<Base>::plan_trials(const Dataset& data, TrialPlan&) const {
  const RbfOptions& options = network_options();
  const bool has_arrays =
      !options.given_centers.empty() || (options.width && options.width->size() != 1);
  const bool on_rows = options.centers == RbfCenters::all;
  const Index units = on_rows ? data.samples.size() : options.n_centers.value_or(0);
  if (units > rbf::tuning::most_automatic_units) return false;
  if ((options.fine_tune || on_rows) && data.samples.remote()) return false;
  return rbf::leaves_choices(options) && !has_arrays && !rbf::is_exact(options);
}

template <class Base>
Settlement<typename Base::Scalar> Rbf<Base>::search(Trials<T>& trials) const {
  Settlement<T> found = assess_own_choices<T>(*this, trials);
  const Dataset &all = trials.all(), &sample = trials.sample();
  const bool sampled =
      !all.inputs && (all.samples.remote() || sample.samples.size() < all.samples.size());
  if (!sampled || !found.options.has("width")) return found;
  const std::vector<double> widths = found.options.template vector<double>("width");
  if (widths.size() == 1) return found;
  const Survey whole = plan_encoder(all, this->input_options(), input_policy(), false);
  found.options.set_vector("width",
                           carried_widths(widths, *sample.inputs->encoder, *whole.encoder));
  return found;
}

template <class Base>
Record Rbf<Base>::settled_options() const {
  return this->assessment() ? Base::settled_options() : state().settled;
}

template <class Base>
void Rbf<Base>::write_state(Record& record) const {
  Base::write_state(record);
  const RbfState& network = state();
  record.set_array("centers", network.basis.centers().view());
  record.set_vector("center_widths", network.basis.widths().of_center);
  record.set_vector("input_widths", network.basis.widths().of_input);
  record.set_array("coef", network.coef.view());
  network.targets.write(record, "target");
  write_choices(network.choices, record);
  record.set_number("logit_scale", network.logit_scale);
  record.set_vector("split_seed", std::vector<std::uint64_t>{network.split_seed});
  record.set_child("settled", network.settled);
}

template <class Base>
void Rbf<Base>::read_state(const Record& record) {
  Base::read_state(record);
  const Index features = this->n_inputs();
  Index outputs;
  if constexpr (classifies<Base>)
    outputs = score_columns(this->classes_.size());
  else
    outputs = this->n_outputs_;
  RbfChoices choices{RbfKernel(read_choice(record, "kernel", rbf_kernel_names)),
                     RbfWidths(read_choice(record, "width_mode", rbf_width_names)),
                     RbfPenalty(read_choice(record, "penalty", rbf_penalty_names)),
                     record.integer("degree", -1, highest_degree),
                     record.number("alpha"),
                     {}};
  if (record.has("cv_error")) choices.cv_error = record.number("cv_error");
  Array<double> centers = record.array<double>("centers", {Record::any, features});
  const Array<double> coef = record.array<double>("coef", {Record::any, outputs});
  const Index units = centers.rows();
  require(units > 0 && double(coef.rows() - units) == rbf::Tail::count(features, choices.degree),
          "'coef' must have a row for each centre and each monomial");
  const double logit_scale = record.number("logit_scale");
  require(choices.alpha >= 0 && logit_scale > 0, "'alpha' and 'logit_scale' must not be negative");
  rbf::Widths widths{read_widths(record, "center_widths", units),
                     read_widths(record, "input_widths", features)};
  state_ = std::make_shared<const RbfState>(
      RbfState{{choices.kernel, std::move(centers), std::move(widths), {features, choices.degree}},
               PaddedMatrix<double>(coef.view()),
               Scaling::read(record, "target", outputs),
               choices,
               logit_scale,
               record.vector<std::uint64_t>("split_seed", 1)[0],
               record.has("settled") ? record.child("settled") : Record()});
}

void write_choices(const RbfChoices& choices, Record& record) {
  record.set_text("kernel", name_of(choices.kernel, rbf_kernel_names));
  record.set_text("width_mode", name_of(choices.width_mode, rbf_width_names));
  record.set_text("penalty", name_of(choices.penalty, rbf_penalty_names));
  record.set_integer("degree", choices.degree);
  record.set_number("alpha", choices.alpha);
  if (choices.cv_error) record.set_number("cv_error", *choices.cv_error);
}

template class Rbf<Classifier<float>>;
template class Rbf<Classifier<double>>;
template class Rbf<Regressor<float>>;
template class Rbf<Regressor<double>>;
template class RbfClassifier<float>;
template class RbfClassifier<double>;
template class RbfRegressor<float>;
template class RbfRegressor<double>;

}  // namespace ncfast
