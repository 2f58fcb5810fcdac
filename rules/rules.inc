// A line `RULE(NAME)` stands for a file that defines `Rule rule()` in the namespace `NAME_rule`.
#include "rules/graph/rules.inc"
#include "rules/target/rules.inc"
#include "rules/data/rules.inc"
#include "rules/range/rules.inc"
#include "rules/result/rules.inc"
#include "rules/gate/rules.inc"
#include "rules/pages/rules.inc"
