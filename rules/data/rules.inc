// One line for each rule of this folder, in the order that they run.
RULE(input_order)
RULE(calib_shape)
RULE(empty_calib)
RULE(nan_calib)
