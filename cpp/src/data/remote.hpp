// Rows that lie in other processes. The ordinary fit runs here, and only its passes over the data
// go there: each is a named function that runs on every part, so its result is all that travels.
#pragma once

#include <any>
#include <ncfast/dataset.hpp>
#include <ncfast/record.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"

namespace ncfast {

enum class Combine { add, concatenate };

/// Whatever carries requests to the parts of the data.
class RemoteRows {
 public:
  virtual ~RemoteRows() = default;
  /// Has `run_request` answer on each part, and combines the results in the order of the parts.
  virtual Buffer<double> ask(const std::string& request, Combine combine) const = 0;
};

/// Consecutive rows of the data, in the process that holds them.
struct Part {
  Dataset data;
  Index first_sample = 0;  ///< The number of samples in the parts before this one.
  /// What one pass of a fit leaves for the next. It may be lost at any time, so it can save work
  /// but must not change a result.
  std::any& memory;
};

/// Runs the pass that `request` names, on the caller's threads. Throws if there is no such pass.
Buffer<double> run_request(std::string_view request, const Part& part);

/// A pass that parts can be asked to make. A global of this type makes it known by its name.
/// A function that reads all rows sends itself in this way if its samples are remote, and its
/// `body` calls the same function on the part.
class RemotePass {
 public:
  using Body = Buffer<double> (*)(const Part& part, const Record& arguments);

  /// `computed` tells the instances of a template apart.
  RemotePass(std::string name, Body body, Dtype computed = Dtype::float64);

  /// The sum of the parts' results. `samples` must be remote.
  Buffer<double> sum(const Samples& samples, Record arguments) const;
  /// The parts' results one after another, as rows of `width` values.
  Array<double> stack(const Samples& samples, Record arguments, Index width) const;
  /// Either, as a flat list.
  Buffer<double> ask(const Samples& samples, Record arguments, Combine combine) const;

 private:
  std::string name_;
};

/// A part's result, from values that are not yet in a buffer.
template <class Values>
Buffer<double> as_result(const Values& values) {
  return {values.begin(), values.end()};
}

/// Refuses `setting` if the samples are remote, naming the `way_out`.
void require_local(const Samples& samples, std::string_view setting, std::string_view way_out);

}  // namespace ncfast
