// One line for each rule of this folder, in the order that they run.
RULE(already_quantized)
RULE(rnn_loop)
RULE(invalid_shape)
RULE(conv_lowering)
RULE(gather_index_type)
RULE(tool_limit)
