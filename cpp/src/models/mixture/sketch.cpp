#include "models/mixture/sketch.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"
#include "linalg/eigen.hpp"
#include "models/mixture/inference.hpp"
#include "models/mixture/plan.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;
using Group = Sketch::Group;

// Ward's cost, over the features that both groups have.
double merging_cost(const Group& a, const Group& b, const Scaling& scaling) {
  double distance = 0, shared = 0;
  for (Index j = 0; j < scaling.size(); ++j) {
    if (a.present[j] == 0 || b.present[j] == 0) continue;
    const double difference = (a.mean[j] - b.mean[j]) * scaling.inverse_scale()[j];
    distance += difference * difference;
    ++shared;
  }
  const double m = std::min(a.rows, most_counted_rows), n = std::min(b.rows, most_counted_rows);
  return (shared > 0 ? distance / shared : 1) * m * n / (m + n);
}

// Chan's update. `other` has no scatter if it is a single row.
void absorb(Group& group, const Group& other) {
  const Index features = length(group.mean);
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(features);
  for (Index j = 0; j < features; ++j) {
    if (other.present[j] == 0) continue;
    const double share = other.present[j] / (group.present[j] + other.present[j]);
    shift[j] = (other.mean[j] - group.mean[j]) * std::sqrt(share * group.present[j]);
    group.mean[j] += share * (other.mean[j] - group.mean[j]);
    group.present[j] += other.present[j];
  }
  if (length(group.scatter) == features)
    map(group.scatter) += shift.cwiseAbs2();
  else
    map(View<double>{group.scatter.data(), features, features, features}) +=
        shift.lazyProduct(shift.transpose());
  if (!other.scatter.empty()) map(group.scatter) += map(other.scatter);
  group.rows += other.rows;
  group.weight += other.weight;
}

}  // namespace

Sketch::Sketch(const Gaussians& gaussians, const Scaling& scaling, double rows, double weight,
               const std::vector<Index>& unseen) {
  Gaussians raw = gaussians;
  raw.means = to_raw(raw.means, scaling);
  scale_covariances(raw, scaling.scale());
  std::vector<double> seen(raw.features(), 1.0);
  for (const Index j : unseen) seen[j] = 0;
  scale_covariances(raw, seen);
  for (Index k = 0; k < raw.size(); ++k) {
    if (raw.weights[k] == 0) continue;
    Group group{rows * raw.weights[k], weight * raw.weights[k], seen, seen,
                std::vector<double>(raw.covariances.cols())};
    map(group.present) *= group.weight;
    map(group.mean) = map(raw.means).row(k);
    map(group.scatter) = group.weight * map(raw.covariances).row(k);
    groups_.push_back(std::move(group));
  }
}

double Sketch::rows() const {
  double sum = 0;
  for (const Group& group : groups_) sum += group.rows;
  return sum;
}

Sketch::Pair Sketch::nearest(const Group& group, Index first, Index end,
                             const Scaling& scaling) const {
  Pair best;
  for (Index k = first; k < end; ++k)
    if (const double cost = merging_cost(groups_[k], group, scaling);
        &groups_[k] != &group && (cost < best.cost || std::isinf(best.cost)))
      best = {cost, k, 0};
  return best;
}

Sketch::Pair Sketch::closest_pair(const Scaling& scaling) const {
  Pair best{HUGE_VAL, 0, 1};
  for (Index k = 1; k < length(groups_); ++k) {
    check_interrupt();
    if (const Pair pair = nearest(groups_[k], 0, k, scaling); pair.cost < best.cost)
      best = {pair.cost, pair.kept, k};
  }
  return best;
}

void Sketch::merge(Pair pair) {
  absorb(groups_[pair.kept], groups_[pair.absorbed]);
  groups_.erase(groups_.begin() + pair.absorbed);
}

