#include "models/linear/class_scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/remote.hpp"
#include "kernels/linear.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

// The flat sums are a padded matrix of these parts, then a weight for each class and the rows.
template <class D>
struct Sums {
  View<D> products, by_class;
  D* weights;
  D* rows;

  Sums(D* flat, View<const double> origins)
      : products{flat, origins.cols, origins.cols, padded_stride<double>(origins.cols)},
        by_class{products.row(origins.cols), origins.rows, origins.cols, products.stride},
        weights(by_class.row(origins.rows)),
        rows(weights + origins.rows) {}

  static Index size(View<const double> origins) {
    return (origins.cols + origins.rows) * padded_stride<double>(origins.cols) + origins.rows + 1;
  }
};

auto raw_inputs(const Dataset& data) {
  return [&data, raw = Scaling(data.x.cols)](Selection rows, Workspace& scratch) {
    return gather<double>(data.x, rows, raw, scratch, Missing::allow);
  };
}

const RemotePass origins_pass("class origins", [](const Part& part, const Record&) {
  const Dataset& data = part.data;
  return as_result(Array<double>(class_origins(data, raw_inputs(data), data.x.cols).view()));
});

const RemotePass scatter_pass("class sums", [](const Part& part, const Record& arguments) {
  const Dataset& data = part.data;
  const PaddedMatrix<double> origins(
      arguments.array<double>("origins", {data.classes.size(), data.x.cols}).view());
  return class_sums(data, raw_inputs(data), origins.view());
});

void require_room_for_scatter(Index width, Index classes) {
  require_memory(40.0 * double(width) * double(width + classes),
                 join("the covariance of ", width, " features"), "reduce the features first");
}

// Turns pairs of rows by angles that follow from their own cells. F'F stays as it is, but the rows
// of F no longer give away those of the data.
void mix_rows(View<double> factor) {
  std::uint64_t seed = 0;
  for (Index i = 0; i < factor.rows; ++i)
    seed = Random(seed ^ row_hash(View<const double>(factor), i)).bits();
  Random random(seed);
  Eigen::RowVectorXd kept(factor.cols);
  for (Index step = 1; step < factor.rows; step *= 2)
    for (Index i = 0; i < factor.rows; ++i) {
      check_interrupt();
      const double angle = random.uniform(0.4, 1.2), cosine = std::cos(angle),
                   sine = std::sin(angle);
      auto a = map(factor).row(i), b = map(factor).row((i + step) % factor.rows);
      kept = a;
      a = cosine * a + sine * b;
      b = cosine * b - sine * kept;
    }
}

// Welford's update: each row but the first of its class adds one row to the factor.
ClassScatter factored_scatter(const Dataset& data) {
  const Index count = data.samples.size(), width = data.x.cols;
  require_memory(32.0 * double(count) * double(width),
                 join("Fisher's discriminant on ", width, " features"),
                 "reduce the features first");
  ClassScatter scatter{std::vector<double>(data.classes.size()),
                       Array<double>(data.classes.size(), width),
                       {},
                       double(count)};
  PaddedMatrix<double> factor(count, width);
  Index used = 0;
  const auto read = raw_inputs(data);
  walk_blocks({0, count}, 1, [&](Range block, Workspace& scratch) {
    const Selection row = data.samples.rows().slice(block);
    const double weight = data.samples.weight(row[0]);
    double& earlier = scatter.weights[data.code(row[0])];
    auto mean = map(scatter.means).row(data.code(row[0]));
    auto shift = map(factor).row(used);
    shift = map(read(row, scratch)) - mean;
    mean += weight / (earlier + weight) * shift;
    shift *= std::sqrt(earlier * weight / (earlier + weight));
    used += earlier > 0;
    earlier += weight;
  });
  scatter.factor = PaddedMatrix<double>(factor.view().slice({0, std::max<Index>(used, 1)}));
  mix_rows(scatter.factor.view());
  return scatter;
}

