// One line for each file of operators. The file defines `std::vector<OpDefinition> NAME_ops()`.

// weighted/
FAMILY(batch_matmul)
FAMILY(conv)
FAMILY(fully_connected)
FAMILY(transpose_conv)

// window/
FAMILY(pool)
FAMILY(resize)

// math/
FAMILY(activation)
FAMILY(add)
FAMILY(binary)
FAMILY(cast)
FAMILY(comparison)
FAMILY(div)
FAMILY(exponential)
FAMILY(mul)
FAMILY(quantize)
FAMILY(relu)
FAMILY(sigmoid)
FAMILY(unary)

// reduce/
FAMILY(cumsum)
FAMILY(normalization)
FAMILY(ranking)
FAMILY(reduce)
FAMILY(segment)
FAMILY(softmax)

// movement/
FAMILY(fill)
FAMILY(gather)
FAMILY(join)
FAMILY(pad)
FAMILY(reshape)
FAMILY(shape)
FAMILY(slice)
FAMILY(space_batch)
FAMILY(split)
FAMILY(strided_slice)
FAMILY(transpose)

// recurrent/
FAMILY(lstm)
FAMILY(rnn)
FAMILY(svdf)

// control/
FAMILY(calls)
FAMILY(tensor_list)
FAMILY(variables)

// signal/

// detection/
