// A program that names one model: it links no others, and is unfitted once it is moved from.
#include <filesystem>
#include <ncfast/ncfast.hpp>

using Network = ncfast::RnnRegressor<double>;

// Before main, and so before any initialiser of the library.
const Network loaded = ncfast::load<Network>(GOLDEN "/RNNRegressor.safetensors");

double first_answer(const Network& network) {
  return network.stream().step(Eigen::VectorXd::Ones(network.n_features()))[0];
}

template <class Action>
bool is_refused(Action action) try {
  action();
  return false;
} catch (const std::invalid_argument&) {
  return true;
}

int main(int, char** arguments) {
  Network first = loaded, second = std::move(first), third;
  third = std::move(second);
  const bool right = first_answer(third) == first_answer(loaded) &&
                     is_refused([&] { first_answer(first); }) &&
                     is_refused([&] { first_answer(second); }) &&
                     is_refused([] { ncfast::load<Network>(GOLDEN "/KMeans.safetensors"); });
  return right && std::filesystem::file_size(arguments[0]) < MOST_BYTES ? 0 : 1;
}
