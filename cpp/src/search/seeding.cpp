// Where k-means starts: k-means++ on a sample, to which a pass over all rows adds what it missed.
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/blocks.hpp"
#include "data/remote.hpp"
#include "linalg/eigen.hpp"
#include "search/lloyd.hpp"
#include "search/start.hpp"
#include "search/weighted_sampler.hpp"

namespace ncfast {
namespace {

// A row's cost is its weight times its squared distance to the nearest seed. One that costs this
// many times the mean stands out, and a sample cannot be trusted to speak for it.
constexpr double outstanding = 25;
// Such rows are thinned to about this many for each whole cost of the other rows.
constexpr double kept_per_total = 2000;
// They matter if they cost this share of what a mean cluster does.
constexpr double least_cluster_share = 0.25;

// Greedy k-means++: of a few rows drawn by weight times squared distance, take the one that lowers
// the sum of those most. Ends early when every row is a centre.
template <class T>
std::vector<Index> spread_rows(const StartSample<T>& sample, Index count, Random& random) {
  const Index rows = sample.rows.rows(), trials = 2 + Index(std::log(double(count)));
  const Prototypes<T> points(sample.rows.view());
  PaddedMatrix<T> lowered(trials, rows);
  Buffer<T> closest(padded<T>(rows));
  std::fill_n(closest.begin(), rows, std::numeric_limits<T>::max());
  std::vector<Index> chosen, candidates(trials);
  std::vector<double> potential(trials);
  WeightedSampler sampler(rows, [&](Index i) { return sample.weights[i]; });
  while (length(chosen) < count && !sampler.empty()) {
    check_interrupt();
    const Index drawn = chosen.empty() ? 1 : trials;
    for (Index t = 0; t < drawn; ++t) candidates[t] = sampler.draw(random);
    parallel_for(drawn, 8.0 * double(drawn * rows * (points.features() + 4)), [&](Index t) {
      points.distances(sample.rows.row(candidates[t]), lowered.row(t));
      potential[t] = kernels<NearestKernels<T>>().capped_sum(lowered.row(t), closest.data(),
                                                             sample.weights.data(), rows);
    });
    Index best = 0;
    for (Index t = 1; t < drawn; ++t)
      if (potential[t] < potential[best] * (1 - 1e3 * tie_slack)) best = t;
    chosen.push_back(candidates[best]);
    std::copy_n(lowered.row(best), rows, closest.begin());
    sampler =
        WeightedSampler(rows, [&](Index i) { return double(sample.weights[i]) * closest[i]; });
  }
  return chosen;
}

// Rows of (weight, cost, scaled cells) for the samples that cost over `least`. Those that cost less
// than `sure` are kept by a chance that depends on their number alone, and weigh more to make up.
template <class T>
Buffer<double> costly_rows(const Dataset& data, const Scaling& scaling, const Codebook<T>& seeds,
                           double least, double sure, Index first_sample = 0);

template <class T>
const RemotePass costly_pass(
    "costly rows",
    [](const Part& part, const Record& arguments) {
      const Index features = part.data.x.cols;
      return costly_rows(part.data, Scaling::read(arguments, "input", features),
                         read_codebook<T>(arguments, "seeds", features), arguments.number("least"),
                         arguments.number("sure"), part.first_sample);
    },
    dtype_of<T>);

template <class T>
Buffer<double> costly_rows(const Dataset& data, const Scaling& scaling, const Codebook<T>& seeds,
                           double least, double sure, Index first_sample) {
  const Samples& samples = data.samples;
  if (samples.remote()) {
    Record arguments;
    scaling.write(arguments, "input");
    arguments.set_array("seeds", seeds.values().view());
    arguments.set_number("least", least);
    arguments.set_number("sure", sure);
    return costly_pass<T>.ask(samples, std::move(arguments), Combine::concatenate);
  }
  struct Found {
    Index sample;
    double weight, cost;
  };
  std::vector<Found> found;
  std::mutex lock;
  for_blocks(samples.size(), seeds.work_per_row(), [&](Range block, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    const T* distance = seeds.find(data.x, rows, scaling, scratch, Missing::allow).distance;
    for (Index i = 0; i < rows.count; ++i) {
      const double weight = samples.weight(rows[i]), cost = weight * distance[i];
      const double chance = std::min(cost / sure, 1.0);
      if (cost <= least || Random(first_sample + block.first + i).uniform() >= chance) continue;
      const std::lock_guard<std::mutex> guard(lock);
      found.push_back({block.first + i, weight / chance, cost / chance});
    }
  });
  std::sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.sample < b.sample; });
  Buffer<double> flat;
  PaddedMatrix<double> cells(1, data.x.cols);
  for (const Found& row : found) {
    gather(data.x, samples.rows().slice({row.sample, 1}), scaling, cells.view(), Missing::allow);
    flat.insert(flat.end(), {row.weight, row.cost});
    flat.insert(flat.end(), cells.row(0), cells.row(0) + cells.cols());
  }
  return flat;
}

