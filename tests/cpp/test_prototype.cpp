// The nearest-prototype kernels against plain loops at every instruction set; k-means and maps.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <ncfast/kmeans.hpp>
#include <ncfast/som.hpp>

#include "search/lloyd.hpp"
#include "search/voronoi.hpp"

namespace ncfast {
namespace {

constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

template <class T>
double plain_distance(const T* x, const double* w, Index features, Metric metric) {
  double squares = 0, sizes = 0, xw = 0, xx = 0, ww = 0, present = 0;
  for (Index j = 0; j < features; ++j) {
    if (std::isnan(x[j])) continue;
    squares += (x[j] - w[j]) * (x[j] - w[j]);
    sizes += std::abs(x[j] - w[j]);
    xw += x[j] * w[j];
    xx += double(x[j]) * x[j];
    ww += w[j] * w[j];
    ++present;
  }
  if (metric == Metric::cosine) return xx * ww > 0 ? 1 - xw / std::sqrt(xx * ww) : 1;
  const double sum = metric == Metric::euclidean ? squares : metric == Metric::dot ? -xw : sizes;
  return sum * double(features) / present;
}

template <class T>
class Nearest : public testing::Test {
 protected:
  PaddedMatrix<T> draw(Index rows, Index cols, double missing = 0) {
    PaddedMatrix<T> x(rows, cols);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < cols; ++j)
        x(i, j) = T(j > 0 && random.uniform() < missing ? missing_value : random.normal());
    return x;
  }

