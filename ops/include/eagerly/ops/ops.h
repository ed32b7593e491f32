// The C++ API: a function for every spec entry, and the arithmetic operators.
#pragma once

#include "eagerly/ops/functions.h"
#include "eagerly/ops/initialize.h"
#include "eagerly/ops/operators.h"
