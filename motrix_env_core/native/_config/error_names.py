"""The tracking errors that the commands show."""

ERRORS = {
    "anchor_position_m": "motion_ref_pos",
    "anchor_orientation_rad": "motion_ref_ori",
    "body_position_m": "motion_body_pos",
    "body_orientation_rad": "motion_body_ori",
}
"""By its name in a report, the reward term whose error it is."""
