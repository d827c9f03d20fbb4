// The plans of all ops, compiled once.
#define TEGEL_BUILDS_RUNTIME

#include "tegel/ops/attention/masked_plan.hpp"
#include "tegel/ops/elementwise/plan.hpp"
#include "tegel/ops/matmul/block_scaled_plan.hpp"
#include "tegel/ops/matmul/grouped_plan.hpp"
#include "tegel/ops/matmul/quantized_plan.hpp"
#include "tegel/ops/matmul/scaled_plan.hpp"
#include "tegel/ops/rows/batch_plan.hpp"
#include "tegel/ops/rows/plan.hpp"
#include "tegel/ops/sliding/conv_plan.hpp"
#include "tegel/ops/sliding/volume_plan.hpp"
#include "tegel/ops/sorting/plan.hpp"
#include "tegel/ops/training/plan.hpp"
#include "tegel/ops/transpose/plan.hpp"
#include "tegel/plan/definitions.hpp"
