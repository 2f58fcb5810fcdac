// One line for each rule of this folder, in the order that they run. Only an earlier finding can supersede
// another, so causes come before their symptoms.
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