  Random random{3};
};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(Nearest, Scalars);

// Half of the prototypes are near twins of others, at separations that try each stage's bound.
TYPED_TEST(Nearest, WinnersAreThoseOfBruteForce) {
  using T = TypeParam;
  Random& random = this->random;
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (int trial = 0; trial < 240; ++trial) {
      const Index rows = 1 + random.below(200), count = 1 + random.below(90),
                  features = 1 + random.below(40);
      const auto metric = Metric(trial % 6 < 4 ? trial % 6 : 0);
      const double unit = std::pow(10.0, random.uniform(-14, 10)), offset = trial % 7 == 0 ? 3 : 0;
      PaddedMatrix<T> x = this->draw(rows, features, random.below(2) ? 0.3 : 0);
      Array<double> w(count, features);
      for (Index k = 0; k < count; ++k) {
        const double apart = k % 2 ? std::pow(10.0, random.uniform(-8, -1)) : 1;
        for (Index j = 0; j < features; ++j)
          w(k, j) = (k % 2 ? w(k - 1, j) : offset * unit) + unit * apart * random.normal();
      }
      for (Index i = 0; i < rows; ++i) {
        const double size = unit * (trial % 5 == 0 ? std::exp(3 * random.normal()) : 1);
        for (Index j = 0; j < features; ++j) x(i, j) = T((x(i, j) + offset) * std::min(size, 1e14));
      }

      const Codebook<T> codebook(w, metric, Isa(isa));
      const Table table(x.view());
      const Scaling unscaled(features);
      Workspace scratch;
      const Matches<T> first =
          codebook.find(table, Range{0, rows}, unscaled, scratch, Missing::allow);
      const Matches<T> second =
          codebook.find_second(table, Range{0, rows}, unscaled, first, scratch);
      for (Index i = 0; i < rows; ++i) {
        std::vector<double> all;
        for (Index k = 0; k < count; ++k)
          all.push_back(plain_distance(x.row(i), &w(k, 0), features, metric));
        std::vector<double> sorted = all;
        std::sort(sorted.begin(), sorted.end());
        const auto slack = [&](double d) {
          return 1e-11 * (metric == Metric::cosine ? 1 : std::abs(d));
        };
        ASSERT_NEAR(all.at(first.winner[i]), sorted[0], slack(sorted[0])) << isa << " " << trial;
        if (count == 1)
          ASSERT_EQ(second.winner[i], -1);
        else
          ASSERT_NEAR(all.at(second.winner[i]), sorted[1], slack(sorted[1])) << isa << " " << trial;
      }
    }
}

// Points near a few axes, or exactly on them, with twins among the prototypes.
TYPED_TEST(Nearest, ASubspacePrunesNoWinner) {
  using T = TypeParam;
  Random& random = this->random;
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (int trial = 0; trial < 6; ++trial) {
      const Index rows = 61, count = trial == 0 ? 1100 : 260 + random.below(40),
                  features = 260 + random.below(40);
      const double unit = std::pow(10.0, random.uniform(-10, 10)), noise = 0.1 * (trial % 3);
      const PaddedMatrix<T> axes = this->draw(6, features);
      PaddedMatrix<T> points(rows + count, features);
      for (Index i = 0; i < points.rows(); ++i) {
        const bool twin = i > rows && i % 4 == 0;
        const double size = unit * (twin ? std::pow(10.0, random.uniform(-8, -1)) : 1);
        const PaddedMatrix<T> place = this->draw(1, axes.rows());
        for (Index j = 0; j < features; ++j) {
          double value = noise * random.normal();
          for (Index a = 0; a < axes.rows(); ++a) value += place(0, a) * axes(a, j);
          points(i, j) = T((twin ? points(i - 1, j) : trial == 5 ? 3 * unit : 0) + size * value);
        }
      }
      const View<const T> x = points.view().slice({0, rows});
      const Array<double> w(points.view().slice({rows, count}));
      ASSERT_FALSE(Subspace<T>(points.view().slice({rows, count}), Isa(isa)).empty());

      std::vector<int> winners(rows);
      std::vector<T> clearance(rows);
      Workspace scratch;
      Codebook<T>(w, Metric::euclidean, Isa(isa))
          .find(Table(x), Range{0, rows}, Scaling(features), scratch, Missing::refuse,
                {winners.data(), clearance.data()});
      for (Index i = 0; i < rows; ++i) {
        std::vector<double> all;
        for (Index k = 0; k < count; ++k)
          all.push_back(plain_distance(x.row(i), &w(k, 0), features, Metric::euclidean));
        const double won = all.at(winners[i]);
        std::sort(all.begin(), all.end());
        ASSERT_NEAR(won, all[0], 1e-11 * all[0]) << isa << " " << trial;
        ASSERT_LE(clearance[i], std::sqrt(all[1])) << isa << " " << trial;
      }
      EXPECT_LT(std::count(clearance.begin(), clearance.end(), T(0)), rows / 2);
    }
  EXPECT_TRUE(Subspace<T>(this->draw(300, 300).view(), active_isa()).empty());
}

TYPED_TEST(Nearest, RowKernelsMatchPlainLoops) {
  using T = TypeParam;
  constexpr double tolerance = 2000 * std::numeric_limits<T>::epsilon();
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (int trial = 0; trial < 40; ++trial) {
      const auto kernel = kernels_for<NearestKernels<T>>(Isa(isa));
      const Index count = 1 + this->random.below(300), features = 1 + this->random.below(35);
      const auto metric = Metric(trial % 4);
      const PaddedMatrix<T> x = this->draw(1, features, 0.2), rates = this->draw(1, count);
      const PaddedMatrix<T> w = this->draw(count, features);
      Prototypes<T> prototypes(w.view());
      const Array<double> before = prototypes.values();
      T* cells = &prototypes(0, 0);

      PaddedMatrix<T> out(1, count);
      ASSERT_TRUE(kernel.distances({cells, count, features}, metric, x.row(0), out.row(0)));
      int winner = kernel.least(out.row(0), count);
      T distance = 0;
      kernel.measure(x.view(), true, w.view(), metric, &winner, &distance);
      PaddedMatrix<T> next = this->draw(1, features, 0.2), to_next = rates;
      kernel.move_all({cells, count, features}, x.row(0), to_next.row(0), metric, next.row(0));
      const Array<double> after = prototypes.values();
      for (Index k = 0; k < count; ++k) {
        EXPECT_NEAR(out(0, k), plain_distance(x.row(0), &before(k, 0), features, metric),
                    tolerance);
        const double expected = plain_distance(next.row(0), &after(k, 0), features, metric);
        EXPECT_NEAR(to_next(0, k), expected, tolerance * (1 + std::abs(expected)));
        EXPECT_LE(distance, out(0, k) + tolerance);
        for (Index j = 0; j < features; ++j) {
          const double pull = std::isnan(x(0, j)) ? 0 : x(0, j) - before(k, j);
          EXPECT_NEAR(after(k, j), before(k, j) + rates(0, k) * pull, tolerance);
        }
      }
      EXPECT_NEAR(distance, out(0, winner), tolerance);
    }
}

TYPED_TEST(Nearest, BoundsChangeNoSum) {
  using T = TypeParam;
  const PaddedMatrix<T> x = this->draw(2000, 14);
  const Dataset data{x.view(), {}, Samples(x.rows()), {}, {}};
  const Scaling unscaled(x.cols());
  Array<double> w(x.view().slice({0, 70}));
  std::vector<int> winners(x.rows());
  std::vector<T> clearance(x.rows());
  for (int pass = 0; pass < 12; ++pass) {
    const double step = 0.1 / (1 + pass * pass);
    for (double& value : w) value += this->random.below(2) ? step : -step;
    const Codebook<T> codebook(w);
    const HamerlyBounds<T> bounds{winners.data(), clearance.data(), step * std::sqrt(14.0)};
    EXPECT_EQ(voronoi_sums(data, unscaled, codebook, Missing::refuse, bounds).flat,
              voronoi_sums(data, unscaled, codebook, Missing::refuse).flat);
  }
}

// Three tight clusters, at 0, 10 and 20 in every column.
Eigen::MatrixXd three_clusters() {
  Random random;
  return Eigen::MatrixXd::NullaryExpr(
      90, 4, [&](Index i, Index) { return 10 * double(i % 3) + 0.1 * random.normal(); });
}

TEST(KMeans, LloydTakesMissingValuesAndWeights) {
  Eigen::MatrixXd x = three_clusters();
  for (Index i = 0; i < 90; i += 2) x(i, i / 2 % 4) = missing_value;
  x.row(1).setConstant(missing_value);
  KMeansPlan plan;
  plan.n_clusters = 3;
  plan.missing = Missing::allow;
  Random random;
  const KMeansFit fit = fit_kmeans<float>({x, {}, Samples(90, std::vector(90, 2.0)), {}, {}},
                                          Scaling(4), plan, random);
  EXPECT_EQ(fit.labels[1], -1);
  EXPECT_EQ(fit.weights[fit.labels[4]], 58);
  for (Index i = 2; i < 90; ++i)
    for (Index j = 0; j < 4; ++j)
      EXPECT_NEAR(fit.centers(fit.labels[i], j), 10 * double(i % 3), 0.1);
}

template <class M>
void expect_clusters_after_reloading(M model) {
  const Eigen::MatrixXd x = three_clusters();
  model.options.random_state = 0;
  model.fit(x);
  const std::string path = testing::TempDir() + std::string(M::kind_name) + ".ncfast";
  model.save(path);
  const M loaded = load<M>(path);
  std::remove(path.c_str());
  const Array<int> winners = model.predict(x);
  Workspace scratch = loaded.make_workspace();
  for (Index i = 0; i < x.rows(); ++i) {
    EXPECT_EQ(loaded.winner(x.row(i), scratch), winners[i]);
    EXPECT_NE(winners[i], winners[(i + 1) % x.rows()]);
  }
  EXPECT_EQ(loaded.transform(x), model.transform(x));
}

TYPED_TEST(Nearest, ModelsFitSaveAndLoad) {
  KMeans<TypeParam> clusters;
  clusters.options.n_clusters = 3;
  expect_clusters_after_reloading(clusters);
  expect_clusters_after_reloading(Som<TypeParam>());
}

}  // namespace
}  // namespace ncfast
