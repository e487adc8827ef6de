// Unit types and error functions.
#pragma once

namespace ncfast {

enum class Activation {
  identity,
  logistic,  ///< 1 / (1 + exp(-z))
  tanh,
  relu,      ///< max(0, z)
  gaussian,  ///< exp(-z^2); hidden layers only.
  softmax,   ///< Output layers only.
  exp        ///< Output layers only.
};

/// What is known of an activation, beside its formula.
struct ActivationInfo {
  enum Trait : unsigned { hidden = 1, output = 2, slope_from_output = 4 };

  const char* name;  ///< In Python and in files.
  unsigned traits;   ///< The layers that it may serve, and whether f(z) determines f'(z).
};

/// In the order of `Activation`.
inline constexpr ActivationInfo activation_table[] = {
    {"identity",
     ActivationInfo::hidden | ActivationInfo::output | ActivationInfo::slope_from_output},
    {"logistic",
     ActivationInfo::hidden | ActivationInfo::output | ActivationInfo::slope_from_output},
    {"tanh", ActivationInfo::hidden | ActivationInfo::output | ActivationInfo::slope_from_output},
    {"relu", ActivationInfo::hidden | ActivationInfo::slope_from_output},
    {"gaussian", ActivationInfo::hidden},
    {"softmax", ActivationInfo::output},
    {"exp", ActivationInfo::output | ActivationInfo::slope_from_output}};

/// False for a value that is not in the table.
constexpr bool has_trait(Activation f, ActivationInfo::Trait trait) {
  return unsigned(f) < sizeof activation_table / sizeof *activation_table &&
         (activation_table[int(f)].traits & trait) != 0;
}

/// The error of an output y against its target t, summed over the outputs.
enum class Loss {
  squared_error,  ///< (y - t)^2 / 2
  log_loss,       ///< Cross-entropy, on logistic or softmax outputs.
  huber,          ///< Squared up to `huber_delta`, linear beyond.
  poisson,        ///< y - t + t log(t / y), on exp outputs.
  quantile        ///< The pinball loss: `quantile` times t - y, or 1 - `quantile` times y - t.
};

}  // namespace ncfast
