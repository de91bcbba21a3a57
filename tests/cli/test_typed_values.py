import pytest


@pytest.mark.parametrize("option", ["--box", "--click", "--background"])
def test_a_value_longer_than_any_path_is_refused(segcli, option):
    said = segcli("predict", "a.png", option, "," * 5000 + ".x", status=2).stderr
    assert f"'{option}': it is longer than 4,096 characters" in said


def test_numbers_too_long_for_a_file_name_are_still_taken_for_a_box(segcli):
    said = segcli("predict", "a.png", "--box", "1," * 300, status=2).stderr
    assert "is not four numbers" in said
