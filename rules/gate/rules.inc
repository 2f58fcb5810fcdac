// One line for each rule of this folder, in the order that they run.
RULE(interface_change)
RULE(accuracy_regression)
RULE(size_regression)
RULE(target_regression)
RULE(unused_suppression)
