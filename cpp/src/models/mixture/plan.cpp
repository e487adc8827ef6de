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

std::vector<Index> mixture_sizes(const MixtureOptions& options) {
  std::vector<Index> sizes = options.candidate_sizes;
  if (sizes.empty()) return {options.n_components};
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

Limits mixture_limits(const IterativeOptions& options) {
  Limits limits = whole_fit;
  if (options.tol) limits.n_iter_no_change = 1;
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
  own.candidate_sizes = mixture_sizes(options);
  for (Index& size : own.candidate_sizes) size = Index(std::min(double(size), rows));
  const Index coupled = is_dense(options.covariance_type) ? features : 1;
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

Index rows_to_keep(const MixtureOptions& options) {
  return std::max(least_kept_rows, kept_rows_per_component * mixture_sizes(options).back());
}

}  // namespace ncfast
