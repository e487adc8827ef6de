#include "data/inputs.hpp"

#include "data/encoded.hpp"
#include "data/encoder_plan.hpp"
#include "data/nonzeros.hpp"

namespace ncfast {

const Scaling& Dataset::scaling() const { return inputs->scaling; }

Dataset prepare_inputs(Dataset data, const CommonOptions& options, const InputPolicy& policy,
                       Start start, const EarlierInputs* earlier, const Moments* measured) {
  const bool encoded = data.inputs != nullptr;
  Survey survey;
  if (encoded) {
    const Missing missing = std::min(policy.missing, Missing::allow);
    survey = {data.inputs->encoder, measure(data.x, data.samples, missing), false};
  } else {
    survey = earlier ? resurvey(data, earlier->encoder, options, policy)
                     : plan_encoder(data, options, policy, start == Start::partial, measured);
  }

  const auto inputs = std::make_shared<Inputs>();
  if (earlier) inputs->seen = earlier->seen ? *earlier->seen : RunningMoments(earlier->scaling);
  const bool moves = (!earlier || policy.follows) && inputs->seen.add(survey.moments, start);
  if (earlier && policy.follows && (moves || start == Start::partial))
    follow_limits(survey, inputs->seen, options, policy);
  inputs->scaling =
      moves ? input_scaling(*survey.encoder, inputs->seen.adopted(), policy) : earlier->scaling;
  if (earlier && moves)
    inputs->moved = {earlier->scaling, inputs->scaling,
                     inputs->seen.carried(earlier->scaling, inputs->scaling)};
  inputs->encoder = survey.encoder;
  inputs->premeasured = measured != nullptr;
  inputs->moments = std::move(survey.moments);

  if (survey.changes_rows || survey.for_training) {
    data =
        encoded_view(std::move(data), survey.for_training ? survey.for_training : survey.encoder);
    if (start != Start::partial && !stays_sparse(data.x, inputs->scaling))
      data = encoded_once(std::move(data));
  }
  if (data.validation && !encoded)
    data.validation =
        std::make_shared<const Dataset>(encoded_view(*data.validation, survey.encoder));
  data.inputs = inputs;
  return data;
}

}  // namespace ncfast
