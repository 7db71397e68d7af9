"""PyraPose (Thalhammer et al. 2021): single-shot poses from colour, by box corners and PnP."""
