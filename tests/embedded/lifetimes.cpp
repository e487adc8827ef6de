// A program that names one model: loaded before main, moved from, and linked without the others.
#include <filesystem>
#include <ncfast/ncfast.hpp>

using Network = ncfast::RnnRegressor<float>;

const Network global = ncfast::load<Network>(GOLDEN "/RNNRegressor.safetensors");

float first_answer(const Network& network) {
  return network.stream().step(Eigen::VectorXf::Ones(global.n_features()))[0];
}

template <class Action>
bool is_refused(Action action) try {
  action();
  return false;
} catch (const std::invalid_argument&) {
  return true;
}

int main(int, char** arguments) {
  Network first = global, second = std::move(first), third;
  third = std::move(second);
  const bool right = first_answer(third) == first_answer(global) &&
                     is_refused([&] { first_answer(first); }) &&
                     is_refused([&] { first_answer(second); }) &&
                     is_refused([] { ncfast::load<Network>(GOLDEN "/KMeans.safetensors"); });
  return right && std::filesystem::file_size(arguments[0]) < MOST_BYTES ? 0 : 1;
}