// The upper triangle of the scatter, whichever way it is kept.
PaddedMatrix<double> whole_scatter(const ClassScatter& scatter) {
  if (!scatter.factored()) return scatter.within;
  require_room_for_scatter(scatter.means.cols(), scatter.means.rows());
  PaddedMatrix<double> within(scatter.means.cols(), scatter.means.cols());
  add_gram(scatter.factor.view(), within.view());
  return within;
}

}  // namespace

PaddedMatrix<double> class_origins(const Dataset& data, FeatureMap features, Index width) {
  PaddedMatrix<double> origins(data.classes.size(), width);
  std::vector<bool> seen(origins.rows());
  const Selection rows = data.samples.rows();
  for (Index i = 0, missing = origins.rows(); i < rows.count && missing > 0; ++i) {
    const int code = data.code(rows[i]);
    if (seen[code]) continue;
    seen[code] = true;
    --missing;
    const Workspace::Frame frame(thread_scratch());
    copy(features(rows.slice({i, 1}), thread_scratch()), origins.view().slice({code, 1}));
  }
  map(origins) = map(origins).array().isNaN().select(0, map(origins));
  return origins;
}

Buffer<double> class_sums(const Dataset& data, FeatureMap features, View<const double> origins) {
  const Index width = origins.cols;
  // A narrow block stays in the first-level cache; a wide one must pay for reading the products.
  const Index block_size = width <= 128 ? 48 : 256;
  const auto add_chunk = [&](Range chunk, double* flat) {
    const Sums<double> sums(flat, origins);
    walk_blocks(chunk, block_size, [&](Range block, Workspace& scratch) {
      const Selection rows = data.samples.rows().slice(block);
      const View<double> x = features(rows, scratch);
      const int* codes = gather_codes(data, rows, scratch);
      const double* weights = gather_weights<double>(data.samples, rows, scratch);
      kernels<LinearKernels<double>>().center_by_class(x, codes, weights, origins, sums.by_class);
      add_gram(x, sums.products);
      for (Index i = 0; i < rows.count; ++i) sums.weights[codes[i]] += weights ? weights[i] : 1;
    });
    *sums.rows += double(chunk.count);
  };
  return sum_chunks(data.samples.size(), Sums<double>::size(origins),
                    double(width) * double(width + 80), add_chunk);
}

ClassScatter ClassScatter::from_sums(const Buffer<double>& flat, View<const double> origins) {
  const Sums<const double> sums(flat.data(), origins);
  ClassScatter scatter{{sums.weights, sums.weights + origins.rows},
                       Array<double>(origins),
                       PaddedMatrix<double>(sums.products),
                       *sums.rows};
  PaddedMatrix<double> shifts(origins.rows, origins.cols);
  for (Index c = 0; c < origins.rows; ++c) {
    if (sums.weights[c] == 0) continue;
    map(scatter.means).row(c) += map(sums.by_class).row(c) / sums.weights[c];
    map(shifts).row(c) = map(sums.by_class).row(c) / std::sqrt(sums.weights[c]);
  }
  add_gram(shifts.view(), scatter.within.view(), -1);
  auto variances = map(scatter.within).diagonal();
  variances = (variances.array() < 0).select(0, variances);
  return scatter;
}

ClassScatter ClassScatter::of(const Dataset& data, FeatureMap features, Index width) {
  const PaddedMatrix<double> origins = class_origins(data, features, width);
  return from_sums(class_sums(data, features, origins.view()), origins.view());
}

ClassScatter ClassScatter::of_inputs(const Dataset& data) {
  const Index classes = data.classes.size(), width = data.x.cols;
  if (!data.samples.remote() && is_wide(data.samples.size(), width)) return factored_scatter(data);
  require_room_for_scatter(width, classes);
  if (!data.samples.remote()) return of(data, raw_inputs(data), width);
  // Any row of a class will do as its origin, but a part that lacks the class offers zeros.
  const Array<double> offers = origins_pass.stack(data.samples, {}, width);
  Array<double> origins(classes, width);
  for (Index i = 0; i < offers.rows(); ++i)
    if (origins.eigen().row(i % classes).isZero(0))
      origins.eigen().row(i % classes) = offers.eigen().row(i);
  Record arguments;
  arguments.set_array("origins", origins.view());
  return from_sums(scatter_pass.sum(data.samples, arguments), origins.view());
}

