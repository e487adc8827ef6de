// The whole library. What every model promises about errors and threads stands at `Model`.
#pragma once

// Single layers
#include <ncfast/fisher.hpp>
#include <ncfast/single_layer.hpp>
#include <ncfast/threshold_network.hpp>

// Multilayer perceptrons
#include <ncfast/mlp.hpp>

// Networks, objectives and models of your own
#ifndef NCFAST_BUILDING  // The library itself never sees Eigen maps of these.
#include <ncfast/custom.hpp>
#endif
#include <ncfast/minimise.hpp>
#include <ncfast/own_model.hpp>
#include <ncfast/sequential.hpp>

// Sequences
#include <ncfast/narx.hpp>
#include <ncfast/rnn.hpp>
#include <ncfast/tdnn.hpp>

// Radial basis functions
#include <ncfast/rbf.hpp>

// Prototypes
#include <ncfast/kmeans.hpp>
#include <ncfast/lvq.hpp>
#include <ncfast/som.hpp>

// Mixtures
#include <ncfast/mixture.hpp>

// Committee machines
#include <ncfast/boosting.hpp>
#include <ncfast/committee.hpp>
#include <ncfast/experts.hpp>
