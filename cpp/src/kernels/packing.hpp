// Memory in which a large product lays out a block of its right factor, in the order of reading.
#pragma once

#include <ncfast/view.hpp>

namespace ncfast {

/// Half of the smallest common second-level cache.
constexpr Index packing_bytes = Index{1} << 17;

/// This thread's room, which is made at first use: a thread's stack may be too small for it.
void* packing_room();

}  // namespace ncfast
