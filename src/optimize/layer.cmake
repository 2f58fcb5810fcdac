tqlint_layer(optimize USES measure)
