// One line for each rule of this folder, in the order that they run. A rule keeps quiet about what an
// earlier one accounts for.
RULE(input_order)
RULE(calib_shape)
RULE(empty_calib)
RULE(calib_dtype)
RULE(nan_calib)
RULE(unrun_branch)
RULE(fake_calib)
RULE(preprocess_mismatch)
RULE(range_clipping)
RULE(dead_output)
RULE(calib_count)
