// The device, its memory and its stream.
#pragma once

#include <memory>

#include "api/device.hpp"
#include "api/runtime.hpp"

namespace mxp::cuda {

/// A function of the driver, which the module does not link. Null if absent.
void* driver_function(const char* name);

/// Keeps the calling thread's device if it has one, and otherwise takes `hint` modulo the number of devices.
int select_device(int hint);

Device describe_device(int ordinal);

/// Its uploads use at most so many host cores.
std::unique_ptr<Runtime> make_runtime(int ordinal, int cores);

}  // namespace mxp::cuda
