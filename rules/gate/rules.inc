// One line for each rule of this folder, in the order that they run.
