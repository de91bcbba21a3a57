import pytest

from tests.editor.gestures import OFF_DISC, ON_DISC, box, contents, stored


@pytest.fixture(params=["one server", "two servers"])
def two(request, window, photos):
    first = window(photos, "a.png")
    return first, first.beside() if request.param == "one server" else window(photos, "a.png")


def test_a_stale_window_overwrites_nothing_however_much_it_draws(two, photos):
    stale, newer = two
    newer.draw(box())
    for edit in (ON_DISC, OFF_DISC, ON_DISC):
        assert "another window" in stale.draw(edit, status=409).json["error"]
    stale.post("save", 409)
    assert stored(photos) == [box()] and not (photos / "masks").exists()
    assert [each["edits"] for each in stale.beside().opened.json["conflicts"]] == [3]


@pytest.mark.parametrize(
    ("choice", "edits", "conflicts"),
    [
        ("merge", [box(), OFF_DISC, ON_DISC], []),
        ("swap", [box(), ON_DISC], [1]),
        ("discard", [box(), OFF_DISC], []),
    ],
)
def test_both_versions_outlive_a_restart_until_one_chooses(
    window, photos, choice, edits, conflicts
):
    newer = window(photos, "a.png")
    newer.draw(box())
    stale = newer.beside()
    newer.draw(OFF_DISC)
    stale.draw(ON_DISC, status=409)
    page = window(photos, "a.png")
    [other] = page.opened.json["conflicts"]
    for status in (200, 409):  # a second press must not reach another version
        page.post("resolve", status, other=other["name"], choice=choice)
    page = window(photos, "a.png")
    assert page.edits == edits
    assert [each["edits"] for each in page.opened.json["conflicts"]] == conflicts


def test_a_draft_whose_answer_was_lost_can_be_sent_again(window, photos):
    page = window(photos, "a.png")
    first = page.revision
    page.draw(box())
    before, page.revision = contents(photos), first
    page.draw()
    assert contents(photos) == before
    page.draw(ON_DISC)
