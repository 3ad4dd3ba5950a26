"""The names of a visibility's polarisations, and their numbers in AIPS and FITS."""

AIPS_HANDS = {1: "I", 2: "Q", 3: "U", 4: "V", -1: "RR", -2: "LL", -3: "RL", -4: "LR"}
AIPS_HANDS |= {-5: "XX", -6: "YY", -7: "XY", -8: "YX"}
PARALLEL_HANDS = ("RR", "LL", "XX", "YY")
SEARCHED_HANDS = (*PARALLEL_HANDS, "I")  # those in which an unpolarised sky shows


def conjugate_hand(hand: str) -> str:
    """The hand that it becomes when conjugated: XY = U + iV turns into YX = U - iV."""
    return hand[::-1]
