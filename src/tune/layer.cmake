tqlint_layer(tune USES measure rewrite)
