// The repairs in the order in which they are tried: the function, in a file of its name under repairs/, and
// the rule whose findings it answers.
REPAIR(narrow_indices, "gather-index-type")
#include "rewrite/data_repairs.inc"
