// What the operating system lets this process use.
#pragma once

#include <string>

namespace ncfast {

/// The least limits of the control groups that hold this process; infinite where there is none.
struct GroupLimits {
  double cores, bytes;
};
/// `root` is where /proc and /sys are found.
GroupLimits group_limits(const std::string& root = "");

/// The control group's CPU quota, rounded up to whole cores; a large number if there is none.
int cpu_quota();

/// Bytes: the least of physical memory, the address-space limit and the control group's limit.
double memory_limit();

}  // namespace ncfast
