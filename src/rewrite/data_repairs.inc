// The repairs that go by the ranges that the data gives, tried after all the others.
REPAIR(shrink_masks, "mask-constant")
REPAIR(shrink_padding, "pad-constant")
