#include "kernels/packing.hpp"

#include <memory>

namespace ncfast {

void* packing_room() {
  struct alignas(line_bytes) Room {
    char bytes[packing_bytes];
  };
  thread_local const std::unique_ptr<Room> room(new Room);
  return room.get();
}

}  // namespace ncfast
