#include "models/mixture/em.hpp"

#include <algorithm>
#include <limits>

#include "base/blocks.hpp"
#include "data/remote.hpp"

namespace ncfast {
namespace {

// A component with less of the weight than this has no rows to speak of.
constexpr double least_share = 1e-15;

Index moment_count(const Gaussians& g) { return 1 + g.features() + g.covariances.cols(); }

template <class Number>
View<Number> moments_in(Number* sums, const Gaussians& g) {
  return {sums + MixtureSums::n_totals, g.size(), moment_count(g), moment_count(g)};
}

// Blocks are long because each moment is summed across the lanes once a block, and even because
// that costs a short block as much as a long one.
template <class T>
Index block_size(Index rows, double work_per_row) {
  const Index tile = 4 * line_size<T>;
  const Index most = tile * std::clamp<Index>(Index(1e9 / work_per_row) / tile, 1, 8);
  return divide_up(divide_up(rows, divide_up(rows, most)), tile) * tile;
}

// The mean and covariance of one component, from moments about its old mean as `T` rounds it.
template <class T>
void estimate(const double* moments, Gaussians& g, Index k) {
  const Index features = g.features();
  const double* second = moments + 1 + features;
  const auto move = [&](Index j) { return moments[1 + j] / moments[0]; };
  for (Index j = 0; j < features; ++j) {
    g.means(k, j) = double(T(g.means(k, j))) + move(j);
    g.variance(k, j) = std::max(second[g.diagonal(j)] / moments[0] - move(j) * move(j), 0.0);
    for (Index i = 0; g.dense() && i < j; ++i)
      g.covariances(k, i * features + j) = g.covariances(k, j * features + i) =
          second[i * features + j] / moments[0] - move(i) * move(j);
  }
}

// Tied components take the pooled covariance. So do empty ones, which may then win rows again.
void pool_covariances(Gaussians& g) {
  std::vector<double> pooled(g.covariances.cols());
  for (Index k = 0; k < g.size(); ++k)
    for (Index i = 0; g.weights[k] > least_share && i < length(pooled); ++i)
      pooled[i] += g.weights[k] * g.covariances(k, i);
  for (Index k = 0; k < g.size(); ++k)
    if (g.type == CovarianceType::tied || g.weights[k] <= least_share)
      std::copy(pooled.begin(), pooled.end(), &g.covariances(k, 0));
}

void make_spherical(Gaussians& g) {
  for (Index k = 0; k < g.size(); ++k) {
    double sum = 0;
    for (Index j = 0; j < g.features(); ++j) sum += g.variance(k, j);
    std::fill_n(&g.covariances(k, 0), g.features(), sum / double(g.features()));
  }
}

template <class T>
Buffer<double> sum_part(const Part& part, const Record& arguments) {
  const Index features = part.data.x.cols;
  const Density<T> density(Gaussians::read(arguments, features),
                           Scaling::read(arguments, "input", features));
  return mixture_sums(part.data, density, arguments.vector<double>("floor")).values;
}

template <class T>
const RemotePass mixture_pass("mixture", sum_part<T>, dtype_of<T>);

}  // namespace

template <class T>
MixtureSums mixture_sums(const Dataset& data, const Density<T>& density,
                         const std::vector<double>& floor) {
  const Gaussians& g = density.gaussians();
  const Samples& samples = data.samples;
  if (samples.remote()) {
    Record arguments;
    g.write(arguments);
    density.scaling().write(arguments, "input");
    arguments.set_vector("floor", floor);
    return {mixture_pass<T>.sum(samples, std::move(arguments))};
  }
  const bool with_moments = !floor.empty();
  const Index size = MixtureSums::n_totals + (with_moments ? g.size() * moment_count(g) : 0);
  const double work = (with_moments ? 2 : 1) * density.work_per_row() + 40.0 * double(g.features());
  const double unit = samples.total_weight() / double(samples.size());  // Keeps weights near 1.

  const auto add_block = [&](Selection rows, double* sums, Workspace& scratch) {
    MixtureBlock<T> block = density.gather(data.x, rows, scratch);
    for (Index i = 0; samples.weighted() && i < rows.count; ++i)
      block.weights[i] = T(samples.weight(rows[i]) / unit);
    for (const int row : block.missing)
      if (block.missing.count(row) == g.features()) block.weights[row] = 0;
    const Posterior<T> posterior = density.posterior(block, scratch);
    double totals[MixtureSums::n_totals] = {};
    const double log_volume = block.missing.any() ? 0 : density.log_jacobian(block, 0);
    for (Index i = 0; i < rows.count; ++i) {
      const double weight = block.weights[i];
      totals[0] += weight;
      totals[1] += weight * posterior.log_density[i];
      totals[2] += weight * (block.missing.any() ? density.log_jacobian(block, i) : log_volume);
    }
    for (Index i = 0; i < MixtureSums::n_totals; ++i) sums[i] += totals[i];
    if (with_moments)
      density.add_moments(block, posterior.shares, floor, moments_in(sums, g), scratch);
  };
  MixtureSums sums{sum_chunks(samples.size(), size, work, [&](Range chunk, double* partial) {
    walk_blocks(chunk, block_size<T>(chunk.count, work), [&](Range block, Workspace& scratch) {
      add_block(samples.rows().slice(block), partial, scratch);
    });
  })};
  for (double& value : sums.values) value *= unit;
  return sums;
}

void add_remembered_rows(MixtureSums& sums, const Gaussians& g, const std::vector<double>& floor,
                         double weight) {
  const View<double> moments = moments_in(sums.values.data(), g);
  for (Index k = 0; k < g.size(); ++k) {
    const double share = weight * g.weights[k];
    double* second = &moments(k, 1 + g.features());
    moments(k, 0) += share;
    for (Index i = 0; i < g.covariances.cols(); ++i) second[i] += share * g.covariances(k, i);
    for (Index j = 0; j < g.features(); ++j) second[g.diagonal(j)] -= share * floor[j];
  }
}

template <class T>
Gaussians maximise(const Gaussians& previous, const MixtureSums& sums,
                   const std::vector<double>& floor) {
  Gaussians g = previous;
  const View<const double> moments = moments_in(sums.values.data(), g);
  double total = 0;
  for (Index k = 0; k < g.size(); ++k) total += moments(k, 0);
  for (Index k = 0; k < g.size(); ++k) {
    g.weights[k] = std::max(moments(k, 0) / total, least_share);
    if (g.weights[k] <= least_share) continue;
    estimate<T>(moments.row(k), g, k);
    for (Index j = 0; j < g.features(); ++j) {
      // Whatever the floor, a component is no narrower than the rounding of its own mean.
      const double rounding = std::numeric_limits<T>::epsilon() * g.means(k, j);
      g.variance(k, j) = std::max(
          {g.variance(k, j) + floor[j], rounding * rounding, sizeof(T) == 4 ? 1e-30 : 1e-200});
    }
  }
  pool_covariances(g);
  if (g.type == CovarianceType::spherical) make_spherical(g);
  return g;
}

template MixtureSums mixture_sums(const Dataset&, const Density<float>&,
                                  const std::vector<double>&);
template MixtureSums mixture_sums(const Dataset&, const Density<double>&,
                                  const std::vector<double>&);
template Gaussians maximise<float>(const Gaussians&, const MixtureSums&,
                                   const std::vector<double>&);
template Gaussians maximise<double>(const Gaussians&, const MixtureSums&,
                                    const std::vector<double>&);

}  // namespace ncfast
