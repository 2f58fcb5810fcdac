tqlint_layer(board USES normalization)
