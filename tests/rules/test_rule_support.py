import pytest
from graph_models import chain
from rule_support import reads_alike, silent


@pytest.mark.parametrize("other", ["loses 9.9 dB in 1,200 values", "loses 10.0 dB\n  in 1,204 values"])
def test_a_snapshot_bears_the_rounding_of_another_processor(other):
    assert reads_alike("loses 10.0 dB in 1,200 values", other)


@pytest.mark.parametrize("other", ["loses 12.0 dB in conv_20", "gains 10.0 dB in conv_20", "loses 10.0 dB in conv_21"])
def test_a_snapshot_notices_other_figures_words_and_names(other):
    assert not reads_alike("loses 10.0 dB in conv_20", other)


def test_a_misspelt_rule_is_not_silent():
    silent("rnn-loop", chain("ABS"))
    with pytest.raises(AssertionError, match="there is no rule"):
        silent("rnn-lop", chain("ABS"))
