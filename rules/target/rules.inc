// One line for each rule of this folder, in the order that they run.
RULE(op_not_quantizable)
