#include "models/linear/learner.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/encoded.hpp"
#include "data/nonzeros.hpp"
#include "data/row_order.hpp"
#include "io/fields.hpp"
#include "kernels/product.hpp"

namespace ncfast {
namespace {

constexpr Index batch_rows = 32;  // With the weights, they stay in the first-level cache.

// Shuffled rows come from main memory, which takes as long as learning from them.
template <class T>
void look_ahead(const Table& x, Selection coming, RuleBatch<T>& batch, Workspace& scratch) {
  batch.upcoming_bytes = 0;
  if (x.sparse() || x.col_step != 1 || coming.count < batch.x.rows) return;
  const Index size = element_bytes(x.dtype);
  const char** addresses = scratch.take<const char*>(coming.count);
  for (Index i = 0; i < coming.count; ++i)
    addresses[i] = static_cast<const char*>(x.data) + coming[i] * x.row_step * size;
  batch.upcoming = addresses;
  batch.upcoming_bytes = std::min<Index>(x.cols * size + line_bytes - size, 2048);
}

}  // namespace

void OnlineOptions::describe(Fields& fields) {
  IterativeOptions::describe(fields);
  fields.plain("shuffle", shuffle);
}

double mean_squared_length(const Moments& moments, const Scaling& scaling) {
  double sum = 0;
  for (Index j = 0; j < scaling.size(); ++j)
    sum += std::pow(std::sqrt(moments.variance[j]) / scaling.scale()[j], 2) +
           std::pow(scaling.apply(moments.mean[j], j), 2);
  return sum;
}

LayerSummary summarise_inputs(const Dataset& data) {
  return {data.samples.size(), data.x.cols,
          mean_squared_length(data.inputs->seen.all(), data.scaling())};
}

template <class T>
void Learner<T>::allocate(const RulePlan& plan, Index inputs) {
  features = inputs;
  require_memory(64.0 * double(plan.units) * double(padded<T>(features + 1)),
                 join("a layer of ", plan.units, " units"), "use fewer units or features");
  weights = PaddedMatrix<T>(plan.units, features + plan.bias);
}

template <class T>
void Learner<T>::require_same(bool same_rule, const RulePlan& plan) const {
  require(same_rule && weights.rows() == plan.units && weights.cols() == features + plan.bias,
          "a fit that goes on from an earlier one needs the same rule, units and intercept");
}

template <class T>
double Learner<T>::pass(const RulePlan& plan, const Dataset& data, const Scaling* targets,
                        View<T> lag) {
  const Samples& samples = data.samples;
  RowOrder order(samples, data.x.cols, plan.shuffle, random);
  const double mean_weight = samples.total_weight() / double(samples.size());
  const Index block_size = std::min(batch_rows, samples.size());

  RuleBatch<T> batch;
  batch.rule = plan.rule;
  batch.activation = plan.activation;
  batch.largest_step = T(plan.largest_step);
  batch.classes = data.classes.size();
  batch.penalised = plan.shrink_share > 0 || plan.shrink_amount > 0 ? features : 0;
  batch.shrink_share = T(plan.shrink_share);
  batch.shrink_amount = T(plan.shrink_amount);
  // For sparse rows the weights lie by input, so that a cell finds all its units together.
  const bool sparse =
      skips_zeros(plan.rule) && batch.penalised == 0 && stays_sparse(data.x, data.scaling());
  const Workspace::Frame frame(thread_scratch());
  const auto transpose = kernels<ProductKernels<T>>().transpose;
  const auto laid_out = [&](View<T> by_unit) {
    if (!sparse || !by_unit.data) return by_unit;
    const View<T> by_input = thread_scratch().matrix<T>(by_unit.cols, by_unit.rows);
    transpose(by_unit, by_input);
    return by_input;
  };
  batch.weights = laid_out(weights.view());
  batch.lag = laid_out(lag);
  PaddedMatrix<T> x(sparse ? 0 : block_size, weights.cols());
  Buffer<T> outputs(weights.rows() + batch.classes), residual(padded<T>(batch.weights.cols));
  batch.outputs = outputs.data();
  batch.residual = residual.data();
  const Table cells = raw_view(data.x);
  double loss = 0;
  walk_blocks({0, samples.size()}, block_size, [&](Range block, Workspace& scratch) {
    const Selection rows = order.take(block.count);
    if (sparse) {
      batch.nonzeros = gather_nonzeros<T>(data.x, rows, data.scaling(), scratch);
    } else {
      batch.x = x.view().slice({0, rows.count});
      gather(data.x, rows, data.scaling(), x.view().slice({0, rows.count}).columns({0, features}));
      if (weights.cols() > features)
        for (Index i = 0; i < rows.count; ++i) x(i, features) = 1;
    }
    if (targets) batch.targets = gather<T>(data.y, rows, *targets, scratch, Missing::refuse, "y");
    if (batch.classes > 0) batch.codes = gather_codes(data, rows, scratch);
    batch.row_weights = gather_weights<T>(samples, rows, scratch);
    batch.rows_before = block.first;
    batch.rate = T(plan.falling ? rate * annealing / mean_weight * rate_decay(rows_seen) : rate);
    if (data.y.given()) prefetch(data.y, order.coming());
    if (!sparse) look_ahead(cells, order.coming(), batch, scratch);
    loss += kernels<LinearKernels<T>>().learn(batch);
    rows_seen += double(rows.count);
  });
  if (sparse) transpose(batch.weights, weights.view());
  if (sparse && lag.data) transpose(batch.lag, lag);
  return loss / samples.total_weight();
}

template <class T>
void Learner<T>::settle(Driver& driver, const RulePlan& plan, const Dataset& data,
                        double typical_loss, FunctionRef<double()> one_pass, Report& report) {
  Loop loop;
  loop.signature = [&] { return signature_of(data); };
  if (!driver.resumes(loop, report)) annealing = 1;
  loop.loss_floor = 1e-6 * typical_loss;
  loop.pass = [&](Index) {
    const double loss = one_pass();
    require(std::isfinite(loss) && layer().finite(), "the fit diverged at a learning_rate of ",
            rate, "; lower it, or leave it automatic");
    return Pass{loss};
  };
  loop.on_plateau = [&] {
    const std::optional<double> lower = plan.falling ? anneal(annealing) : std::nullopt;
    annealing = lower.value_or(annealing);
    return lower.has_value();
  };
  driver.run(loop, report);
}

template <class T>
Record Learner<T>::record() const {
  Record record;
  record.set_array("weights", weights.view());
  record.set_vector("random", std::vector<std::uint64_t>{random.state()});
  record.set_number("rows_seen", rows_seen);
  record.set_number("rate", rate);
  record.set_number("annealing", annealing);
  return record;
}

template <class T>
Learner<T> Learner<T>::read(const Record& record, Index units, Index features) {
  const Array<T> weights = record.array<T>("weights", {units, Record::any});
  require(weights.cols() == features || weights.cols() == features + 1,
          "'weights' must have a column for each feature, and at most one more");
  return {
      PaddedMatrix<T>(weights.view()), Random(record.vector<std::uint64_t>("random", 1)[0]),
      record.number("rows_seen"),      features,
      record.number("rate"),           record.has("annealing") ? record.number("annealing") : 1};
}

template struct Learner<float>;
template struct Learner<double>;

}  // namespace ncfast