void Sketch::add(const Dataset& batch, bool dense, Index most_groups, Index most_rows,
                 Random& random) {
  const Scaling& scaling = batch.scaling();
  const Index features = scaling.size();
  const Scaling unscaled(features);
  const RowIds drawn = draw_rows(batch.samples, most_rows, random);
  Group row{double(batch.samples.size()) / double(length(drawn)),
            0,
            std::vector<double>(features),
            std::vector<double>(features),
            {}};
  double last_merge = 0;  // The next is seldom cheaper, and finding it compares all pairs.
  walk_blocks({0, length(drawn)}, 24, [&](Range block, Workspace& scratch) {
    const Selection some(drawn.data() + block.first, block.count);
    const View<double> x = gather<double>(batch.x, some, unscaled, scratch, Missing::allow);
    for (Index i = 0; i < x.rows; ++i) {
      const auto cells = map(x.row(i), features).array();
      if (cells.isNaN().all()) continue;
      row.weight = row.rows * batch.samples.weight(some[i]);
      map(row.present) = row.weight * (cells == cells).cast<double>();
      map(row.mean) = cells.isNaN().select(0, cells);
      if (const Pair home = nearest(row, 0, length(groups_), scaling); home.cost <= last_merge) {
        absorb(groups_[home.kept], row);
        continue;
      }
      groups_.emplace_back(row).scatter.resize(dense ? features * features : features);
      if (length(groups_) <= most_groups) continue;
      const Pair pair = closest_pair(scaling);
      last_merge = pair.cost;
      merge(pair);
    }
  });
}

void Sketch::hide_rows(const Scaling& scaling) {
  for (Index k = length(groups_) - 1; k >= 0 && length(groups_) > 1; --k)
    if (groups_[k].rows < least_hiding_rows)
      merge({0, nearest(groups_[k], 0, length(groups_), scaling).kept, k});
}

// They are drawn in double, as raw values may lie too far from zero for a float. Small groups get
// more than their share of the draws, and less weight for each.
Dataset Sketch::stand_ins(Index count, CovarianceType type, const Scaling& scaling,
                          Random& random) const {
  const Index size = length(groups_), features = scaling.size();
  const double all_rows = rows();
  Gaussians g(is_dense(type) ? CovarianceType::full : CovarianceType::diag,
              Array<double>(size, features), 0);
  for (Index k = 0; k < size; ++k) {
    const Group& group = groups_[k];
    g.weights[k] = (group.rows / all_rows + 1 / double(size)) / 2;
    std::vector<double> factors(features);
    for (Index j = 0; j < features; ++j) {
      if (group.present[j] == 0) continue;
      g.means(k, j) = scaling.apply(group.mean[j], j);
      factors[j] = scaling.inverse_scale()[j] / std::sqrt(group.present[j]);
    }
    for (Index i = 0; i < g.covariances.cols(); ++i)
      g.covariances(k, i) =
          group.scatter[i] * factors[g.dense() ? i / features : i] * factors[i % features];
    map(g.variances(k)).array() += 1e-200;
  }
  MixtureSample<double> drawn = draw(Density<double>(g, scaling), count, random.fork());
  std::vector<double> draws(size), weights(count);
  for (const int k : drawn.components) ++draws[k];
  for (Index i = 0; i < count; ++i) {
    const Group& group = groups_[drawn.components[i]];
    weights[i] = group.weight / draws[drawn.components[i]];
    for (Index j = 0; j < features; ++j)
      if (group.present[j] == 0) drawn.x(i, j) = std::nan("");
  }
  return {Table::owning(std::move(drawn.x)), {}, Samples(count, std::move(weights)), {}, {}};
}

Record Sketch::record() const {
  std::vector<double> cells;
  for (const Group& group : groups_) {
    cells.insert(cells.end(), {group.rows, group.weight});
    for (const auto* part : {&group.present, &group.mean, &group.scatter})
      cells.insert(cells.end(), part->begin(), part->end());
  }
  Record record;
  const Index width = length(cells) / length(groups_);
  record.set_array("groups", View<const double>{cells.data(), length(groups_), width, width});
  return record;
}

Sketch Sketch::read(const Record& record, const Gaussians& g) {
  const Index features = g.features(), width = 2 + 2 * features + g.covariances.cols();
  const Array<double> cells = record.array<double>("groups", {Record::any, width});
  Sketch sketch;
  for (Index k = 0; k < cells.rows(); ++k) {
    const double *row = &cells(k, 0), *mean = row + 2 + features, *scatter = mean + features;
    require(row[0] > 0 && row[1] > 0 && *std::min_element(row, mean) >= 0,
            "the weights in 'groups' must be positive");
    sketch.groups_.push_back(
        {row[0], row[1], {row + 2, mean}, {mean, scatter}, {scatter, row + width}});
  }
  return sketch;
}

}  // namespace ncfast
