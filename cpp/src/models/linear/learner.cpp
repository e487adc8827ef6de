#include "models/linear/learner.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/row_order.hpp"
#include "io/fields.hpp"

namespace ncfast {
namespace {

constexpr Index lesson_rows = 32;     // With the weights, they stay in the first-level cache.
constexpr double steady_rows = 1000;  // After these, an automatic rate falls as 1 / sqrt(rows).
constexpr double least_annealing = 0.01;

// Shuffled rows come from main memory, which takes as long as learning from them.
template <class T>
void look_ahead(const Table& x, Selection coming, Lesson<T>& lesson, Workspace& scratch) {
  lesson.upcoming_bytes = 0;
  if (x.sparse() || x.col_step != 1 || coming.count < lesson.x.rows) return;
  const Index size = element_bytes(x.dtype);
  const char** addresses = scratch.take<const char*>(coming.count);
  for (Index i = 0; i < coming.count; ++i)
    addresses[i] = static_cast<const char*>(x.data) + coming[i] * x.row_step * size;
  lesson.upcoming = addresses;
  lesson.upcoming_bytes = std::min<Index>(x.cols * size + line_bytes - size, 2048);
}

}  // namespace

void OnlineOptions::describe(Fields& fields) {
  IterativeOptions::describe(fields);
  fields.plain("shuffle", shuffle);
}

Scaling scaling_for(const Moments& moments, bool center, bool standardize) {
  if (center) return standardize ? moments.standardizing() : moments.centring();
  if (!standardize) return Scaling(length(moments.mean));
  Moments about_zero = moments;
  for (Index j = 0; j < length(moments.mean); ++j) {
    about_zero.variance[j] += moments.mean[j] * moments.mean[j];
    about_zero.mean[j] = 0;
  }
  return about_zero.standardizing();
}

double mean_squared_length(const Moments& moments, const Scaling& scaling) {
  double sum = 0;
  for (Index j = 0; j < scaling.size(); ++j)
    sum += std::pow(std::sqrt(moments.variance[j]) / scaling.scale()[j], 2) +
           std::pow(scaling.apply(moments.mean[j], j), 2);
  return sum;
}

// Few rows make a short pass, so more passes are needed to learn, and to see that learning ended.
Limits settling_limits(const Samples& samples) {
  return {Index(std::clamp(5e6 / double(samples.size()), 100.0, 5000.0)), 1e-4,
          Index(std::clamp(5000 / double(samples.size()), 2.0, 50.0)), 1};
}

template <class T>
void Learner<T>::allocate(Index units, Index features, bool bias) {
  require_memory(64.0 * double(units) * double(padded<T>(features + 1)),
                 join("a layer of ", units, " units"), "use fewer units or features");
  weights = PaddedMatrix<T>(units, features + bias);
}

template <class T>
void Learner<T>::require_same(bool same_rule, Index units, Index features, bool bias) const {
  require(same_rule && weights.rows() == units && weights.cols() == features + bias,
          "a fit that goes on from an earlier one needs the same rule, units and intercept");
}

template <class T>
bool Learner<T>::observe(const Moments& moments, Start start) {
  if (start != Start::warm) inputs.merge(moments);
  return std::exchange(warming_up, warming_up && start == Start::partial && !inputs.settled());
}

template <class T>
double Learner<T>::pass(Lesson<T> lesson, const Dataset& data, const Scaling& input,
                        const Scaling* targets, bool shuffle, bool falling) {
  const Samples& samples = data.samples;
  RowOrder order(samples, data.x.cols, shuffle, random);
  const double mean_weight = samples.total_weight() / double(samples.size());
  const Index features = input.size(), block_size = std::min(lesson_rows, samples.size());

  PaddedMatrix<T> x(block_size, weights.cols());
  Buffer<T> outputs(weights.rows() + lesson.classes), residual(padded<T>(weights.cols()));
  lesson.weights = weights.view();
  lesson.outputs = outputs.data();
  lesson.residual = residual.data();
  double loss = 0;
  walk_blocks({0, samples.size()}, block_size, [&](Range block, Workspace& scratch) {
    const Selection rows = order.take(block.count);
    lesson.x = x.view().slice({0, rows.count});
    gather(data.x, rows, input, x.view().slice({0, rows.count}).columns({0, features}));
    if (weights.cols() > features)
      for (Index i = 0; i < rows.count; ++i) x(i, features) = 1;
    if (targets) lesson.targets = gather<T>(data.y, rows, *targets, scratch, Missing::refuse, "y");
    if (lesson.classes > 0) lesson.codes = gather_codes(data, rows, scratch);
    lesson.row_weights = gather_weights<T>(samples, rows, scratch);
    lesson.rows_before = block.first;
    lesson.rate =
        T(falling ? rate * annealing / mean_weight / std::sqrt(1 + rows_seen / steady_rows) : rate);
    if (data.y.given()) prefetch(data.y, order.coming());
    look_ahead(data.x, order.coming(), lesson, scratch);
    loss += kernels<LinearKernels<T>>().learn(lesson);
    rows_seen += double(rows.count);
  });
  return loss / samples.total_weight();
}

template <class T>
void Learner<T>::settle(Driver& driver, bool automatic, double typical_loss,
                        FunctionRef<double()> one_pass, Report& report) {
  annealing = 1;
  Loop loop;
  loop.loss_floor = 1e-6 * typical_loss;
  loop.pass = [&](Index) {
    const double loss = one_pass();
    require(std::isfinite(loss) && layer().finite(), "the fit diverged at a learning_rate of ",
            rate, "; lower it, or leave it automatic");
    return Pass{loss};
  };
  loop.on_plateau = [&] {
    if (!automatic || annealing < least_annealing) return false;
    annealing /= 3;
    return true;
  };
  driver.run(loop, report);
}

template <class T>
Record Learner<T>::record() const {
  Record record;
  record.set_array("weights", weights.view());
  record.set_vector("random", std::vector<std::uint64_t>{random.state()});
  record.set_number("rows_seen", rows_seen);
  record.set_child("inputs", inputs.record());
  record.set_flag("warming_up", warming_up);
  record.set_number("rate", rate);
  return record;
}

template <class T>
Learner<T> Learner<T>::read(const Record& record, Index units, Index features) {
  const Array<T> weights = record.array<T>("weights", {units, Record::any});
  require(weights.cols() == features || weights.cols() == features + 1,
          "'weights' must have a column for each feature, and at most one more");
  return {PaddedMatrix<T>(weights.view()), Random(record.vector<std::uint64_t>("random", 1)[0]),
          record.number("rows_seen"),      Moments::read(record.child("inputs"), features),
          record.flag("warming_up"),       record.number("rate")};
}

template struct Learner<float>;
template struct Learner<double>;

}  // namespace ncfast
