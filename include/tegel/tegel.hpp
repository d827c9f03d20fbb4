#pragma once

#include "tegel/base/hide_macros.hpp"

// All of Tegel.
#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/copy.hpp"
#include "tegel/kernel/mma.hpp"
#include "tegel/kernel/print.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/numeric/numeric.hpp"
#include "tegel/ops/elementwise.hpp"
#include "tegel/ops/matmul.hpp"
#include "tegel/ops/pool.hpp"
#include "tegel/runtime/queue.hpp"
#include "tegel/runtime/specialize.hpp"
#include "tegel/runtime/tune.hpp"
#include "tegel/tensor/any_tensor.hpp"
#include "tegel/tensor/registers.hpp"
#include "tegel/tensor/slice.hpp"
#include "tegel/tensor/tile.hpp"
#include "tegel/tensor/vector_access.hpp"
#include "tegel/tensor/vectorize.hpp"
#include "tegel/tensor/view.hpp"
#include "tegel/tensor/window.hpp"

// This one comes last.
#include "tegel/base/restore_macros.hpp"
