tqlint_layer(rules FOLDER rules USES lint board JOINS gate pages range result source support)
