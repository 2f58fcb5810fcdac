tqlint_layer(lint USES search rewrite graphdef)
