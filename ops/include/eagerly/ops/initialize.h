#pragma once

namespace eagerly {

// Registers the built-in ops and the CPU and meta devices. It must run once before any tensor is made; further calls do
// nothing.
void initialize();

}  // namespace eagerly
