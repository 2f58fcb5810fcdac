// The repairs that go by the ranges that the data gives, tried after all the others.
