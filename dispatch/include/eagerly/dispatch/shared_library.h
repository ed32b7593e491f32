#pragma once

#include <string>

namespace eagerly {

// Opens a library for good, and returns the address of one of its symbols, or null. Raises if it cannot be opened.
void* symbol_in_library(const std::string& path, const char* symbol);

}  // namespace eagerly
