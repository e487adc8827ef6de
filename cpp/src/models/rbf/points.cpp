#include "models/rbf/points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "data/classes.hpp"

namespace ncfast::rbf {
namespace {

// Collects rows of one width.
class RowList {
 public:
  explicit RowList(Index cols) : cols_(cols) {}
  void add(const double* row) { values_.insert(values_.end(), row, row + cols_); }
  Array<double> array() const {
    return Array<double>(View<const double>{values_.data(), length(values_) / cols_, cols_, cols_});
  }

 private:
  Index cols_;
  std::vector<double> values_;
};

}  // namespace

Problem Problem::with(Samples samples) const {
  Problem part = *this;
  part.data.samples = std::move(samples);
  return part;
}

View<double> Problem::targets_of(Selection rows, Workspace& scratch, double off) const {
  if (!classifies()) return gather<double>(data.y, rows, targets, scratch, Missing::refuse, "y");
  const View<double> indicators = scratch.matrix<double>(rows.count, outputs());
  gather_one_hot(data.y, rows, indicators, off);
  return indicators;
}

Points Points::collect(const Problem& problem) {
  const Samples& samples = problem.data.samples;
  const Index d = problem.input.size(), width = d + problem.outputs();
  Array<double> table(samples.size(), width);
  walk_blocks({0, samples.size()}, 96, [&](Range block, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    copy(problem.inputs_of(rows, scratch), table.view().slice(block).columns({0, d}));
    copy(problem.targets_of(rows, scratch), table.view().slice(block).columns({d, width - d}));
  });
  const auto row = [&](Index i) { return table.view().row(i); };
  std::vector<Index> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::lexicographical_compare(row(a), row(a + 1), row(b), row(b + 1));
  });

  Points points;
  RowList inputs(d), targets(width - d);
  Index point = -1;
  const double* last = nullptr;
  for (const Index i : order) {
    const Index agreeing = last ? std::mismatch(row(i), row(i + 1), last).first - row(i) : 0;
    if (agreeing < d) {
      ++point;
      inputs.add(row(i));
    }
    if (agreeing < width) {
      points.observations.push_back({point, 0});
      targets.add(row(i) + d);
    }
    points.observations.back().weight += samples.weight(samples.rows()[i]);
    last = row(i);
  }
  points.x = inputs.array();
  points.observed = targets.array();
  points.average();
  return points;
}

Points Points::thinned(Index most, Random& random) const {
  if (size() <= most) return *this;
  Points part;
  RowList inputs(x.cols()), targets(y.cols());
  std::vector<Index> place(size(), -1);
  Index kept = 0;
  for (const Index point : draw_places(size(), most, random)) {
    place[point] = kept++;
    inputs.add(&x(point, 0));
  }
  for (Index o = 0; o < length(observations); ++o) {
    if (place[observations[o].point] < 0) continue;
    part.observations.push_back({place[observations[o].point], observations[o].weight});
    targets.add(&observed(o, 0));
  }
  part.x = inputs.array();
  part.observed = targets.array();
  part.average();
  return part;
}

void Points::average() {
  weight.assign(size(), 0);
  y = Array<double>(size(), observed.cols());
  for (Index o = 0; o < length(observations); ++o) {
    const auto [point, amount] = observations[o];
    total_weight += amount;
    weight[point] += amount;
    for (Index k = 0; k < y.cols(); ++k)
      y(point, k) += amount / weight[point] * (observed(o, k) - y(point, k));
  }
}

double Points::radius() const {
  double sum = 0;
  for (Index i = 0; i < size(); ++i)
    for (Index k = 0; k < x.cols(); ++k) sum += weight[i] / total_weight * x(i, k) * x(i, k);
  return size() > 1 && sum > 0 ? std::sqrt(sum) : 1;
}

double Points::scatter() const {
  double sum = 0;
  for (Index o = 0; o < length(observations); ++o)
    for (Index k = 0; k < y.cols(); ++k)
      sum += observations[o].weight * std::pow(observed(o, k) - y(observations[o].point, k), 2);
  return sum;
}

Array<double> Points::held_out_errors(View<const double> residuals,
                                      const std::vector<double>& slack) const {
  Array<double> errors(observed.rows(), observed.cols());
  for (Index o = 0; o < errors.rows(); ++o) {
    const Index point = observations[o].point;
    const double share = observations[o].weight / weight[point];
    for (Index k = 0; k < errors.cols(); ++k)
      errors(o, k) =
          (observed(o, k) - y(point, k) + residuals(point, k)) / (1 - share + share * slack[point]);
  }
  return errors;
}

double Points::mean_square(const Array<double>& errors) const {
  double sum = 0;
  for (Index o = 0; o < errors.rows(); ++o)
    for (Index k = 0; k < errors.cols(); ++k)
      sum += observations[o].weight * errors(o, k) * errors(o, k);
  return sum / (total_weight * double(errors.cols()));
}

}  // namespace ncfast::rbf
