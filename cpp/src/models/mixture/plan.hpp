// What a mixture's fit settles before EM starts, and the numbers that steer it.
#pragma once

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

/// EM cannot recover from a start on a handful of rows, so a stream keeps its first ones.
constexpr Index least_kept_rows = 1000, kept_rows_per_component = 50;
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

/// The sizes that `options` name, ascending.
std::vector<Index> mixture_sizes(const MixtureOptions& options);

/// What a mixture proposes for the limits that `options` leave automatic.
Limits mixture_limits(const IterativeOptions& options);

/// The options for a fresh fit to so many rows. Throws if they are fewer than the least size.
GaussianMixtureOptions plan_mixture(GaussianMixtureOptions options, const Samples& rows);

/// The options for the mixture of one class, which gets no more components than it has rows.
GaussianMixtureOptions plan_class(const GaussianMixtureClassifierOptions& options, double rows,
                                  Index features);

/// A component with fewer of the `rows` than this has collapsed.
double least_component_rows(CovarianceType type, Index components, Index features, double rows);

/// How many rows a stream keeps before it goes on by stepwise EM.
Index rows_to_keep(const MixtureOptions& options);

}  // namespace ncfast
