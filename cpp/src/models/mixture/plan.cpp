#include "models/mixture/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "models/mixture/gaussians.hpp"

namespace ncfast {

using namespace mixture_tuning;

InputPolicy mixture_inputs(const MixtureOptions& options) {
  InputPolicy policy;
  policy.missing = Missing::allow;
  policy.scale = options.standardize;
  policy.isotropic = options.covariance_type == CovarianceType::spherical;
  return policy;
}

CovarianceType covariance_type_of(const MixtureOptions& options) {
  return options.covariance_type.value_or(
      options.candidate_sizes.empty() ? CovarianceType::full : CovarianceType::automatic);
}

GaussianMixtureOptions with_covariance_type(GaussianMixtureOptions options) {
  options.covariance_type = options.precisions_init
                                ? options.covariance_type.value_or(CovarianceType::full)
                                : covariance_type_of(options);
  return options;
}

bool compares_starts(const GaussianMixtureOptions& options) {
  return options.init_params == MixtureInit::kmeans && !options.means_init &&
         !options.weights_init && !options.precisions_init;
}

double tie_share(const GaussianMixtureOptions& options) {
  const std::vector<Index> sizes = mixture_sizes(options);
  if (options.reg_covar == 0 || sizes.back() == 1) return 0;
  if (sizes.size() > 1) return compared_share;
  return options.standardize && !options.means_init ? rounding_share : 0;
}

// BIC is for many rows a parameter. With few, each added parameter costs up to 2 more.
double evidence_needed(Index parameters, Index rival_parameters, double rows) {
  const double scarcity = std::min(double(parameters + rival_parameters) / rows, 2.0);
  return strong_evidence + scarcity * double(std::max<Index>(parameters - rival_parameters, 0));
}

void require_room_for_mixture(Index size, Index features, CovarianceType type) {
  require_memory(
      128.0 * double(size) * double(features + 32) * double(is_dense(type) ? features : 1),
      join("a mixture of ", size, " components in ", features, " features"),
      "use fewer components, or covariance_type 'diag'");
}

std::vector<Index> mixture_sizes(const MixtureOptions& options) {
  std::vector<Index> sizes = options.candidate_sizes;
  if (sizes.empty()) return {options.n_components};
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

Limits mixture_limits(const MixtureOptions& options, const Dataset& data) {
  Limits limits = whole_fit;
  if (options.tol) limits.n_iter_no_change = 1;
  if (covariance_type_of(options) == CovarianceType::automatic &&
      data.samples.size() * data.x.cols <= few_cells)
    limits.n_init = search_restarts;
  return limits;
}

GaussianMixtureOptions plan_mixture(GaussianMixtureOptions options, const Samples& rows) {
  std::vector<Index> sizes = mixture_sizes(options);
  require(double(sizes[0]) <= rows.count(), "n_components is ", sizes[0], ", but X has only ",
          rows.size(), " samples");
  while (double(sizes.back()) > rows.count()) sizes.pop_back();
  options.candidate_sizes = std::move(sizes);
  return options;
}

GaussianMixtureOptions plan_class(const GaussianMixtureClassifierOptions& options, double rows,
                                  Index features) {
  GaussianMixtureOptions own;
  static_cast<MixtureOptions&>(own) = options;
  own.covariance_type = covariance_type_of(options);
  own.candidate_sizes = mixture_sizes(options);
  for (Index& size : own.candidate_sizes) size = Index(std::min(double(size), rows));
  const Index coupled = is_dense(*own.covariance_type) ? features : 1;
  const Index covariances =
      options.covariance_type == CovarianceType::tied ? 1 : own.candidate_sizes[0];
  own.reg_covar = options.reg_covar.value_or(
      std::clamp(floor_per_coupling * double(coupled * covariances) / rows, least_class_floor,
                 greatest_class_floor));
  return own;
}

double least_component_rows(CovarianceType type, Index components, Index features, double rows) {
  const Index for_covariance = type == CovarianceType::full   ? features + 1
                               : type == CovarianceType::tied ? 1
                                                              : 2;
  const double needed =
      std::min(double(for_covariance), collapsed_share * rows / double(components));
  return std::max(needed - 0.5, needed / 2);  // Shares of rows are not whole numbers.
}

Index warm_up_rows_of(const MixtureOptions& options) {
  return std::max(least_warm_up_rows, warm_up_rows_per_component * mixture_sizes(options).back());
}

Index sketch_groups(const MixtureOptions& options) {
  return spare_groups + groups_per_component * mixture_sizes(options).back();
}

}  // namespace ncfast
