#include "models/ensemble/search.hpp"

#include "data/inputs.hpp"

namespace ncfast {

// What does not suit the ensemble is left for its fit to refuse.
template <class T>
bool plan_member_trials(const Prototypes& prototypes, const Dataset& data, TrialPlan& plan) {
  if (data.samples.remote() || data.classes.multilabel) return false;
  bool planned = false;
  for (const auto& prototype : prototypes) {
    if (!suits_task<T>(*prototype, data)) return false;
    planned = planned || static_cast<const RowModel<T>&>(*prototype).plan_trials(data, plan);
  }
  plan.balance_classes = false;
  return planned;
}

template <class T>
Record settle_members(const EnsembleOptions& options, const Prototypes& prototypes,
                      const Trials<T>& trials) {
  // Several kinds of member share the ensemble's encoding, so they cannot each choose one.
  const Dataset data = prototypes.size() > 1 ? trials.encoded_data() : trials.all();
  std::vector<Record> settled;
  for (const auto& prototype : prototypes) {
    const std::shared_ptr<RowModel<T>> member = inheriting<T>(*prototype, options);
    const std::unique_ptr<Model> result = prototype->clone();
    if (IterativeOptions* limits = member->iterative_options(); limits && !limits->max_time)
      limits->max_time = trials.time_left();
    TrialPlan plan;
    if (member->plan_trials(data, plan)) {
      Trials<T> own(*member, data, trials.input_options(), std::move(plan));
      if (own.possible()) result->configure(member->search(own).options);
    }
    settled.push_back(result->record());
  }
  Record changes;
  changes.set("estimator", std::move(settled));
  return changes;
}

Record with_members_encoding(Record changes) {
  const Record own = changes.children("estimator").front().child("options");
  if (own.text("encoding") != "auto") changes.set("encoding", own.at("encoding"));
  if (std::holds_alternative<std::int64_t>(own.at("n_bins")))
    changes.set("n_bins", own.at("n_bins"));
  return changes;
}

template bool plan_member_trials<float>(const Prototypes&, const Dataset&, TrialPlan&);
template bool plan_member_trials<double>(const Prototypes&, const Dataset&, TrialPlan&);
template Record settle_members(const EnsembleOptions&, const Prototypes&, const Trials<float>&);
template Record settle_members(const EnsembleOptions&, const Prototypes&, const Trials<double>&);

}  // namespace ncfast