// Adds the rows of all the data that `seeds` serve badly, if they matter. Returns whether they do.
template <class T>
bool add_missed_rows(StartSample<T>& sample, const Array<double>& seeds, const Dataset& data,
                     const Scaling& scaling) {
  const Index count = sample.rows.rows(), features = sample.rows.cols();
  const Codebook<T> codebook(seeds);
  const double mean_cost =
      sum_blocks(count, 1, codebook.work_per_row(),
                 [&](Range block, double* sum, Workspace& scratch) {
                   const T* distance =
                       codebook.find(sample.rows.view().slice(block), false, scratch).distance;
                   for (Index i = 0; i < block.count; ++i)
                     *sum += sample.weights[block.first + i] * distance[i];
                 })[0] /
      double(count);
  const double total = mean_cost * double(data.samples.size());
  const Buffer<double> flat =
      costly_rows(data, scaling, codebook, outstanding * mean_cost, total / kept_per_total);
  const auto missed = map(
      View<const double>{flat.data(), length(flat) / (features + 2), features + 2, features + 2});
  if (missed.col(1).sum() <= least_cluster_share * total / double(seeds.rows())) return false;

  // With few distinct rows in the sample, very many may be missed. An even stride stands for them.
  const Index stride = divide_up(missed.rows(), count), added = divide_up(missed.rows(), stride);
  const double share = double(stride) * double(count) / double(data.samples.size());
  PaddedMatrix<T> rows(count + added, features);
  map(rows).topRows(count) = map(sample.rows);
  sample.weights.resize(padded<T>(count + added));
  for (Index i = 0; i < added; ++i) {
    const auto cells = missed.row(i * stride).tail(features).array();
    map(rows).row(count + i) =
        cells.isNaN().select(map(sample.mean).transpose().array(), cells).template cast<T>();
    sample.weights[count + i] = T(share * missed(i * stride, 0));
  }
  sample.rows = std::move(rows);
  return true;
}

}  // namespace

template <class T>
Array<double> seed_centers(const Dataset& data, const Scaling& scaling, const KMeansPlan& plan,
                           Random& random) {
  const Index count = plan.n_clusters;
  StartSample<T> sample = draw_start_sample<T>(data, scaling, count, plan.missing, random);
  if (plan.random_start) return random_rows(sample, count, random);
  const auto seed = [&] { return chosen_rows(sample, spread_rows(sample, count, random), count); };
  Array<double> seeds = seed();
  const bool sampled = count > 1 && sample.rows.rows() < data.samples.size();
  return sampled && add_missed_rows(sample, seeds, data, scaling) ? seed() : seeds;
}

template Array<double> seed_centers<float>(const Dataset&, const Scaling&, const KMeansPlan&,
                                           Random&);
template Array<double> seed_centers<double>(const Dataset&, const Scaling&, const KMeansPlan&,
                                            Random&);

}  // namespace ncfast
