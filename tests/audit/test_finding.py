import json
import math

import pytest

from ckcca.audit.causes import CAUSES
from ckcca.audit.finding import COLUMNS, Finding, at_most
from ckcca.audit.tex import scientific

BARE = Finding("id", "§1", "Said.", "Seen.", [True])


@pytest.mark.parametrize(
    ("fields", "status", "correction_holds"),
    [
        ({}, "holds", None),
        ({"printed": [True, False]}, "false-as-printed", None),
        ({"printed": [False], "corrected": [True], "has_room": True}, "false-as-printed", True),
        ({"corrected": [True]}, "holds", True),
        ({"has_room": True}, "holds", None),
        ({"corrected": [True], "has_room": True}, "loose", True),
        ({"corrected": [True, False], "has_room": True}, "holds", False),
    ],
)
def test_the_status_follows_from_the_cases(fields, status, correction_holds):
    row = BARE._replace(**fields).row()
    assert (row["status"], row["correction_holds"]) == (status, correction_holds)


def test_a_row_survives_storage_and_has_the_declared_columns():
    finding = BARE._replace(printed=[True, False, False], correction="Meant.", cause="tie")
    row = Finding(*json.loads(json.dumps(finding))).row()
    assert list(row.items()) == list(
        zip(
            COLUMNS,
            (
                *("id", "false-as-printed", "Seen.", "Meant.", "Said.", 3, 2, None, "§1", "tie"),
                *("missing-hypothesis", CAUSES["tie"].summary),
            ),
            strict=True,
        )
    )


def test_a_cause_is_given_exactly_when_a_case_fails():
    row = BARE._replace(cause="tie").row()
    assert row["cause"] == row["severity"] == row["summary"] == row["correction"] == ""
    row = BARE._replace(printed=[False]).row()
    assert (row["cause"], row["severity"]) == ("unexplained", "substantive")


def test_nan_is_within_no_limit():
    assert at_most([0, 1, 2, math.nan], 1) == [True, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((2.6e-14,), r"3 \times 10^{-14}"),
        ((9.9e-13,), "10^{-12}"),
        ((1,), "10^{0}"),
        ((1100, 2), r"1.1 \times 10^{3}"),
        ((0.0,), "0"),
        ((math.nan,), "nan"),
    ],
)
def test_numbers_as_tex(arguments, text):
    assert scientific(*arguments) == text
