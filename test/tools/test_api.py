"""The table of MPI's functions, against what is written by hand."""

import re

import pytest

import manual
from table import FAMILIES, FOLDER, parse_row


def test_the_manual_lists_the_functions_of_the_table():
    assert manual.PAGE.read_text() == manual.updated_page(), "run ./run lint --fix"


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_search_for_any_function_finds_the_file_of_its_body(family):
    words = set(re.findall(r"MPI_\w+", (FOLDER / f"{family.file}.cpp").read_text()))
    assert [each.name for each in family.functions
            if each.name.removesuffix("_c") not in words] == []


@pytest.mark.parametrize("parameters, options, complaint", [
    ("comm, int rank(", "", "cannot read the parameter"),
    ("comm", "flaten", "unknown option 'flaten'"),
])
def test_a_wrong_row_stops_the_build(parameters, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_row("MPI_Wrong", parameters, options)
