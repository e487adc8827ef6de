#include "data/encoder_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "data/bounded_sample.hpp"
#include "data/distribution.hpp"
#include "data/encoded.hpp"
#include "data/levels.hpp"
#include "data/trend.hpp"

namespace ncfast {
namespace {

constexpr Index quantile_bins = 8;
// Beside its bins, a value has about the spread of one of them. Else decay would favour it.
constexpr double binned_value_deviation = 0.35;
// New cells of an ordinary column are clipped from this many deviations beyond its extremes, and
// get no further than the margin from there.
constexpr double guard_deviations = 1, margin_deviations = 2;
constexpr double streamed_guard_deviations = 6;  // From the mean: a stream's extremes grow.
constexpr Index least_spare_levels = 16;
constexpr Index least_rows_to_show_levels = 5;

Dataset quantile_sample(const Dataset& data) {
  Random fixed;
  return bounded_sample(data, most_quantile_rows, fixed);
}

Moments measure_raw(const Dataset& data, const InputPolicy& policy) {
  return measure(data.x, data.samples, std::min(policy.missing, Missing::allow));
}

bool has_missing(const Moments& moments, const Samples& samples, Index col) {
  return moments.weight[col] < samples.total_weight() * (1 - 1e-10);
}

// Word counts, one-hot columns and the like, however they are stored: many columns that are nearly
// all zeros. Their zeros stay zeros, and their sizes mean something.
std::vector<bool> sparse_columns(const Moments& moments, const std::vector<Index>& candidates) {
  constexpr Index least_columns = 20;
  double zeros = 0, cells = 0, largest = 0;
  Index count = 0;
  for (const Index j : candidates) {
    if (!moments.varies(j) || (moments.two_valued(j) && moments.high[j] == 1)) continue;
    zeros += moments.zeros[j];
    cells += moments.weight[j];
    if (moments.mostly_zeros(j)) largest = std::max(largest, moments.high[j]);
    ++count;
  }
  std::vector<bool> sparse(moments.mean.size());
  if (count < least_columns || zeros < 0.75 * cells) return sparse;
  // The commonest words are in most rows, but are counts of the same kind and size.
  constexpr double like_size = 4;
  for (const Index j : candidates)
    sparse[j] =
        moments.mostly_zeros(j) || (moments.low[j] == 0 && moments.high[j] <= like_size * largest);
  return sparse;
}

std::vector<Index> numeric_features(const std::vector<Column>& columns) {
  std::vector<Index> features;
  for (Index j = 0; j < length(columns); ++j)
    if (!columns[j].levels) features.push_back(j);
  return features;
}

void plan_categories(const Dataset& data, const CommonOptions& options, const InputPolicy& policy,
                     bool streaming, std::vector<Column>& columns) {
  const std::vector<Index> features = options.categorical_features.value_or(std::vector<Index>());
  const std::vector<Index> declared =
      options.level_counts.value_or(std::vector<Index>(features.size()));
  require(declared.size() == features.size(), "level_counts has ", declared.size(),
          " values, but categorical_features has ", features.size());
  for (const Index j : features) {
    require(j < data.x.cols, "categorical_features has the column ", j, ", but X has ", data.x.cols,
            " features");
    require(policy.categories, column_label(data.x, j),
            " of X is categorical, but this model takes only numbers; drop or encode it");
  }
  std::vector<std::vector<int>> common = common_levels(data, features);
  for (Index k = 0; k < length(features); ++k) {
    Column& column = columns[features[k]];
    std::vector<int>& values = common[k];
    const bool missing = !values.empty() && values.front() == missing_level;
    if (missing) values.erase(values.begin());
    column.flags_missing = missing || streaming;
    column.slots = std::max<Index>(1, length(values));
    if (declared[k] > 0) {
      values.clear();
      for (int level = 0; level < declared[k]; ++level) values.push_back(level);
      column.slots = declared[k];
    } else if (streaming) {
      require(data.samples.size() >= least_rows_to_show_levels,
              "so few rows cannot show the levels of ", column_label(data.x, features[k]),
              "; pass partial_fit at least ", least_rows_to_show_levels,
              " at a time, or declare the levels by a categorical type or level_counts");
      column.slots =
          std::min(most_levels, column.slots + std::max(column.slots, least_spare_levels));
    }
    column.levels = Levels{std::move(values), {}, {}};
  }
}

// Gives limits to the columns that have wild cells or long tails, and cuts bins.
void plan_bulks(const Dataset& sample, const Moments& raw, const std::vector<Index>& features,
                double wild_widths, bool evens_skew, Index bins, std::vector<Column>& columns) {
  const double work = 2000.0 * double(sample.samples.size() * length(features));
  parallel_for(length(features), work, [&](Index k) {
    check_interrupt();
    const Index j = features[k];
    const Distribution values(sample.x, sample.samples, j);
    Column& column = columns[j];
    if (looks_irregular(raw, j))
      column.clip = values.bulk(raw.low[j], raw.high[j], evens_skew, wild_widths);
    if (column.clip.bounded()) column.typical = values.quantile(0.5);
    if (bins > 0) column.edges = values.edges(bins);
  });
}

// Limits for cells that come later, on the sides that have none.
void guard(Clip& clip, const Moments& raw, Index col) {
  if (!clip.bounded()) clip.margin = margin_deviations * std::sqrt(raw.variance[col]);
  if (raw.two_valued(col)) clip.margin = raw.high[col] - raw.low[col];
  const double reach = clip.margin * guard_deviations / margin_deviations;
  if (std::isinf(clip.low)) clip.low = raw.low[col] - reach;
  if (std::isinf(clip.high)) clip.high = raw.high[col] + reach;
}

bool clips_any(const Clip& clip, const Moments& raw, Index col) {
  return raw.weight[col] > 0 && (raw.low[col] < clip.low || raw.high[col] > clip.high);
}

// Whether rows with these `raw` moments need the `columns` at all.
bool changes(const std::vector<Column>& columns, const Moments& raw, const Samples& samples) {
  for (Index j = 0; j < length(columns); ++j) {
    const Column& column = columns[j];
    if (column.levels || column.width() > 1 || clips_any(column.clip, raw, j) ||
        (!std::isnan(column.typical) && has_missing(raw, samples, j)))
      return true;
  }
  return false;
}

// Filled cells would shrink the scale of a column that is mostly missing, so they are left out.
Moments measure_encoded(const Dataset& data, const Moments& raw, std::vector<Column> columns) {
  for (Column& column : columns) column.typical = std::nan("");
  if (!changes(columns, raw, data.samples)) return raw;
  const Dataset view =
      encoded_view(data, std::make_shared<const Encoder>(Encoding::linear, std::move(columns)));
  return measure(view.x, view.samples, Missing::allow);
}

void clip_for_training(const std::vector<Column>& columns, const InputPolicy& policy,
                       Survey& survey) {
  const auto bounded = [](const Column& column) { return column.clip.bounded(); };
  if (policy.clips_in_training && std::any_of(columns.begin(), columns.end(), bounded))
    survey.for_training = std::make_shared<const Encoder>(Encoding::robust, columns);
}

template <class Wanted>
std::vector<Index> those(const std::vector<Index>& features, Wanted wanted) {
  std::vector<Index> chosen;
  std::copy_if(features.begin(), features.end(), std::back_inserter(chosen), wanted);
  return chosen;
}

}  // namespace

Survey plan_encoder(const Dataset& data, const CommonOptions& options, const InputPolicy& policy,
                    bool streaming, const Moments* measured) {
  std::vector<Column> columns(data.x.cols);
  plan_categories(data, options, policy, streaming, columns);
  const Moments raw = measured ? *measured : measure_raw(data, policy);
  const std::vector<Index> numbers = numeric_features(columns);
  for (const Index j : numbers) {
    columns[j].typical = raw.mean[j];
    columns[j].flags_missing = policy.missing == Missing::fill &&
                               has_missing(raw, data.samples, j) &&
                               (raw.weight[j] > 0 || streaming);
  }
  for (const Index j : options.categorical_features.value_or(std::vector<Index>())) {
    const bool constant = !raw.varies(j) && !has_missing(raw, data.samples, j);
    if (constant && !streaming && !options.level_counts) columns[j].levels->values.clear();
    if (raw.weight[j] == 0 && !streaming) columns[j].flags_missing = false;
  }

  Encoding encoding = options.encoding.value_or(Encoding::robust);
  const bool binned = encoding == Encoding::binned;
  // Otherwise only the columns that need it depart from the linear encoding.
  const bool thorough = options.encoding || !policy.prefers_linear;
  if (encoding != Encoding::linear &&
      (policy.clips || policy.clips_in_training || policy.scale || binned)) {
    const std::vector<bool> sparse = sparse_columns(raw, numbers);
    const std::vector<Index> dense =
        those(numbers, [&](Index j) { return raw.varies(j) && !sparse[j]; });
    const std::vector<Index> sorted =
        those(dense, [&](Index j) { return binned || looks_irregular(raw, j); });
    std::optional<Dataset> sample;
    if (!sorted.empty())
      plan_bulks(sample.emplace(quantile_sample(data)), raw, sorted, policy.wild_widths,
                 policy.clips && thorough, binned ? options.n_bins.value_or(quantile_bins) : 0,
                 columns);

    const auto ordinary = [&](Index j) { return !raw.two_valued(j) && !columns[j].clip.bounded(); };
    const bool lone_row = data.samples.size() == 1;
    if (!thorough && !lone_row && those(dense, ordinary).size() == numbers.size()) {
      encoding = Encoding::linear;
    } else if (policy.clips) {
      for (const Index j : dense)
        if (thorough) guard(columns[j].clip, raw, j);
      const auto bounded = [&](Index j) { return columns[j].clip.bounded(); };
      if (data.y.given() && data.classes.size() == 0 && !those(dense, bounded).empty())
        free_trends(sample ? *sample : quantile_sample(data), raw, columns);
      for (const Index j : numbers)
        if (!raw.varies(j)) columns[j].clip = {raw.mean[j], raw.mean[j], 0};
    }
  } else if (!options.encoding) {
    encoding = Encoding::linear;
  }

  Survey survey;
  survey.moments = measure_encoded(data, raw, columns);
  clip_for_training(columns, policy, survey);
  for (Column& column : columns) {
    if (!policy.clips) column.clip = {};
    if (policy.missing != Missing::fill) column.typical = std::nan("");
  }
  survey.changes_rows = changes(columns, raw, data.samples);
  survey.encoder = std::make_shared<const Encoder>(encoding, std::move(columns));
  return survey;
}

Survey resurvey(const Dataset& data, const std::shared_ptr<const Encoder>& encoder,
                const CommonOptions& options, const InputPolicy& policy) {
  Survey survey{encoder, {}};
  std::vector<Column> columns = encoder->columns();
  std::vector<Index> roomy;
  for (Index j = 0; j < length(columns); ++j)
    if (columns[j].levels && length(columns[j].levels->values) < columns[j].slots)
      roomy.push_back(j);
  const std::vector<std::vector<int>> common = common_levels(data, roomy);
  for (Index k = 0; k < length(roomy); ++k) {
    Column& column = columns[roomy[k]];
    Levels& levels = *column.levels;
    for (const int level : common[k]) {
      if (level == missing_level || levels.find(level) >= 0 ||
          length(levels.values) == column.slots)
        continue;
      levels.values.push_back(level);
      if (!levels.names.empty()) levels.names.push_back(join(level));
    }
  }
  if (!roomy.empty())
    survey.encoder = std::make_shared<const Encoder>(encoder->encoding(), columns);

  // These rows are measured within their own bulk, so that a change of scale shows in full. Limits
  // that were drawn inside the data belong to the encoding, and stay.
  const Moments raw = measure_raw(data, policy);
  const bool robust = options.encoding != Encoding::linear;
  std::vector<Index> irregular;
  for (const Index j : numeric_features(columns)) {
    Clip& clip = columns[j].clip;
    if (clip.evens_skew) continue;
    clip = {};
    if (robust && looks_irregular(raw, j) && !raw.mostly_zeros(j)) irregular.push_back(j);
  }
  if (!irregular.empty())
    plan_bulks(quantile_sample(data), raw, irregular, policy.wild_widths, false, 0, columns);
  survey.wild = those(irregular, [&](Index j) { return columns[j].clip.bounded(); });
  clip_for_training(columns, policy, survey);
  survey.moments = measure_encoded(data, raw, std::move(columns));
  survey.changes_rows = changes(survey.encoder->columns(), raw, data.samples);
  return survey;
}

void follow_limits(Survey& survey, const RunningMoments& seen, const CommonOptions& options,
                   const InputPolicy& policy) {
  const Encoder& encoder = *survey.encoder;
  const Moments& moments = seen.all();
  const bool clips = policy.clips && options.encoding != Encoding::linear;
  std::vector<Column> columns = encoder.columns();
  Encoding encoding = encoder.encoding();
  for (const Index j : numeric_features(columns)) {
    Column& column = columns[j];
    const Index at = encoder.start(j);
    if (policy.missing == Missing::fill && !column.flags_missing) column.typical = moments.mean[at];
    if (!moments.varies(at)) {
      // A column that was wholly missing has only now shown its value.
      if (column.clip.pinned()) column.clip = {moments.mean[at], moments.mean[at], 0};
      continue;
    }
    const double deviation = std::sqrt(moments.variance[at]);
    const double reach = streamed_guard_deviations * deviation;
    const Clip usual{std::min(moments.low[at], moments.mean[at] - reach),
                     std::max(moments.high[at], moments.mean[at] + reach),
                     margin_deviations * deviation};
    Clip& clip = column.clip;
    const bool wild = seen.doubts(at) || std::count(survey.wild.begin(), survey.wild.end(), j) > 0;
    if (clip.pinned()) {
      clip = policy.prefers_linear && !options.encoding ? Clip() : usual;
    } else if (clip.bounded() && !clip.evens_skew) {
      clip = {std::min(clip.low, usual.low), std::max(clip.high, usual.high), usual.margin};
    } else if (!clip.bounded() && clips && wild) {
      clip = usual;
      encoding = std::max(encoding, Encoding::robust);
      survey.changes_rows = true;
    }
  }
  survey.encoder = std::make_shared<const Encoder>(encoding, std::move(columns));
}

Encoder plain_encoder(const Scaling& scaling, const InputPolicy& policy) {
  std::vector<Column> columns(scaling.size());
  for (Index j = 0; j < scaling.size() && policy.missing == Missing::fill; ++j)
    columns[j].typical = scaling.mean()[j];
  return {Encoding::linear, std::move(columns)};
}

Scaling input_scaling(const Encoder& encoder, const Moments& moments, const InputPolicy& policy) {
  const Scaling plain = moments.scaling(policy.center, policy.scale);
  if (policy.scale && policy.isotropic) {
    double variance = 0;
    for (const double each : moments.variance) variance += each / double(plain.size());
    const double scale = variance > 1e-300 ? std::sqrt(variance) : 1;
    return {plain.mean(), std::vector<double>(plain.size(), scale)};
  }
  if (encoder.in_place() && encoder.encoding() == Encoding::linear) return plain;
  std::vector<double> mean = plain.mean(), scale = plain.scale();
  std::vector<Index> values;
  for (Index j = 0; j < encoder.n_features(); ++j) {
    const Column& column = encoder.columns()[j];
    const bool number = !column.levels;
    if (number) values.push_back(encoder.start(j));
    // Indicators and bins are from 0 to 1 already. A rare one must not become thirty deviations.
    for (Index k = encoder.start(j) + number; k < encoder.start(j + 1); ++k) {
      // Many narrow bins together weigh as much as the usual number of them.
      scale[k] = k > encoder.start(j) + column.bins()
                     ? 1
                     : std::sqrt(std::max(1.0, double(column.bins()) / quantile_bins));
      if (!number) mean[k] = 0;
    }
  }
  if (encoder.encoding() != Encoding::linear && policy.scale) {
    const std::vector<bool> sparse = sparse_columns(moments, values);
    // So many rare flags are words or one-hot columns, whose zeros stay zeros too.
    constexpr Index least_rare_flags = 200;
    const std::vector<Index> rare_flags = those(values, [&](Index k) {
      return moments.two_valued(k) && moments.low[k] == 0 && moments.mostly_zeros(k);
    });
    if (length(rare_flags) >= least_rare_flags)
      for (const Index k : rare_flags) mean[k] = 0;
    for (const Index k : values)
      if (sparse[k]) {
        // Left as it is, unless its units are large, as those of pixels are.
        const double squares = moments.variance[k] + moments.mean[k] * moments.mean[k];
        const double filled = 1 - moments.zeros[k] / moments.weight[k];
        scale[k] = filled > 0 ? std::max(1.0, std::sqrt(squares / filled) / 2) : 1;
        mean[k] = 0;
      } else if (moments.two_valued(k)) {
        scale[k] = moments.high[k] - moments.low[k];
      } else if (encoder.encoding() == Encoding::binned) {
        scale[k] /= binned_value_deviation;
      }
  }
  return {std::move(mean), std::move(scale)};
}

}  // namespace ncfast
