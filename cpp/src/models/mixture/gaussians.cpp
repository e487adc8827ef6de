#include "models/mixture/gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "linalg/linalg.hpp"
#include "search/start.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// The rows and columns of the covariances as the user sees them.
std::pair<Index, Index> user_shape(const Gaussians& g) {
  if (g.type == CovarianceType::tied) return {g.features(), g.features()};
  return {g.size(), g.type == CovarianceType::spherical ? 1 : g.covariances.cols()};
}

// Where entry `i` of component `k` lies in the user's layout.
Index user_place(const Gaussians& g, Index k, Index i) {
  if (g.type == CovarianceType::tied) return i;
  return g.type == CovarianceType::spherical ? k : k * g.covariances.cols() + i;
}

Array<double> user_layout(const Gaussians& g) {
  Array<double> values(user_shape(g).first, user_shape(g).second);
  for (Index k = 0; k < g.size(); ++k)
    for (Index i = 0; i < g.covariances.cols(); ++i)
      values[user_place(g, k, i)] = g.covariances(k, i);
  return values;
}

bool is_symmetric(View<const double> a) {
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < i; ++j)
      if (!(std::abs(a(i, j) - a(j, i)) <= 1e-4 * std::sqrt(a(i, i)) * std::sqrt(a(j, j))))
        return false;
  return true;
}

Gaussians inverted(Gaussians g, Inverse form, const char* name) {
  const Index features = g.features();
  if (!g.dense()) {
    for (double& value : g.covariances) {
      require(value > 0, name, " must be positive; got ", value);
      value = 1 / (form == Inverse::whole ? value : std::sqrt(value));
    }
    return g;
  }
  PaddedMatrix<double> inverse(features, features);
  for (Index k = 0; k < g.size(); ++k) {
    check_interrupt();
    PaddedMatrix<double> factor(g.matrix(k));
    require(is_symmetric(g.matrix(k)) && cholesky(factor.view()), name,
            " must be symmetric and positive definite, but matrix ", k, " is not");
    (form == Inverse::whole ? cholesky_inverse : invert_upper)(factor.view(), inverse.view());
    copy(inverse.view(), g.matrix(k));
  }
  return g;
}

}  // namespace

Letters letters_of(CovarianceType type) {
  constexpr std::string_view plain[] = {"VVV", "EEE", "VVI", "VII"};
  const std::string_view name =
      is_lettered(type) ? covariance_type_names.begin()[int(type)] : plain[int(type)];
  return {name[0], name[1], name[2]};
}

Index covariance_parameters(CovarianceType type, Index size, Index features) {
  const auto copies = [&](char letter) -> Index { return letter == 'V' ? size : letter == 'E'; };
  const Letters is = letters_of(type);
  return copies(is.volume) + copies(is.shape) * (features - 1) +
         copies(is.orientation) * features * (features - 1) / 2;
}

Gaussians::Gaussians(CovarianceType covariance_type, Array<double> centres, double start_variance)
    : type(covariance_type),
      constraints(covariance_type),
      weights(centres.rows(), 1 / double(centres.rows())),
      means(std::move(centres)),
      covariances(size(), dense() ? features() * features() : features()) {
  for (Index k = 0; k < size(); ++k)
    for (Index j = 0; j < features(); ++j) variance(k, j) = start_variance;
}

double Gaussians::pooled_variance(Index j) const {
  double pooled = 0;
  for (Index k = 0; k < size(); ++k) pooled += weights[k] * variance(k, j);
  return pooled;
}

Index Gaussians::n_parameters() const {
  return size() - 1 + size() * features() + covariance_parameters(constraints, size(), features());
}

void Gaussians::write(Record& record) const {
  record.set_text("covariance_type", name_of(constraints, covariance_type_names));
  record.set_vector("weights", weights);
  record.set_array("means", means.view());
  std::vector<Index> shape{size(), features()};
  if (dense()) shape.push_back(features());
  record.set_array("covariances", covariances.view(), shape);
}

Gaussians Gaussians::read(const Record& record, Index features) {
  Gaussians g;
  g.constraints = CovarianceType(read_choice(record, "covariance_type", covariance_type_names));
  require(g.constraints != CovarianceType::automatic,
          "a fitted 'covariance_type' cannot be 'auto'");
  g.type = layout_of(g.constraints);
  g.weights = record.vector<double>("weights");
  const Index count = length(g.weights);
  checked_shares(g.weights, count, "'weights'");
  g.means = record.array<double>("means", {count, features});
  g.covariances = g.dense() ? record.array<double>("covariances", {count, features, features})
                            : record.array<double>("covariances", {count, features});
  return g;
}

