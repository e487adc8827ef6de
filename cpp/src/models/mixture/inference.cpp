#include "models/mixture/inference.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"
#include "linalg/linalg.hpp"
#include "search/weighted_sampler.hpp"

namespace ncfast {
namespace {

// The means of a row's missing cells under component `k`, in scaled units.
template <class T>
const double* expected_missing(const Density<T>& density, MixtureBlock<T>& block, Index row,
                               Index k, double* room) {
  if (density.gaussians().dense()) return density.complete(block, row, k).mean;
  for (Index a = 0; a < block.missing.count(row); ++a)
    room[a] = density.gaussians().means(k, block.missing.columns(row)[a]);
  return room;
}

std::vector<Index> draw_counts(const std::vector<double>& weights, Index rows, Random& random) {
  const WeightedSampler sampler(weights);
  std::vector<Index> counts(weights.size());
  walk_blocks({0, rows}, 1 << 16, [&](Range block, Workspace&) {
    for (Index i = 0; i < block.count; ++i) ++counts[sampler.draw(random)];
  });
  return counts;
}

// Fills `out` from component `k`: white noise times the Cholesky factor, plus the mean.
template <class T>
void draw_component(const Gaussians& g, Index k, const Scaling& scaling, std::uint64_t seed,
                    View<T> out) {
  PaddedMatrix<double> factor;
  if (g.dense()) {
    factor = PaddedMatrix<double>(g.matrix(k));
    require(cholesky(factor.view()), "the covariance of component ", k, " is singular");
    for (Index i = 0; i < out.cols; ++i) std::fill_n(factor.row(i), i, 0.0);
  }
  const double work = 200 * double(out.cols) + 2 * double(g.covariances.cols());
  for_blocks(out.rows, work, [&](Range block, Workspace& scratch) {
    Random random = Random(seed + std::uint64_t(block.first)).fork();
    const View<double> noise = scratch.matrix<double>(block.count, out.cols);
    const View<double> offsets = g.dense() ? scratch.matrix<double>(block.count, out.cols) : noise;
    for (Index i = 0; i < block.count; ++i)
      for (Index j = 0; j < out.cols; ++j)
        noise(i, j) = random.normal() * (g.dense() ? 1 : std::sqrt(g.variance(k, j)));
    if (g.dense()) Product<double>(noise, factor.view(), offsets).run();
    for (Index i = 0; i < block.count; ++i)
      for (Index j = 0; j < out.cols; ++j)
        out(block.first + i, j) = T(scaling.undo(g.means(k, j) + offsets(i, j), j));
  });
}

}  // namespace

template <class T>
void fill_expectations(const Density<T>& density, const Table& x, View<double> out) {
  const Scaling unscaled(x.cols);
  for_blocks(x.rows, density.work_per_row(), [&](Range rows, Workspace& scratch) {
    const View<double> filled = out.slice(rows), raw = scratch.matrix<double>(rows.count, x.cols);
    const bool has_missing = gather(x, rows, unscaled, raw, Missing::allow);
    copy(raw, filled);
    if (!has_missing) return;
    MixtureBlock<T> block = density.gather(x, rows, scratch);
    const View<const T> shares = density.posterior(block, scratch).shares;
    const View<double> expected = raw;  // From here on, a row lists its missing values alone.
    clear(expected);
    double* room = scratch.take<double>(x.cols);
    for (Index k = 0; k < shares.rows; ++k)
      for (const int row : block.missing) {
        if (shares(k, row) < 1e-30) continue;
        const double* means = expected_missing(density, block, row, k, room);
        for (Index a = 0; a < block.missing.count(row); ++a)
          expected(row, a) += shares(k, row) * means[a];
      }
    for (const int row : block.missing)
      for (Index a = 0; a < block.missing.count(row); ++a) {
        const int j = block.missing.columns(row)[a];
        filled(row, j) = density.scaling().undo(expected(row, a), j);
      }
  });
}

template <class T>
MixtureParameters conditional(const Density<T>& density, const std::vector<double>& row) {
  const Gaussians& joint = density.gaussians();
  Workspace scratch;
  MixtureBlock<T> block = density.gather(
      View<const double>{row.data(), 1, length(row), length(row)}, Range{0, 1}, scratch);
  const View<const T> shares = density.posterior(block, scratch).shares;
  const Index left = block.missing.count(0);
  const int* columns = block.missing.columns(0);

  Gaussians g(joint.type, Array<double>(joint.size(), left), 0);
  double* room = scratch.take<double>(left);
  for (Index k = 0; k < g.size(); ++k) {
    g.weights[k] = shares(k, 0);
    std::copy_n(expected_missing(density, block, 0, k, room), left, &g.means(k, 0));
    if (g.dense()) {
      copy(density.complete(block, 0, k).covariance, g.matrix(k));
      mirror_upper(g.matrix(k));
    } else {
      for (Index a = 0; a < left; ++a) g.variance(k, a) = joint.variance(k, columns[a]);
    }
  }
  std::vector<double> mean, scale;
  for (Index a = 0; a < left; ++a) {
    mean.push_back(density.scaling().mean()[columns[a]]);
    scale.push_back(density.scaling().scale()[columns[a]]);
  }
  return raw_parameters(g, {std::move(mean), std::move(scale)});
}

template <class T>
MixtureSample<T> draw(const Density<T>& density, Index rows, Random random) {
  const Gaussians& g = density.gaussians();
  MixtureSample<T> drawn{Array<T>(rows, g.features()), Array<int>(rows)};
  const std::vector<Index> counts = draw_counts(g.weights, rows, random);
  for (Index k = 0, first = 0; k < g.size(); first += counts[k++]) {
    if (counts[k] == 0) continue;
    draw_component(g, k, density.scaling(), random.bits(),
                   drawn.x.view().slice({first, counts[k]}));
    std::fill_n(drawn.components.data() + first, counts[k], int(k));
  }
  return drawn;
}

template void fill_expectations(const Density<float>&, const Table&, View<double>);
template void fill_expectations(const Density<double>&, const Table&, View<double>);
template MixtureParameters conditional(const Density<float>&, const std::vector<double>&);
template MixtureParameters conditional(const Density<double>&, const std::vector<double>&);
template MixtureSample<float> draw(const Density<float>&, Index, Random);
template MixtureSample<double> draw(const Density<double>&, Index, Random);

}  // namespace ncfast
