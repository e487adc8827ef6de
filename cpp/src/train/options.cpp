#include <cmath>
#include <ncfast/gradient_options.hpp>

#include "data/encoding_names.hpp"
#include "data/levels.hpp"
#include "io/fields.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// Whether an option is being set to this number: one of scikit-learn's spellings.
bool spelt(const Fields& fields, std::string_view name, double number) {
  const Value* value = fields.change(name);
  const auto* integer = std::get_if<std::int64_t>(value);
  const auto* real = std::get_if<double>(value);
  return integer ? double(*integer) == number : real && *real == number;
}

}  // namespace

void CommonOptions::describe(Fields& fields) {
  fields.optional("random_state", random_state, at_least(0));
  if (spelt(fields, "n_threads", -1)) {
    fields.exchange("n_threads", {});
    n_threads.reset();
  } else {
    fields.optional("n_threads", n_threads, at_least(1).at_most(1024));
  }
  bool left_to_model = false;
  if (!fields.keyword("standardize", "auto", left_to_model))
    fields.plain("standardize", standardize);
  fields.plain("mixed_precision", mixed_precision);
  fields.automatic("encoding", encoding, encoding_names);
  fields.automatic("n_bins", n_bins, at_least(2).at_most(256));
  fields.optional("categorical_features", categorical_features, at_least(0));
  fields.optional("level_counts", level_counts, at_least(0).at_most(most_levels));
}

void IterativeOptions::describe(Fields& fields) {
  CommonOptions::describe(fields);
  fields.automatic("max_iter", max_iter, at_least(1).at_most(1e12));
  bool no_tolerance = false;
  if (fields.keyword("tol", {}, no_tolerance))
    tol = 0.0;
  else
    fields.automatic("tol", tol, at_least(0));
  if (spelt(fields, "n_iter_no_change", HUGE_VAL)) {
    fields.exchange("n_iter_no_change", {});
    n_iter_no_change = Index{1} << 60;
  } else {
    fields.automatic("n_iter_no_change", n_iter_no_change, at_least(1));
  }
  fields.optional("max_time", max_time, above(0));
  fields.automatic("n_init", n_init, at_least(1).at_most(1e6));
  fields.plain("warm_start", warm_start);
}

void GradientOptions::describe(Fields& fields, bool offers_ridge) {
  IterativeOptions::describe(fields);
  fields.automatic("solver", solver, offers_ridge ? solver_names : gradient_solver_names);
  if (!fields.keyword("alpha", "evidence", evidence)) fields.automatic("alpha", alpha, at_least(0));
  fields.automatic("early_stopping", early_stopping);
  fields.plain("validation_fraction", validation_fraction, at_least(0).below(1));
  fields.optional("max_fun", max_fun, at_least(1));
  fields.automatic("batch_size", batch_size, at_least(1));
  fields.plain("shuffle", shuffle);
  fields.automatic("learning_rate", learning_rate,
                   Names{"constant", "invscaling", "adaptive", "cosine"});
  fields.automatic("learning_rate_init", learning_rate_init, above(0));
  fields.plain("power_t", power_t, at_least(0));
  fields.plain("momentum", momentum, at_least(0).at_most(1));
  fields.plain("nesterovs_momentum", nesterovs_momentum);
  fields.plain("beta_1", beta_1, at_least(0).below(1));
  fields.plain("beta_2", beta_2, at_least(0).below(1));
  fields.plain("epsilon", epsilon, at_least(1e-30));
}

}  // namespace ncfast
