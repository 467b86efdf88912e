"""What soft-impute and convex-tucker share: both follow a path from a heavy shrinkage to a light one."""

FALL = 3.0  # the shrinkage is divided by this at each stage
WORTHWHILE = 0.997  # a stage must cut the score to this share, or it is not worth its time
