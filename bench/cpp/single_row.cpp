// Nanoseconds to predict one row with a float32 tanh network: ncfast, FANN and plain Eigen. Then
// the same for a default classifier, from a raw row with categories and missing cells.
#include <floatfann.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ncfast/mlp.hpp>
#include <random>

#include "timing.hpp"

namespace {

using ncfast::Index;

void compare(std::vector<unsigned> sizes) {
  ncfast::RowMajorMatrix<float> x = Eigen::MatrixXf::Random(n_rows, sizes.front());
  ncfast::MlpRegressor<float> net;
  net.options.hidden_layer_sizes = std::vector<Index>(sizes.begin() + 1, sizes.end() - 1);
  net.options.activation = ncfast::Activation::tanh;
  net.options.max_iter = 5;
  net.fit(x, x.rowwise().sum());
  ncfast::Workspace scratch = net.make_workspace();
  Eigen::Matrix<float, 1, 1> out;
  const double ours = nanoseconds([&](Index row) {
    net.predict(x.row(row), out, scratch);
    return out[0];
  });

  fann* peer = fann_create_standard_array(unsigned(sizes.size()), sizes.data());
  fann_set_activation_function_hidden(peer, FANN_SIGMOID_SYMMETRIC);
  fann_set_activation_function_output(peer, FANN_LINEAR);
  const double theirs = nanoseconds([&](Index row) { return *fann_run(peer, &x(row, 0)); });
  fann_destroy(peer);

  std::vector<Eigen::MatrixXf> weights;
  std::vector<Eigen::VectorXf> biases, levels{Eigen::VectorXf(sizes.front())};
  for (const auto& layer : net.coefs()) weights.push_back(layer.eigen().transpose().cast<float>());
  for (const auto& layer : net.intercepts()) biases.push_back(layer);
  levels.insert(levels.end(), biases.begin(), biases.end());
  const double plain = nanoseconds([&](Index row) {
    levels[0] = x.row(row);
    for (std::size_t l = 0; l < weights.size(); ++l) {
      levels[l + 1].noalias() = biases[l] + weights[l] * levels[l];
      if (l + 1 < weights.size()) levels[l + 1] = levels[l + 1].array().tanh();
    }
    return levels.back()[0];
  });

  for (std::size_t l = 0; l < sizes.size(); ++l) std::printf(l ? "-%u" : "%u", sizes[l]);
  std::printf(": ncfast %.0f ns, FANN %.0f ns (%.1fx), Eigen %.0f ns (%.1fx)\n", ours, theirs,
              theirs / ours, plain, plain / ours);
}

// Like a table of loan applications: four categories, then nine skewed amounts, some missing.
void time_raw_rows() {
  constexpr Index rows = 4500, cols = 13, categories = 4, levels[categories] = {6, 5, 2, 4};
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  ncfast::RowMajorMatrix<double> x(rows, cols);
  Eigen::VectorXi y(rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j)
      x(i, j) = j < categories ? double(random() % levels[j]) : std::exp(normal(random));
    y[i] = std::log(x(i, 4) / x(i, 10)) + (x(i, 0) == 2) + normal(random) > 1;
    for (Index j = 10; j < cols; ++j)
      if (random() % 20 == 0) x(i, j) = std::nan("");
  }
  ncfast::MlpClassifier<double> net;
  net.options.categorical_features = std::vector<Index>{0, 1, 2, 3};
  net.options.random_state = 0;
  net.fit(x, y);
  ncfast::Workspace scratch = net.make_workspace();
  Eigen::Vector2d out;
  const double ours = nanoseconds([&](Index row) {
    net.predict_proba(x.row(row), out, scratch);
    return out[1];
  });
  std::printf("%td raw columns, %td encoded: ncfast %.0f ns\n", cols, net.n_inputs(), ours);
}

}  // namespace

int main() {
  compare({8, 10, 1});
  compare({16, 64, 64, 1});
  compare({23, 150, 37, 1});
  time_raw_rows();
}
