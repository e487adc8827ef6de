#include "data/folds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "data/bounded_sample.hpp"
#include "data/by_rows.hpp"
#include "data/nonzeros.hpp"
#include "data/wild_targets.hpp"
#include "kernels/product.hpp"

namespace ncfast {
namespace {

// Rows are compared in a random projection, which keeps their distances to within a third.
constexpr Index sketch_size = 24;
// Near-copies are within this share of the distance that a twentieth of all pairs are within.
constexpr double near_share = 0.15, near_pairs = 0.05;
constexpr Index compared_rows = 200;
// They are looked for in the same cell of a grid over some of the axes, in each of several grids.
constexpr Index grid_axes = 6;
constexpr double cell_widths = 6;
constexpr Index least_trial_rows_of_a_class = 50;

PaddedMatrix<double> sketch_rows(const Dataset& data, const Scaling& scaling) {
  Random fixed;
  PaddedMatrix<double> axes(data.x.cols, sketch_size), sketch(data.samples.size(), sketch_size);
  for (Index j = 0; j < data.x.cols; ++j)
    for (Index k = 0; k < sketch_size; ++k) axes(j, k) = fixed.uniform(-1, 1);
  const double work = 100 * nonzeros_per_row(data.x, scaling);
  for_blocks(sketch.rows(), work, [&](Range block, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    if (stays_sparse(data.x, scaling)) {
      const auto x = gather_nonzeros<double>(data.x, rows, scaling, scratch, Missing::allow);
      if (std::none_of(x.values, x.values + x.starts[x.rows],
                       [](double cell) { return cell != cell; }))
        return kernels<SparseKernels<double>>().multiply(x, axes.view(), nullptr,
                                                         sketch.view().slice(block));
    }
    const View<double> x = gather<double>(data.x, rows, scaling, scratch, Missing::allow);
    for (Index i = 0; i < x.rows; ++i)
      std::replace_if(x.row(i), x.row(i) + x.cols, [](double cell) { return cell != cell; }, 0.0);
    Product<double>(x, axes.view(), sketch.view().slice(block)).run();
  });
  return sketch;
}

double squared_distance(const PaddedMatrix<double>& sketch, Index a, Index b) {
  double sum = 0;
  for (Index k = 0; k < sketch_size; ++k) sum += std::pow(sketch(a, k) - sketch(b, k), 2);
  return sum;
}

double near_radius(const PaddedMatrix<double>& sketch, const std::vector<Index>& distinct) {
  Random fixed;
  const std::vector<Index> places = draw_places(length(distinct), compared_rows, fixed);
  std::vector<double> squares;
  for (Index a = 0; a < length(places); ++a)
    for (Index b = 0; b < a; ++b)
      squares.push_back(squared_distance(sketch, distinct[places[a]], distinct[places[b]]));
  if (squares.empty()) return 0;
  const auto at = squares.begin() + Index(near_pairs * double(squares.size()));
  std::nth_element(squares.begin(), at, squares.end());
  return near_share * std::sqrt(*at);
}

// Each row joins a leader within `radius`, or becomes one. So no chain of neighbours is one group.
std::vector<Index> follow_leaders(const PaddedMatrix<double>& sketch,
                                  const std::vector<Index>& distinct, double radius) {
  constexpr Index grids = sketch_size / grid_axes;
  const double width = cell_widths * radius / std::sqrt(double(sketch_size));
  std::unordered_map<std::uint64_t, std::vector<Index>> cells;
  std::vector<Index> leaders(sketch.rows());
  for (const Index row : distinct) {
    if (row % 256 == 0) check_interrupt();
    std::uint64_t keys[grids];
    leaders[row] = row;
    for (Index g = 0; g < grids && width > 0 && leaders[row] == row; ++g) {
      keys[g] = g;
      for (Index k = g * grid_axes; k < (g + 1) * grid_axes; ++k) {
        const double place = std::clamp(sketch(row, k) / width + 0.37 * double(k + 1), -1e15, 1e15);
        keys[g] = Random(keys[g]).bits() + std::uint64_t(std::int64_t(std::floor(place)));
      }
      const auto found = cells.find(keys[g]);
      if (found == cells.end()) continue;
      for (const Index leader : found->second)
        if (squared_distance(sketch, row, leader) <= radius * radius) leaders[row] = leader;
    }
    for (Index g = 0; g < grids && width > 0 && leaders[row] == row; ++g)
      cells[keys[g]].push_back(row);
  }
  return leaders;
}

}  // namespace

Folds::Folds(const Dataset& data, const Scaling& scaling, std::uint64_t seed)
    : samples_(data.samples), fold_of_(samples_.size(), -1) {
  const PaddedMatrix<double> sketch = sketch_rows(data, scaling);
  const Selection rows = samples_.rows();
  const Strata strata(data, samples_);
  std::vector<Index> order(rows.count), distinct;
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](Index i) { return std::pair(sketch(i, 0), strata.of(rows[i])); };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  for (const Index i : order)
    if (distinct.empty() || sketch(i, 0) != sketch(distinct.back(), 0)) distinct.push_back(i);
  distinct_ = length(distinct);

