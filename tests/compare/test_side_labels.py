from bot.environments import Difference, side_labels


def test_a_column_names_every_value_that_its_suites_had():
    found = [Difference("variable", "TYPE", old, "fp8") for old in ("fp32", "fp16", None)]
    assert side_labels(found) == ("TYPE=fp32 or TYPE=fp16 or no TYPE", "TYPE=fp8")
