#include "models/rbf/points.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "data/classes.hpp"

namespace ncfast::rbf {
namespace {

Array<double> pick(View<const double> from, const std::vector<Index>& rows) {
  Array<double> picked(length(rows), from.cols);
  for_blocks(picked.rows(), 20.0 * double(from.cols), [&](Range block, Workspace&) {
    for (Index i = block.first; i < block.end(); ++i)
      std::copy_n(from.row(rows[i]), from.cols, picked.view().row(i));
  });
  return picked;
}

// Lexicographic and stable. The first cell, which nearly always decides, is kept beside the index.
std::vector<std::pair<double, Index>> sorted_rows(View<const double> table) {
  std::vector<std::pair<double, Index>> order;
  for (Index i = 0; i < table.rows; ++i) order.emplace_back(table(i, 0), i);
  std::stable_sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    const double *left = table.row(a.second), *right = table.row(b.second);
    return std::lexicographical_compare(left, left + table.cols, right, right + table.cols);
  });
  return order;
}

}  // namespace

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
  for_blocks(samples.size(), 60.0 * double(width), [&](Range block, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    copy(problem.inputs_of(rows, scratch), table.view().slice(block).columns({0, d}));
    copy(problem.targets_of(rows, scratch), table.view().slice(block).columns({d, width - d}));
  });
  const auto row = [&](Index i) { return table.view().row(i); };

  Points points;
  std::vector<Index> inputs, targets;
  const double* last = nullptr;
  for (const auto& [first_cell, i] : sorted_rows(table.view())) {
    const Index agreeing = last ? std::mismatch(row(i), row(i + 1), last).first - row(i) : 0;
    if (agreeing < d) inputs.push_back(i);
    if (agreeing < width) {
      points.observations.push_back({length(inputs) - 1, 0});
      targets.push_back(i);
    }
    points.observations.back().weight += samples.weight(samples.rows()[i]);
    last = row(i);
  }
  points.x = pick(table.view().columns({0, d}), inputs);
  points.observed = pick(table.view().columns({d, width - d}), targets);
  points.average();
  return points;
}

Points Points::subset(const std::vector<Index>& kept) const {
  Points part;
  std::vector<Index> place(size(), -1), targets;
  for (Index i = 0; i < length(kept); ++i) place[kept[i]] = i;
  for (Index o = 0; o < length(observations); ++o) {
    if (place[observations[o].point] < 0) continue;
    part.observations.push_back({place[observations[o].point], observations[o].weight});
    targets.push_back(o);
  }
  part.x = pick(x.view(), kept);
  part.observed = pick(observed.view(), targets);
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

std::vector<int> Points::codes() const {
  std::vector<int> found;
  for (Index i = 0; i < size(); ++i) found.push_back(best_class(&y(i, 0), y.cols()));
  return found;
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
