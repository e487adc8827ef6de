#include <ncfast/rnn.hpp>
#include <ncfast/tdnn.hpp>

#include "base/errors.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {
namespace {

void describe_pooling(Fields& fields, Auto<Pooling>& pooling) {
  bool automatic = !pooling;
  if (fields.keyword("pooling", "auto", automatic)) {
    if (fields.change("pooling")) pooling.reset();
    return;
  }
  const Pooling named =
      read_pooling(fields.exchange("pooling", pooling ? pooling_value(*pooling) : Value()));
  if (fields.change("pooling")) pooling = named;
}

// An empty list is spelt "auto".
void describe_by_layer(Fields& fields, std::string_view name, std::vector<Index>& list,
                       Bounds bounds) {
  Auto<std::vector<Index>> named;
  if (!list.empty()) named = list;
  fields.automatic(name, named, bounds);
  require(!named || (!named->empty() && length(*named) <= most_layers), name, " must list 1 to ",
          most_layers, " layers; got ", named ? named->size() : 0);
  if (fields.change(name)) list = named.value_or(std::vector<Index>());
}

}  // namespace

void SequenceOptions::describe(Fields& fields) {
  GradientOptions::describe(fields, /*offers_ridge=*/true);
  describe_pooling(fields, pooling);
  fields.automatic("targets", targets, targets_names);
  fields.optional("clip_norm", clip_norm, above(0));
  fields.plain("input_noise", input_noise, at_least(0).at_most(1e6));
}

void RnnOptions::describe(Fields& fields) {
  SequenceOptions::describe(fields);
  fields.automatic("hidden_size", hidden_size, at_least(1).at_most(most_units));
  fields.automatic("n_layers", n_layers, at_least(1).at_most(most_layers));
  fields.automatic("cell", cell, cell_names);
  fields.optional("truncation", truncation, at_least(1).at_most(1e12));
}

NamedLayers RnnOptions::layers() const {
  NamedLayers named;
  named.recurrent = true;
  named.cell = cell;
  named.count = n_layers;
  if (hidden_size) named.sizes = {*hidden_size};
  named.truncation = truncation;
  return named;
}

void TdnnOptions::describe(Fields& fields) {
  SequenceOptions::describe(fields);
  describe_by_layer(fields, "hidden_layer_sizes", hidden_layer_sizes,
                    at_least(1).at_most(most_units));
  describe_by_layer(fields, "delays", delays, at_least(0).at_most(most_delay));
  describe_by_layer(fields, "dilations", dilations, at_least(1).at_most(most_delay));
  fields.plain("activation", activation, delay_activation_names);
}

NamedLayers TdnnOptions::layers() const {
  NamedLayers named{false, {}, {}, hidden_layer_sizes, delays, dilations, activation, {}};
  if (!hidden_layer_sizes.empty()) named.count = length(hidden_layer_sizes);
  for (const auto& [name, list] : {std::pair{"delays", &delays}, {"dilations", &dilations}}) {
    if (length(*list) < 2) continue;
    named.count = named.count.value_or(length(*list));
    require(length(*list) == named.count, name, " must be one number, or one for each of ",
            *named.count, " layers; got ", list->size());
  }
  return named;
}

}  // namespace ncfast
