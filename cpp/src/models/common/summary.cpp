// A fitted model of tables, in a few lines of text.
#include <cstdio>
#include <ncfast/row_model.hpp>
#include <numeric>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "data/encoding_names.hpp"
#include "io/spelling.hpp"

namespace ncfast {
namespace {

constexpr Index most_listed = 8;

std::string feature_name(const Model& model, Index feature) {
  return model.feature_names.empty() ? join("x", feature) : model.feature_names[feature];
}

template <class Describe>
std::string listing(const std::vector<Index>& items, Describe describe) {
  std::string text;
  for (Index k = 0; k < std::min(length(items), most_listed); ++k)
    text += join(k > 0 ? ", " : "", describe(items[k]));
  return length(items) > most_listed ? join(text, " and ", length(items) - most_listed, " more")
                                     : text;
}

std::string describe_columns(const Model& model, const Encoder& encoder) {
  Index categorical = 0, missing = 0;
  for (const Column& column : encoder.columns()) {
    categorical += column.levels.has_value();
    missing += column.flags_missing;
  }
  std::string text = join("Columns: ", encoder.n_features() - categorical, " numeric, ",
                          categorical, " categorical, ", missing, " with missing values; ",
                          encoding_names.begin()[int(encoder.encoding())], " encoding into ",
                          encoder.n_inputs(), " inputs\n");
  if (const std::vector<Index> ignored = encoder.ignored(); !ignored.empty())
    text += join("Ignored, as constants or identifiers: ",
                 listing(ignored, [&](Index j) { return feature_name(model, j); }), "\n");
  return text;
}

std::string describe_assessment(const Model& model, const Assessment& found) {
  std::string text = join("Chosen for the lowest held-out loss in ", length(found.trials),
                          " trials: ", spell(found.settled), "\n");
  for (Index k = 0; k < length(found.trials) && length(found.trials) > 1; ++k)
    text += join("  ", spell(found.trial_losses[k], 4), " with ", found.trials[k], "\n");
  text += join("Held-out ", found.loss_name, " on ", found.rows, " rows: ", spell(found.loss, 4),
               "; a constant has ", spell(found.constant_loss, 4), "\n");
  std::vector<Index> order;
  for (Index j = 0; j < length(found.importances); ++j)
    if (found.importances[j] >= 0.005) order.push_back(j);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return found.importances[a] > found.importances[b]; });
  const auto with_share = [&](Index j) {
    return join(feature_name(model, j), " ", Index(100 * found.importances[j] + 0.5), "%");
  };
  return order.empty() ? text : join(text, "Importances: ", listing(order, with_share), "\n");
}

}  // namespace

template <class T>
std::string RowModel<T>::summary() const {
  std::string text = join(kind(), "\n", describe_columns(*this, encoder()));
  if (assessment_)
    text += describe_assessment(*this, *assessment_);
  else if (const std::string options = spell(settled_options()); !options.empty())
    text += join("Settled without trials: ", options, "\n");
  if (!report_.stop_reason.empty())
    text += join("Stopped by '", report_.stop_reason, "' after ", report_.n_iter, " passes; ",
                 report_.converged ? "converged" : "not converged", "\n");
  text.pop_back();
  return text;
}

template std::string RowModel<float>::summary() const;
template std::string RowModel<double>::summary() const;

}  // namespace ncfast