  std::vector<Index> leader = follow_leaders(sketch, distinct, near_radius(sketch, distinct));
  for (Index k = 1; k < rows.count; ++k)
    if (sketch(order[k], 0) == sketch(order[k - 1], 0)) leader[order[k]] = leader[order[k - 1]];

  // A group counts for the rarest class in it.
  const auto rarity = [&](Index stratum) { return std::pair(strata.sizes()[stratum], stratum); };
  std::vector<Index> stratum(rows.count, -1);
  for (Index i = 0; i < rows.count; ++i) {
    Index& own = stratum[leader[i]];
    if (own < 0 || rarity(strata.of(rows[i])) < rarity(own)) own = strata.of(rows[i]);
  }
  std::vector<std::vector<Index>> groups(strata.sizes().size());
  for (const Index i : distinct)
    if (leader[i] == i) groups[stratum[i]].push_back(i);

  Random random(seed);
  std::vector<int> fold(rows.count, -1);
  for (std::vector<Index>& of_class : groups) {
    groups_ += length(of_class);
    random.shuffle(of_class);
    for (Index k = 0; k < length(of_class) && length(of_class) > 1; ++k)
      fold[of_class[k]] = int(k % count);
  }
  for (const Index i : lone_wild_targets(data)) fold[leader[i]] = -1;
  for (Index i = 0; i < rows.count; ++i) fold_of_[i] = fold[leader[i]];
}

Split Folds::split(int fold) const {
  RowIds training, validation;
  for (Index i = 0; i < samples_.size(); ++i)
    (fold_of_[i] == fold ? validation : training).push_back(RowId(samples_.rows()[i]));
  return {samples_.subset(std::move(training)), samples_.subset(std::move(validation))};
}

Dataset trial_sample(const Dataset& data, Index most, Random& random) {
  constexpr Index least_rows = 2000;  // Even of a table so wide that they are large.
  if (!data.x.sparse())
    most = std::min(most, std::max(least_rows, most_copied_bytes / 2 /
                                                   (data.x.cols * element_bytes(data.x.dtype))));
  Dataset sample = data;
  if (data.samples.remote()) return bounded_sample(data, most, random);
  if (data.samples.size() <= most) return sample;
  const Strata strata(data, data.samples);
  const double share = double(most) / double(data.samples.size());
  const Index least = std::min(least_trial_rows_of_a_class, most / length(strata.sizes()) + 2);
  std::vector<Index> unseen = strata.sizes(), wanted;
  for (const Index size : unseen)
    wanted.push_back(std::min(size, std::max(least, Index(share * double(size)))));
  const std::vector<Index> drawn = wanted;

  // Selection sampling, into a table of its own: weights by row would be as long as the whole one.
  RowIds chosen;
  std::vector<double> weights;
  const Selection rows = data.samples.rows();
  for (Index i = 0; i < rows.count; ++i) {
    const Index c = strata.of(rows[i]);
    if (random.below(unseen[c]--) >= wanted[c]) continue;
    --wanted[c];
    chosen.push_back(RowId(rows[i]));
    const double excess =
        double(drawn[c]) / std::max(1.0, std::floor(share * double(strata.sizes()[c])));
    weights.push_back(data.samples.weight(rows[i]) / excess);
  }
  const Selection picked(chosen.data(), length(chosen));
  sample.x = copy_rows(data.x, picked);
  sample.y = copy_rows(data.y, picked);
  const bool equal = std::all_of(weights.begin(), weights.end(), [](double w) { return w == 1; });
  sample.samples = equal ? Samples(picked.count) : Samples(picked.count, std::move(weights));
  return sample;
}

}  // namespace ncfast
