import numpy as np

from segcli.imaging.instances import Instance, divided_among, number_map, separated


def block(top, left, height, width, **details):
    return Instance(np.ones((height, width), bool), top, left, **details)


def test_neighbours_share_their_overlap_down_the_middle():
    left, right = separated([block(0, 0, 10, 12), block(0, 8, 10, 12)], (10, 20))
    assert (left.corners, right.corners) == ((0, 0, 10, 10), (10, 0, 20, 10))


def test_an_object_within_another_stands_in_front():
    small, large = separated([block(8, 8, 4, 4), block(0, 0, 20, 20)], (20, 20))
    assert (small.area, large.area) == (16, 384)


def test_what_sticks_out_of_a_claim_stays_with_it_and_other_islands_do_not():
    mask = np.zeros((10, 30), bool)
    mask[2:8, 1:19] = mask[4, 25] = True
    claims = [block(3, 3, 4, 6, label="cat"), block(3, 11, 4, 6, label="dog")]
    found, rest = divided_among(mask, claims)
    assert [(each.label, each.corners) for each in found] == [
        ("cat", (1, 2, 10, 8)),
        ("dog", (10, 2, 19, 8)),
    ]
    assert np.argwhere(rest).tolist() == [[4, 25]]


def test_more_objects_than_a_byte_counts():
    numbers = number_map([block(0, column, 1, 1) for column in range(300)], (1, 300))
    assert numbers.tolist() == [list(range(1, 301))]


def test_a_duplicate_leaves_no_sliver():
    first, second = separated([block(0, 0, 40, 40), block(0, 1, 40, 40)], (40, 41))
    assert sorted([first.area, second.area]) == [0, 40 * 41]
