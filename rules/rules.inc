// One line for each rule, in the order that they run. Its file defines `Rule NAME_rule()`.

// graph/
RULE(already_quantized)
RULE(rnn_loop)
RULE(invalid_shape)
RULE(conv_lowering)
RULE(gather_index_type)
RULE(tool_limit)

// target/
RULE(op_not_quantizable)

// data/
RULE(input_order)
RULE(calib_shape)
RULE(empty_calib)

// range/
RULE(nan_calib)
RULE(kernel_failure)

// result/
RULE(accuracy_loss)
