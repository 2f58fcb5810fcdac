tqlint_layer(optimize USES measure JOINS blame)
