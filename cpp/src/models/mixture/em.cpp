#include "models/mixture/em.hpp"

#include <algorithm>
#include <limits>

#include "base/blocks.hpp"
#include "data/remote.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

// A component with less of the weight than this has no rows to speak of.
constexpr double least_share = 1e-15;

Index moment_count(const Gaussians& g) { return 1 + g.features() + g.covariances.cols(); }

template <class Number>
View<Number> moments_in(Number* sums, const Gaussians& g) {
  return {sums + MixtureSums::n_totals, g.size(), moment_count(g), moment_count(g)};
}

// The sums of r, r d and r d d' for one component, where r is its share of a row and d = x - mean.
template <class Number>
struct ComponentSums {
  ComponentSums(Number* sums, const Gaussians& g, Index k)
      : weight(moments_in(sums, g)(k, 0)),
        first(&weight + 1, g.features()),
        second(first.data() + first.size(), g.covariances.cols()) {}

  Number& weight;
  VectorMap<Number> first;
  VectorMap<Number> second;  // Laid out like a covariance, but with the upper triangle only.
};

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
void estimate(const ComponentSums<const double>& sums, Gaussians& g, Index k) {
  const Eigen::RowVectorXd shift = sums.first.transpose() / sums.weight;
  auto mean = map(g.means).row(k);
  mean = mean.cast<T>().template cast<double>() + shift;
  auto covariance = map(g.covariances).row(k);
  covariance = sums.second.transpose() / sums.weight;
  if (g.dense()) {
    map(g.matrix(k)) -= shift.transpose().lazyProduct(shift);
    mirror_upper(g.matrix(k));
  } else {
    covariance -= shift.cwiseAbs2();
  }
}

// Whatever the floor, a component is no narrower than the rounding of its own mean.
template <class T>
void add_floor(const std::vector<double>& floor, Gaussians& g, Index k) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon(),
                   least = sizeof(T) == 4 ? 1e-30 : 1e-200;
  auto variances = map(g.variances(k)).col(0).array();
  const auto rounding = epsilon * map(g.means).row(k).transpose().array();
  variances = (variances.max(0.0) + map(floor).array()).max(rounding.square()).max(least);
}

// Tied components take the pooled covariance. So do empty ones, which may then win rows again.
void pool_covariances(Gaussians& g) {
  auto covariances = map(g.covariances);
  Eigen::RowVectorXd pooled = Eigen::RowVectorXd::Zero(covariances.cols());
  for (Index k = 0; k < g.size(); ++k)
    if (g.weights[k] > least_share) pooled += g.weights[k] * covariances.row(k);
  for (Index k = 0; k < g.size(); ++k)
    if (g.type == CovarianceType::tied || g.weights[k] <= least_share) covariances.row(k) = pooled;
}

void make_spherical(Gaussians& g) {
  auto variances = map(g.covariances);
  for (Index k = 0; k < g.size(); ++k) variances.row(k).setConstant(variances.row(k).mean());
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
    double weight = 0, log_density = 0, log_jacobian = 0;
    const double log_volume = block.missing.any() ? 0 : density.log_jacobian(block, 0);
    for (Index i = 0; i < rows.count; ++i) {
      const double w = block.weights[i];
      weight += w;
      log_density += w * posterior.log_density[i];
      log_jacobian += w * (block.missing.any() ? density.log_jacobian(block, i) : log_volume);
    }
    sums[MixtureSums::weight_at] += weight;
    sums[MixtureSums::log_density_at] += log_density;
    sums[MixtureSums::log_jacobian_at] += log_jacobian;
    if (with_moments)
      density.add_moments(block, posterior.shares, floor, moments_in(sums, g), scratch);
  };
  MixtureSums sums{sum_chunks(samples.size(), size, work, [&](Range chunk, double* partial) {
    walk_blocks(chunk, block_size<T>(chunk.count, work), [&](Range block, Workspace& scratch) {
      add_block(samples.rows().slice(block), partial, scratch);
    });
  })};
  map(sums.values) *= unit;
  return sums;
}

void add_remembered_rows(MixtureSums& sums, const Gaussians& g, const std::vector<double>& floor,
                         double weight) {
  for (Index k = 0; k < g.size(); ++k) {
    ComponentSums component(sums.values.data(), g, k);
    const double share = weight * g.weights[k];
    component.weight += share;
    component.second += share * map(g.covariances).row(k).transpose();
    map(g.diagonal(component.second.data())).col(0) -= share * map(floor);
  }
}

template <class T>
Gaussians maximise(const Gaussians& previous, const MixtureSums& sums,
                   const std::vector<double>& floor) {
  Gaussians g = previous;
  const auto weights = map(moments_in(sums.values.data(), g)).col(0);
  map(g.weights) = (weights / weights.sum()).cwiseMax(least_share);
  for (Index k = 0; k < g.size(); ++k) {
    if (g.weights[k] <= least_share) continue;
    estimate<T>({sums.values.data(), g, k}, g, k);
    add_floor<T>(floor, g, k);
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
