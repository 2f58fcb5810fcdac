tqlint_layer(rules FOLDER rules USES lint board)
