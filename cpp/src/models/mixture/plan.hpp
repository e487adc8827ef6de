// What a mixture's fit settles before EM starts, and the numbers that steer it.
#pragma once

#include <algorithm>
#include <ncfast/mixture.hpp>
#include <vector>

#include "train/driver.hpp"

namespace ncfast {

namespace mixture_tuning {

/// EM crosses plateaus slowly, so by default the gains of ten passes count together.
constexpr Limits whole_fit{1000, 1e-7, 10, 1};
/// A stream's first rows are refitted many times, and later batches improve on the result.
constexpr Limits stream_refit{100, 1e-4, 3, 1};
/// A change of this share of the tolerance marks a fixed point, where there is nothing to wait for.
constexpr double fixed_point_share = 1e-3;

/// The start reads enough rows to give each component a covariance. EM moves the centres anyway, so
/// k-means need not converge.
constexpr Index least_start_rows = 8192, start_rows_per_component = 128, kmeans_passes = 50;

/// Starts in other metrics. Scales within this ratio give the same clusters raw as scaled, and a
/// column that is shrunk further than this counts for nothing already.
constexpr double like_scales = 1.5, most_shrinking = 1e3;
/// Components this narrow give each row to its nearest centre.
constexpr double narrow_width = 1e-6;
/// Whitening needs rows for each feature, and must not blow up a direction that hardly varies.
constexpr Index rows_to_whiten = 4, whitened_restarts = 3;
constexpr double whitening_ridge = 1e-4;

/// A few passes tell starts apart. A search must also find its constraints, which it chooses at
/// passes that lie ever further apart.
constexpr Index trial_passes = 8, search_trial_passes = 50, first_choice_pass = 3,
                choice_spacing = 3;
/// In BIC: a trial ends once a pass gains less than the first, and only the second makes it better.
constexpr double least_trial_gain = 0.3, clear_gain = 1;
/// A run is given up if it would need more passes than this, at its present pace, to become the
/// best.
constexpr double horizon = 15;
/// A size that comes within this BIC of the best tries other constraints, up to so many times.
constexpr double near_miss = 30;
constexpr Index second_chances = 3;

/// On few rows the likelihood has many maxima of nearly one height, and restarts cost little.
constexpr Index few_cells = 20000, search_restarts = 6;
/// Among so many candidates a slightly lower BIC is luck, so a search takes a larger size only on
/// what Kass and Raftery call strong evidence.
constexpr double strong_evidence = 6;

/// A component needs this many rows for a covariance of its own. To turn it, it needs more: with
/// few rows for each feature, some direction is thin by chance, and BIC does not allow for that.
constexpr double least_own_rows = 5, turning_rows_per_feature = 2, spare_rows = 3;
/// Eigenvectors cost a hundred Cholesky factors, so a search in more features does without them.
constexpr Index most_rotated_features = 64;
/// Columns count as no narrower than this share of the widest, or eigenvalues would lose their
/// digits.
constexpr double least_unit = 1e-4;
/// Each of these lowers the cost, and EM's next pass goes on from them.
constexpr int shape_turns = 5, fresh_sweeps = 2;

/// Rounding to a step h adds h^2 / 12 to a variance. Sizes can be compared only at h^2 / 4, below
/// which a component on each value would sum to a probability well above 1.
constexpr double rounding_share = 1.0 / 12, compared_share = 1.0 / 4;
constexpr Index rows_to_show_ties = 512;
/// A floor above this is meant to regularise, so a component that rests on it has not collapsed.
constexpr double most_flat_floor = 1e-6;

/// A fit that needs more passes than this is creeping, and worth extrapolating.
constexpr Index plain_passes = 20;
/// A stride of 1 gives the last iterate, and one near it is not worth its pass. The longest stride
/// grows and shrinks by this factor, as in Varadhan and Roland's SQUAREM.
constexpr double least_stride = 1.2, stride_growth = 4;

/// Each attempt to reseed collapsed components costs a whole run.
constexpr int reseeding_attempts = 3;
/// A component has not collapsed unless it has less than this share of an even split of the rows.
constexpr double collapsed_share = 0.25;
/// Its rows are outliers if it gains each of them a nat for each feature, and this many more.
constexpr double outlier_nats = 10;

/// EM cannot recover from a start on a handful of rows, so until it has these a stream starts anew.
constexpr Index least_warm_up_rows = 1000, warm_up_rows_per_component = 50;
/// A sketch has groups enough that few straddle two clusters. It reads so many warm-ups' worth of a
/// batch, and several stand-ins for each row keep down the noise of drawing them.
constexpr Index spare_groups = 16, groups_per_component = 4, sketched_batch = 4,
                stand_ins_per_row = 4;
/// Groups count as no larger than this, so a row some five deviations from all still gets its own.
constexpr double most_counted_rows = 20;
/// The mean and scatter of fewer rows than this give them back.
constexpr double least_hiding_rows = 3;
/// Rows that lose more nats than usual, by over the first of these each and the second in all, call
/// for a refit. It must gain the third for each row.
constexpr double tolerated_nats = 1, least_surprise = 30, least_refit_gain = 0.005;
/// Refits this often cost a few whole fits in all.
constexpr double refits_per_doubling = 4;
/// The step of stepwise EM falls as (batch / seen) to this power; it converges from 0.5 to 1.
constexpr double step_decay = 0.75;
/// A column whose scale leaps further than this was constant, so its variance was only a floor.
/// Following it all the way could overflow.
constexpr double most_rescaling = 1e6;

/// A class's covariance needs more help the fewer rows it has for each feature that it couples.
constexpr double floor_per_coupling = 0.5, least_class_floor = 1e-3, greatest_class_floor = 1;
/// A feature that does not vary within the classes takes this share of its whole variance.
constexpr double separating_share = 1e-3;
/// The least automatic floor of a flag or a level's indicator, in its squared step. Under a smaller
/// one, a value that a class has not shown would outweigh all other evidence.
constexpr double indicator_floor = 0.1;

}  // namespace mixture_tuning

/// What both mixtures ask of their inputs.
InputPolicy mixture_inputs(const MixtureOptions& options);

/// What `options` name, or else the default that goes with their sizes.
CovarianceType covariance_type_of(const MixtureOptions& options);

/// The same options with `covariance_type` set, as a `MixtureFitter` and a stream need them.
GaussianMixtureOptions with_covariance_type(GaussianMixtureOptions options);

/// Whether a fit tries k-means under several metrics, as it does unless it is given a start.
bool compares_starts(const GaussianMixtureOptions& options);

/// The least variance of a rounded column, in its squared step. 0 for the textbook's EM.
double tie_share(const GaussianMixtureOptions& options);

/// Whether a run at `bic`, whose last pass took `gain` off it, has no hope of reaching `rival`.
inline bool is_hopeless(double bic, double gain, double rival) {
  return bic - rival > mixture_tuning::horizon * std::max(gain, 0.0);
}

/// By how much a search's larger size must lower the BIC, given both counts of parameters.
double evidence_needed(Index parameters, Index rival_parameters, double rows);

/// Refuses a mixture whose sums and copies would not fit in memory.
void require_room_for_mixture(Index size, Index features, CovarianceType type);

/// The sizes that `options` name, ascending.
std::vector<Index> mixture_sizes(const MixtureOptions& options);

/// What a mixture proposes for the limits that `options` leave automatic.
Limits mixture_limits(const MixtureOptions& options, const Dataset& data);

/// The options for a fresh fit to so many rows. Throws if they are fewer than the least size.
GaussianMixtureOptions plan_mixture(GaussianMixtureOptions options, const Samples& rows);

/// The options for the mixture of one class, which gets no more components than it has rows.
GaussianMixtureOptions plan_class(const GaussianMixtureClassifierOptions& options, double rows,
                                  Index features);

/// A component with fewer of the `rows` than this has collapsed.
double least_component_rows(CovarianceType type, Index components, Index features, double rows);

/// How many rows a stream needs before its mixture can be trusted.
Index warm_up_rows_of(const MixtureOptions& options);

/// How many groups its sketch may have.
Index sketch_groups(const MixtureOptions& options);

}  // namespace ncfast
