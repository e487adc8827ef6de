// What a model of your own needs: options by name, blocks of rows, and a place in the catalogue.
#pragma once

#include <memory>
#include <ncfast/fields.hpp>
#include <ncfast/supervised.hpp>
#include <string_view>

namespace ncfast {

/// Some rows of `table` in `scratch`, scaled: the way in which the built-in models read theirs.
/// Throws, naming the cell, on NaN and infinity.
template <class T>
View<const T> read_rows(const Table& table, Selection rows, const Scaling& scaling,
                        Workspace& scratch);

/// Makes `make_model` and `load` know a kind. Throws if another class has its name and type.
void register_kind(std::string_view kind, Dtype dtype, std::unique_ptr<Model> (*make)());

/// Lets files of the class `M` load, alone or as members of an ensemble. Any thread may call it,
/// any number of times.
template <class M>
void register_model() {
  register_kind(M::kind_name, dtype_of<typename M::Scalar>,
                []() -> std::unique_ptr<Model> { return std::make_unique<M>(); });
}

}  // namespace ncfast
