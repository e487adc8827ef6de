// The mixture kernels against plain loops at every instruction set, and the models from C++.
#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/mixture.hpp>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "kernels/mixture.hpp"

namespace ncfast {
namespace {

template <class T>
class Mixtures : public testing::Test {
 protected:
  static constexpr double tolerance = sizeof(T) == 4 ? 1e-3 : 1e-11;

  Array<T> uniform(Index rows, Index cols, double low, double high) {
    Array<T> values(rows, cols);
    for (T& value : values) value = T(random.uniform(low, high));
    return values;
  }

  void check_kernels(Isa isa, bool dense, bool has_missing) {
    const auto kernel = kernels_for<MixtureKernels<T>>(isa);
    const Index count = 1 + random.below(7), d = 1 + random.below(15), n = 1 + random.below(150);
    const Index width = dense ? d * d : d;
    const Array<T> peaks = uniform(count, 1, -2, 0), means = uniform(count, d, -1, 1),
                   shifts = uniform(count, d, -1, 1), variances = uniform(count, d, 1, 2),
                   log_widths = uniform(count, d, 1, 2);
    Array<T> roots = uniform(count, width, -1, 1);
    for (Index i = 0; dense && i < roots.size(); ++i)
      if (i % d > i % width / d) roots[i] = 0;
    const Components<T> c{peaks.data(), means.view(),     shifts.view(),
                          roots.view(), variances.view(), log_widths.view()};
    PaddedMatrix<T> x(uniform(d, n, -1, 1).view()), joint(count, n), log_density(1, n);
    const PaddedMatrix<T> weights(uniform(1, n, 0, 2).view());
    for (Index i = 0; has_missing && i < n; ++i) x(random.below(d), random.below(n)) = T(NAN);

    Array<double> moments(count, 1 + d + width), expected = moments;
    if (!dense) kernel.diagonal_joint(c, x.view(), has_missing, joint.view());
    for (Index k = 0; dense && k < count; ++k) kernel.dense_joint(c, k, x.view(), joint.row(k));
    kernel.share_out(joint.view(), weights.row(0), log_density.row(0));
    if (!dense) kernel.add_diagonal_moments(c, x.view(), has_missing, joint.view(), moments.view());
    for (Index k = 0; dense && k < count; ++k)
      kernel.add_dense_moments(&means(k, 0), x.view(), joint.row(k), &moments(k, 0));

    for (Index i = 0; i < n; ++i) {
      std::vector<double> density(count);
      double total = 0;
      for (Index k = 0; k < count; ++k) {
        double distance = 0;
        for (Index a = 0; a < d; ++a) {
          double white = (dense ? 0 : roots(k, a) * x(a, i)) - shifts(k, a);
          for (Index b = 0; dense && b < d; ++b) white += roots(k, a * d + b) * x(b, i);
          distance += std::isnan(white) ? -log_widths(k, a) : white * white;
        }
        total += density[k] = std::exp(peaks[k] - distance / 2);
      }
      ASSERT_NEAR(log_density(0, i), std::log(total), tolerance);
      for (Index k = 0; k < count; ++k) {
        const double share = weights(0, i) * density[k] / total;
        expected(k, 0) += share;
        for (Index a = 0; a < d; ++a) {
          const double offset = x(a, i) - means(k, a);
          const bool missing = std::isnan(offset);
          if (!missing) expected(k, 1 + a) += share * offset;
          if (!dense)
            expected(k, 1 + d + a) += share * (missing ? variances(k, a) : offset * offset);
          for (Index b = a; dense && b < d; ++b)
            expected(k, 1 + d + a * d + b) += share * offset * (x(b, i) - means(k, b));
        }
      }
    }
    for (Index i = 0; i < moments.size(); ++i) ASSERT_NEAR(moments[i], expected[i], tolerance);
  }

  // Unit Gaussians at (0, 100) and (10, 110), in turn.
  Array<double> two_clusters() {
    Array<double> x(2000, 2);
    for (Index i = 0; i < x.size(); ++i) x[i] = random.normal() + i % 2 * 100 + i / 2 % 2 * 10;
    return x;
  }

  Random random{1};
};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(Mixtures, Scalars);

TYPED_TEST(Mixtures, KernelsMatchPlainLoops) {
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (int trial = 0; trial < 45; ++trial)
      this->check_kernels(Isa(isa), trial % 3 == 0, trial % 3 == 1);
}

TYPED_TEST(Mixtures, FitsImputesAndSurvivesAFile) {
  Array<double> x = this->two_clusters();
  x(1, 1) = NAN;
  GaussianMixture<TypeParam> model;
  model.options.candidate_sizes = {1, 2, 3};
  model.options.random_state = 0;
  EXPECT_TRUE(model.fit(x).converged);
  EXPECT_EQ(model.n_components(), 2);
  EXPECT_NEAR(model.likelihood(x).mean(), -std::log(4 * M_PI) - 1, 0.1);
  EXPECT_NEAR(model.impute(x)(1, 1), 110, 0.3);
  EXPECT_NEAR(model.condition({0}, {10.0}).sample(1, 0).x[0], 110, 5);

  const std::string path = testing::TempDir() + "mixture.ncfast";
  model.save(path);
  const auto loaded = load<GaussianMixture<TypeParam>>(path);
  EXPECT_EQ(loaded.options.candidate_sizes, model.options.candidate_sizes);
  EXPECT_EQ(loaded.score_samples(x), model.score_samples(x));
  Workspace scratch = loaded.make_workspace();
  EXPECT_EQ(loaded.winner(x.eigen().row(1), scratch), model.predict(x)(1));
}

TYPED_TEST(Mixtures, ClassifiesAndSurvivesAFile) {
  const Array<double> x = this->two_clusters();
  std::vector<int> y;
  for (Index i = 0; i < x.rows(); ++i) y.push_back(i % 2 ? 7 : -3);
  GaussianMixtureClassifier<TypeParam> model;
  model.fit(x, y);
  EXPECT_EQ(model.score(x, y), 1);
  EXPECT_NEAR(model.mixtures()[1].means(0, 1), 110, 0.2);

  const std::string path = testing::TempDir() + "mixture_classifier.ncfast";
  model.save(path);
  EXPECT_EQ(load<GaussianMixtureClassifier<TypeParam>>(path).predict_proba(x),
            model.predict_proba(x));
}

}  // namespace
}  // namespace ncfast
