#include "train/fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/by_rows.hpp"
#include "data/rows.hpp"
#include "data/split.hpp"

namespace ncfast {

template <class T>
FitRows divide_rows(Dataset data, const RowUse& use, Start start, std::uint64_t seed) {
  require(!use.balance_classes || start != Start::partial,
          "partial_fit cannot know the class sizes that class_weight='balanced' needs");
  if (use.shuffled) data = ready_to_shuffle(data);
  if (use.balance_classes) data.samples = balanced<T>(data);
  FitRows rows{data, data};
  rows.validation.samples = {};
  if (start == Start::partial || !use.early_stopping.value_or(data.validation != nullptr))
    return rows;
  if (data.validation) {
    rows.validation = *data.validation;
    rows.validation.inputs = data.inputs;
    if (use.balance_classes) rows.validation.samples = balanced<T>(rows.validation);
  } else {
    const Split split = split_samples(data, use.validation_fraction, seed);
    rows.training.samples = split.training;
    rows.validation.samples = split.validation;
  }
  return rows;
}

// The sine lets small and large cells count alike.
double signature_of(const Dataset& data) {
  constexpr Index most_rows = 16;
  Random fixed;
  double sum = std::sin(data.samples.total_weight());
  for (const RowId row : draw_rows(data.samples, most_rows, fixed))
    for (const Table* table : {&data.x, &data.y})
      for (Index j = 0; table->given() && j < table->cols; ++j) {
        const double term = fixed.uniform() * std::sin(table->at(row, j));
        if (std::isfinite(term)) sum += term;
      }
  return sum;
}

// The first rate that does not diverge may still be far too high, above all when clipping or
// bounded units hide it. So after a divergence the rate keeps falling while that helps.
template <class T>
void retry_at_lower_rates(Parameters<T>& parameters, Report& report,
                          FunctionRef<std::optional<double>()> train) {
  constexpr int most_attempts = 10;
  struct Run {
    double loss;
    Parameters<T> parameters;
    Report report;
  };
  Parameters<T> start = parameters;
  const Report history = report;
  std::optional<Run> best;
  double rate = 0;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::optional<double> loss = train();
    if (loss && attempt == 0) return;
    if (best && !(loss && *loss < best->loss)) break;
    if (loss) best = Run{*loss, parameters, report};
    if (loss && report.halted()) break;
    rate = parameters.choices.learning_rate_init;
    start.rate_factor /= 10;
    parameters = start;
    report = history;
  }
  require(best.has_value(), "the fit diverged at learning_rate_init=", rate,
          " and at rates down to a billionth of it; use standardize=True or a lower rate");
  parameters = std::move(best->parameters);
  report = std::move(best->report);
}

template FitRows divide_rows<float>(Dataset, const RowUse&, Start, std::uint64_t);
template FitRows divide_rows<double>(Dataset, const RowUse&, Start, std::uint64_t);
template void retry_at_lower_rates(Parameters<float>&, Report&,
                                   FunctionRef<std::optional<double>()>);
template void retry_at_lower_rates(Parameters<double>&, Report&,
                                   FunctionRef<std::optional<double>()>);

}  // namespace ncfast
