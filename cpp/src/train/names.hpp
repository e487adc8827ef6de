// How the shared enums are spelt in Python and in files.
#pragma once

#include <iterator>
#include <ncfast/activation.hpp>
#include <utility>

#include "io/fields.hpp"

namespace ncfast {

inline const Names solver_names{"sgd", "adam",  "rprop", "steepest", "cg",
                                "scg", "lbfgs", "lm",    "ridge"};
inline const Names gradient_solver_names{"sgd", "adam", "rprop", "steepest",
                                         "cg",  "scg",  "lbfgs", "lm"};
inline const Names loss_names{"squared_error", "log_loss", "huber", "poisson", "quantile"};

/// The names of the activations that have all the `Traits`.
template <unsigned Traits, class = std::make_index_sequence<std::size(activation_table)>>
struct ActivationsWith;
template <unsigned Traits, std::size_t... Row>
struct ActivationsWith<Traits, std::index_sequence<Row...>> {
  static constexpr std::string_view name(const ActivationInfo& row) {
    return (row.traits & Traits) == Traits ? row.name : "";
  }
  static inline const Names names{name(activation_table[Row])...};
};

inline const Names& hidden_activation_names = ActivationsWith<ActivationInfo::hidden>::names;
inline const Names& output_activation_names = ActivationsWith<ActivationInfo::output>::names;

}  // namespace ncfast
