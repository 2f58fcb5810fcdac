// One line for each file of operators. The file defines `std::vector<OpDefinition> NAME_ops()`.

// weighted/

// window/

// math/

// reduce/

// movement/

// recurrent/

// control/

// signal/

// detection/
