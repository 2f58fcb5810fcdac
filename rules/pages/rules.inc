// One line for each rule of this folder: causes that no model or data can show, so that they have only a page.
RULE(io_scaling)
RULE(generator_item)
RULE(converter_flags)
RULE(converter_settings)
RULE(conversion_failure)