void ClassScatter::merge(const ClassScatter& other) {
  PaddedMatrix<double> shifts(means.rows(), means.cols());
  for (Index c = 0; c < means.rows(); ++c) {
    if (other.weights[c] == 0) continue;
    const double share = other.weights[c] / (weights[c] + other.weights[c]);
    auto shift = map(shifts).row(c);
    shift = map(other.means).row(c) - map(means).row(c);
    map(means).row(c) += share * shift;
    shift *= std::sqrt(share * weights[c]);
    weights[c] += other.weights[c];
  }
  rows += other.rows;
  const Index stacked = factor.rows() + other.factor.rows() + shifts.rows();
  if (factored() && other.factored() && is_wide(stacked, means.cols())) {
    PaddedMatrix<double> both(stacked, means.cols());
    map(both) << map(factor), map(other.factor), map(shifts);
    mix_rows(both.view());
    factor = std::move(both);
    return;
  }
  if (factored()) within = whole_scatter(*this);
  factor = {};
  add_gram(shifts.view(), within.view());
  if (other.factored())
    add_gram(other.factor.view(), within.view());
  else
    map(within).triangularView<Eigen::Upper>() += map(other.within);
}

std::vector<double> ClassScatter::squares() const {
  std::vector<double> diagonal(means.cols());
  if (!factored()) map(diagonal) = map(within).diagonal();
  for (Index i = 0; i < factor.rows(); ++i) map(diagonal) += map(factor).row(i).cwiseAbs2();
  return diagonal;
}

bool ClassScatter::finite() const {
  const std::vector<double> diagonal = squares();
  return map(diagonal).allFinite() && map(means).allFinite();
}

double ClassScatter::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

double ClassScatter::degrees_of_freedom() const {
  const auto present =
      std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  return std::max(1.0, std::max(total_weight(), rows) - double(present));
}

PaddedMatrix<double> ClassScatter::covariance() const {
  PaddedMatrix<double> pooled = whole_scatter(*this);
  map(pooled).triangularView<Eigen::StrictlyLower>().setZero();
  map(pooled) *= 1 / total_weight();
  return pooled;
}

Moments ClassScatter::moments() const {
  const Index width = means.cols();
  Moments all;
  for (Index c = 0; c < means.rows(); ++c) {
    if (weights[c] == 0) continue;
    Moments centre{std::vector<double>(width, weights[c]),
                   {&means(c, 0), &means(c, 0) + width},
                   std::vector<double>(width, 0.0)};
    centre.assume_normal();
    all.merge(centre);
  }
  const std::vector<double> diagonal = squares();
  for (Index j = 0; j < width; ++j) all.variance[j] += diagonal[j] / all.weight[j];
  all.rows = rows;
  all.assume_normal();
  return all;
}

Record ClassScatter::record() const {
  PaddedMatrix<double> whole = within;
  mirror_upper(whole.view());
  Record record;
  record.set_vector("weights", weights);
  record.set_array("means", means.view());
  record.set_array(factored() ? "factor" : "within",
                   factored() ? factor.view() : std::as_const(whole).view());
  record.set_number("rows", rows);
  return record;
}

ClassScatter ClassScatter::read(const Record& record, Index classes, Index width) {
  ClassScatter scatter{record.vector<double>("weights", classes),
                       record.array<double>("means", {classes, width}),
                       {},
                       record.number("rows")};
  if (record.has("factor")) {
    scatter.factor =
        PaddedMatrix<double>(record.array<double>("factor", {Record::any, width}).view());
    require(scatter.factored(), "'factor' must not be empty");
  } else {
    scatter.within = PaddedMatrix<double>(record.array<double>("within", {width, width}).view());
  }
  require(*std::min_element(scatter.weights.begin(), scatter.weights.end()) >= 0 &&
              scatter.total_weight() > 0,
          "'weights' must not be negative, or all zero");
  return scatter;
}

}  // namespace ncfast
