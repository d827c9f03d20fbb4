#include "tensara_and_single_file_bundles.inc"
