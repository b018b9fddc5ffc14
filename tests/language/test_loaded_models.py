"""A model that the loader built without validation behaves as one that pydantic built."""

import pickle

import pytest

import bdi

SOURCE = "p(1). q(X) :- p(X). goal g deadline 5. +!g : q(X) cost 0.5 <- if (X > 0) { act([X]) }. +!g."


@pytest.mark.parametrize(
    ("field", "place", "written"),
    [
        ("beliefs", 0, {"head"}),
        ("beliefs", 1, {"head", "condition"}),
        ("goals", 0, {"head", "deadline"}),
        ("plans", 0, {"trigger", "context", "cost", "body"}),
        ("plans", 1, {"trigger"}),
    ],
)
def test_only_what_was_written_counts_as_set(field, place, written):
    definition = getattr(bdi.parse(SOURCE), field)[place]
    assert definition.model_fields_set == written | {"file", "line", "column"}


def test_changing_a_copy_marks_no_other_model():
    first, second = bdi.parse("goal a. goal b.").goals
    assert "drop" in first.model_copy(update={"drop": first.head}).model_fields_set
    assert "drop" not in first.model_fields_set | second.model_fields_set


def test_a_library_is_read_back_from_what_was_set():
    library = bdi.parse(SOURCE)
    assert bdi.Library.model_validate(library.model_dump(exclude_unset=True)) == library
    assert pickle.loads(pickle.dumps(library)) == library
