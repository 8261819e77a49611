// Chooses a device, and asks what it can do.
#pragma once

#include "api/device.hpp"

namespace mxp::cuda {

/// A function of the driver, which the module does not link. Null if absent.
void* driver_function(const char* name);

/// Keeps the calling thread's device if it has one, and otherwise takes `hint` modulo the number of devices.
int select_device(int hint);

Device describe_device(int ordinal);

/// The compute capability that the code for the current device was compiled for.
int compiled_capability();

}  // namespace mxp::cuda
