// Processor time of a Sequential of Dense layers, over that of the same MLP, on one thread.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <ncfast/mlp.hpp>
#include <ncfast/sequential.hpp>

namespace {

using ncfast::Index;

template <class Job>
double seconds(Job job) {
  const std::clock_t start = std::clock();
  job();
  return double(std::clock() - start) / CLOCKS_PER_SEC;
}

// The two take turns, so that both meet the same machine.
template <class Composed, class Mlp>
double median_ratio(Composed composed, Mlp mlp) {
  std::vector<double> ratios;
  for (int turn = 0; turn < 15; ++turn) ratios.push_back(seconds(composed) / seconds(mlp));
  std::sort(ratios.begin(), ratios.end());
  return ratios[ratios.size() / 2];
}

void compare(Index inputs, const std::vector<Index>& hidden, Index batch_size, Index passes) {
  const ncfast::RowMajorMatrix<float> x = Eigen::MatrixXf::Random(20000, inputs);
  const Eigen::VectorXf y = x.rowwise().sum().array().sin();
  ncfast::MlpOptions options;
  options.hidden_layer_sizes = hidden;
  options.activation = ncfast::Activation::tanh;
  options.solver = ncfast::Solver::adam;
  options.alpha = 1e-4;
  options.batch_size = batch_size;
  options.max_iter = passes;
  options.tol = 0;
  options.n_threads = 1;
  ncfast::MlpRegressor<float> mlp(options);
  ncfast::Sequential<float> net(inputs);
  for (const Index units : hidden) net.add(ncfast::Dense(units, ncfast::Activation::tanh));
  net.add(ncfast::Dense(1));

  const double training = median_ratio(
      [&] { fit(net, x, y, ncfast::Loss::squared_error, options); }, [&] { mlp.fit(x, y); });
  const double prediction = median_ratio([&] { net.predict(x); }, [&] { mlp.predict(x); });
  std::printf("%td", inputs);
  for (const Index units : hidden) std::printf("-%td", units);
  std::printf("-1, batches of %td: fit %.2f, predict %.2f\n", batch_size, training, prediction);
}

}  // namespace

int main() {
  compare(8, {16}, 1, 3);
  compare(8, {32}, 32, 10);
  compare(64, {128, 128}, 128, 2);
}