void split(Gaussians& g, Index donor, Index k) {
  Index widest = 0;
  for (Index j = 1; j < g.features(); ++j)
    if (g.variance(donor, j) > g.variance(donor, widest)) widest = j;
  const double deviation = std::sqrt(g.variance(donor, widest));
  for (Index j = 0; j < g.features(); ++j) {
    const double step = g.dense()     ? g.matrix(donor)(widest, j) / deviation
                        : j == widest ? deviation
                                      : 0;
    g.means(k, j) = g.means(donor, j) + step;
    g.means(donor, j) -= step;
  }
  std::copy_n(&g.covariances(donor, 0), g.covariances.cols(), &g.covariances(k, 0));
  g.weights[donor] = g.weights[k] = (g.weights[donor] + g.weights[k]) / 2;
}

Gaussians with_one_split(const Gaussians& g) {
  Gaussians grown(g.type, Array<double>(g.size() + 1, g.features()), 0);
  grown.weights = g.weights;
  grown.weights.push_back(0);
  std::copy(g.means.begin(), g.means.end(), grown.means.begin());
  std::copy(g.covariances.begin(), g.covariances.end(), grown.covariances.begin());
  std::vector<double> held(g.size());
  for (Index k = 0; k < g.size(); ++k)
    for (Index j = 0; j < g.features(); ++j) held[k] += g.weights[k] * g.variance(k, j);
  split(grown, std::max_element(held.begin(), held.end()) - held.begin(), g.size());
  return grown;
}

std::vector<double> checked_shares(std::vector<double> shares, Index count, const char* name) {
  require(length(shares) == count, name, " has ", shares.size(), " values, but needs ", count);
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  require(std::abs(sum - 1) <= 1e-4, name, " must sum to 1; got ", sum);
  for (double& share : shares) {
    require(share >= 0, name, " must not be negative; got ", share);
    share /= sum;
  }
  return shares;
}

Array<double> scaled_means(Array<double> means, Index count, const Scaling& scaling,
                           const char* name) {
  require(means.rows() == count && means.cols() == scaling.size(), name, " has shape (",
          means.rows(), ", ", means.cols(), "), but needs shape (", count, ", ", scaling.size(),
          ")");
  return to_scaled(std::move(means), scaling);
}

void scale_covariances(Gaussians& g, const std::vector<double>& factors) {
  const Index features = g.features();
  for (Index k = 0; k < g.size(); ++k)
    for (Index i = 0; i < g.covariances.cols(); ++i)
      g.covariances(k, i) *= factors[g.dense() ? i / features : i] * factors[i % features];
}

void set_covariances(Gaussians& g, const Array<double>& given, bool are_precisions,
                     const Scaling& scaling, const char* name) {
  const auto [rows, cols] = user_shape(g);
  require(given.rows() == rows && given.cols() == cols, name, " has ", given.rows(), " x ",
          given.cols(), " values, but covariance_type '", name_of(g.type, covariance_type_names),
          "' needs ", rows, " x ", cols);
  for (Index k = 0; k < g.size(); ++k)
    for (Index i = 0; i < g.covariances.cols(); ++i)
      g.covariances(k, i) = given[user_place(g, k, i)];
  Gaussians inverse = inverted(g, Inverse::whole, name);  // This also checks them.
  if (are_precisions) g = std::move(inverse);
  scale_covariances(g, scaling.inverse_scale());
}

MixtureParameters raw_parameters(const Gaussians& gaussians, const Scaling& scaling) {
  Gaussians g = gaussians;
  scaling.undo(gaussians.means.view(), g.means.view());
  scale_covariances(g, scaling.scale());
  return {g.type, g.weights, g.means, user_layout(g),
          is_lettered(g.constraints) ? std::optional(g.constraints) : std::nullopt};
}

Array<double> raw_precisions(const Gaussians& gaussians, const Scaling& scaling, Inverse form) {
  Gaussians g = gaussians;
  scale_covariances(g, scaling.scale());
  return user_layout(inverted(std::move(g), form, "covariances"));
}

}  // namespace ncfast
