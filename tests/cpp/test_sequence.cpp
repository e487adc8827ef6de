// Recurrent and time-delay networks from C++, and their cells against plain loops.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <ncfast/rnn.hpp>
#include <ncfast/tdnn.hpp>

#include "allocations.hpp"
#include "base/buffer.hpp"
#include "base/random.hpp"
#include "kernels/cells.hpp"

namespace ncfast {
namespace {

// Ragged sequences of two features. The target of a step is the first feature one step earlier.
struct Echoes {
  std::vector<Index> lengths;
  Array<double> steps{400, 2}, targets{400};

  Echoes() {
    Random random(1);
    for (double& value : steps) value = 100 + 10 * random.normal();
    for (Index row = 0; row < steps.rows(); row += lengths.back()) {
      lengths.push_back(lengths.size() % 2 ? 13 : 7);
      for (Index t = 0; t < lengths.back(); ++t)
        targets[row + t] = t > 0 ? steps(row + t - 1, 0) : 100;
    }
  }
  Sequences x() const { return {steps, lengths}; }
};

template <class M>
M quick() {
  M model;
  model.options.random_state = 0;
  model.options.max_iter = 30;
  return model;
}

template <class M>
class SequenceRegressors : public testing::Test {};
using Regressors = testing::Types<RnnRegressor<float>, TdnnRegressor<double>>;
TYPED_TEST_SUITE(SequenceRegressors, Regressors);

TYPED_TEST(SequenceRegressors, LearnSaveLoadAndStreamWithoutAllocating) {
  using T = typename TypeParam::Scalar;
  const Echoes data;
  auto model = quick<TypeParam>();
  model.fit(data.x(), data.targets);
  EXPECT_GT(model.score(data.x(), data.targets), 0.9);
  const Matrix<T> predicted = model.predict(data.x());

  const std::string path = testing::TempDir() + "sequence.ncfast";
  model.save(path);
  const long at_start = allocations();
  Stream<T> stream = load<TypeParam>(path).stream();
  const long when_made = allocations();
  EXPECT_GT(when_made, at_start);
  Index equal = 0, row = 0;
  for (const Index length : data.lengths) {
    stream.reset();
    for (Index t = 0; t < length; ++t, ++row)
      equal += stream.step(data.steps.eigen().row(row))[0] == predicted(row, 0);
  }
  EXPECT_EQ(allocations(), when_made);
  EXPECT_EQ(equal, predicted.rows());
}

// Small cells take a path of their own.
TEST(Streams, EqualPredictionsAtAnySizeAndBranchWhenCopied) {
  const Echoes data;
  for (const Cell cell : {Cell::elman, Cell::gru, Cell::lstm})
    for (const Index units : {3, 16, 21, 50, 70})
      for (const Table& y : {Table(data.targets), Table(data.steps)}) {
        auto model = quick<RnnRegressor<float>>();
        model.options.max_iter = 1;
        model.options.cell = cell;
        model.options.hidden_size = units;
        model.options.n_layers = 2;
        model.fit(data.x(), y);
        const Matrix<float> predicted = model.predict(data.x());
        Stream<float> stream = model.stream();
        EXPECT_EQ(stream.run(data.steps.eigen().topRows(6)).eigen(), predicted.topRows(6));
        Stream<float> branch = stream;
        stream.step(data.steps.eigen().row(50));
        EXPECT_EQ(branch.step(data.steps.eigen().row(6))[0], predicted(6, 0)) << units;
      }
}

TEST(SequenceModels, SolveForTheirReadOut) {
  const Echoes data;
  RnnRegressor<double> model;
  model.options.solver = Solver::ridge;
  model.options.hidden_size = 30;
  model.options.random_state = 0;
  model.fit(data.x(), data.targets);
  EXPECT_GT(model.score(data.x(), data.targets), 0.9);
  EXPECT_EQ(model.hidden_states(data.x()).cols(), 30);
}

TEST(SequenceClassifiers, ReturnTheirOwnLabels) {
  const Echoes data;
  std::vector<int> labels;
  for (const Index length : data.lengths) labels.push_back(length > 10 ? 100 : -7);
  auto model = quick<RnnClassifier<double>>();
  model.fit(data.x(), labels);
  EXPECT_EQ(model.structure().targets, TargetsPer::sequence);
  EXPECT_EQ(model.predict(data.x())(0, 0), -7);
  EXPECT_EQ(model.score(data.x(), labels), 1);
}

TEST(SequenceModels, RefuseShapesThatDoNotFit) {
  const Echoes data;
  EXPECT_THROW(Sequences(data.steps, 7), std::invalid_argument);
  EXPECT_THROW(Sequences(data.steps, {400, 0}), std::invalid_argument);
  EXPECT_THROW(Sequences(data.steps, {399, 2}), std::invalid_argument);
  auto model = quick<TdnnRegressor<float>>();
  EXPECT_THROW(model.fit(data.x(), std::vector<double>(5)), std::invalid_argument);
  model.fit(Sequences(data.steps, 10), data.targets);
  for (const char* name : {"delays", "hidden_sizes"}) {
    Record record = model.record();
    record.set_vector(name, std::vector<Index>{1000, 1000});
    EXPECT_THROW(from_record(record), std::invalid_argument) << name;
  }
}

// One unit. Its arguments are four net inputs, three echoes, the previous output and the memory.
using UnitInputs = std::array<double, 9>;
struct UnitOutputs {
  double output, memory;
};

UnitOutputs plain_cell(Cell cell, const UnitInputs& z) {
  const auto gate = [](double net) { return 1 / (1 + std::exp(-net)); };
  if (cell == Cell::elman) return {std::tanh(z[0]), 0};
  if (cell == Cell::gru) {
    const double keep = gate(z[1] + z[5]);
    return {keep * z[7] + (1 - keep) * std::tanh(z[2] + gate(z[0] + z[4]) * z[6]), 0};
  }
  const double memory = gate(z[1]) * z[8] + gate(z[0]) * std::tanh(z[2]);
  return {gate(z[3]) * std::tanh(memory), memory};
}

// The derivative of output + memory / 2 by one argument.
double plain_slope(Cell cell, UnitInputs z, Index by) {
  z[by] += 1e-6;
  const UnitOutputs up = plain_cell(cell, z);
  z[by] -= 2e-6;
  const UnitOutputs down = plain_cell(cell, z);
  return (up.output - down.output + (up.memory - down.memory) / 2) / 2e-6;
}

template <class T>
void check_cell(Isa isa, Cell cell, Index units, double tolerance) {
  const CellKernel<T> kernel = kernels_for<CellKernels<T>>(isa).cells[int(cell)];
  const Index gates = kernel.gates * units;
  PaddedMatrix<T> rows(8, 8 * padded<T>(units));
  const auto row = [&](Index i, Index cols) {
    return rows.view().slice({i, 1}).columns({0, cols});
  };
  const CellStep<T> step{row(0, gates), row(cell == Cell::gru, gates),
                         row(2, units), row(3, units),
                         row(4, units), row(5, units),
                         row(6, units), row(7, units)};
  Random random(units);
  std::vector<UnitInputs> inputs(units);
  for (Index j = 0; j < units; ++j) {
    for (double& value : inputs[j]) value = T(random.uniform(-3, 3));
    for (Index k = 0; k < kernel.gates; ++k) step.input_term(0, k * units + j) = T(inputs[j][k]);
    for (Index k = 0; k < 3; ++k) rows(1, k * units + j) = T(inputs[j][4 + k]);
    step.previous(0, j) = T(inputs[j][7]);
    step.cell_state(0, j) = T(inputs[j][8]);
  }
  kernel.forward(step);
  clear(step.cell_state);
  for (Index j = 0; j < units; ++j) {
    EXPECT_NEAR(step.outputs(0, j), plain_cell(cell, inputs[j]).output, tolerance);
    rows(6, j) = step.from_later(0, j) = step.cell_state(0, j) = T(0.5);
  }
  for (Index j = gates; j < padded<T>(gates); ++j) step.input_term(0, j) = 1;
  kernel.backward(step);
  for (Index j = 0; j < units; ++j) {
    const auto expect = [&](T found, Index by) {
      EXPECT_NEAR(found, plain_slope(cell, inputs[j], by), tolerance) << "argument " << by;
    };
    for (Index k = 0; k < kernel.gates; ++k) expect(step.input_term(0, k * units + j), k);
    for (Index k = 0; k < 3 && cell == Cell::gru; ++k)
      expect(step.recurrent_term(0, k * units + j), 4 + k);
    if (cell == Cell::gru) expect(step.from_later(0, j), 7);
    if (cell == Cell::lstm) expect(step.cell_state(0, j), 8);
  }
  for (Index j = gates; j < padded<T>(gates); ++j) EXPECT_EQ(step.input_term(0, j), 0);
}

TEST(CellKernels, MatchPlainLoopsAtEveryInstructionSet) {
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (const Cell cell : {Cell::elman, Cell::gru, Cell::lstm})
      for (const Index units : {1, 3, 7, 15, 16, 17, 35}) {
        SCOPED_TRACE(testing::Message()
                     << "isa " << isa << ", cell " << int(cell) << ", " << units);
        check_cell<float>(Isa(isa), cell, units, 3e-6);
        check_cell<double>(Isa(isa), cell, units, 1e-8);
      }
}

}  // namespace
}  // namespace ncfast
