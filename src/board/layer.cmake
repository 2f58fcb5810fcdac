tqlint_layer(board USES measure)
