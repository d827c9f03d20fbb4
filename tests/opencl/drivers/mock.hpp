#pragma once

#include "cli/workspace.hpp"

namespace tegel::cli {

/// The variables that make mock.cpp the OpenCL library.
inline Words mock_with(const std::string& flaw) { return {"TEGEL_OPENCL_LIBRARY=" MOCK_OPENCL, "MOCK_FLAW=" + flaw}; }

}  // namespace tegel::cli
