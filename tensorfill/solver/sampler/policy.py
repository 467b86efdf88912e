"""Every choice that the sampler makes by rule, with its reason.

A *lean* chain learns its ranks, and so finds plain low-rank structure. A *rich* chain keeps a high, fixed rank.
Errors are shares of the values' RMS.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Assumptions:
    """What a chain assumes. Chains that assume different things make different errors, and average well."""

    name: str
    # How freely a component may vary before the data ask for it. With 0, surplus components fade and the
    # ranks are learnt; above 0, all of them stay, and the mean of the draws acts like a Gaussian process.
    breadth: float
    lags: tuple[int, ...] = (1,)  # a slice is predicted from those this many steps before it
    seasonal: bool = False  # adds the lags of an axis's known cycles
    outliers: bool = False  # allows for wrong cells
    noise_by_value: bool = False  # lets the noise grow with the value
    heavy_tails: bool = False  # allows for unusual slices
    noise_trust: float = 1.0
    least_noise: float = 0.0  # a floor on the noise's variance

    @property
    def lean(self) -> bool:
        return self.breadth == 0


# Which chains run.

LEAN = Assumptions("lean", breadth=0)
RICH = (  # in order of use
    Assumptions("smooth", breadth=0.2, lags=(1, 2), seasonal=True),
    Assumptions("broad", breadth=1.0, noise_by_value=True),
    Assumptions(
        "heavy-tailed", breadth=0.3, lags=(1, 2), heavy_tails=True, outliers=True, noise_by_value=True
    ),
    Assumptions("even", breadth=0.5, seasonal=True, noise_trust=0.5),
)
# Plain data get one rich chain: this one, or the smooth one if an axis is known to be ordered.
NARROW = Assumptions("narrow", breadth=0.05, lags=())
# The other chains fit a spike before they learn to doubt it. Data of a kurtosis over SPIKY get one that doubts
# from its first sweep.
ROBUST, SPIKY = Assumptions("robust", breadth=0, outliers=True), 15
# Past this many cells, memory counts for more than variety: two rich chains run, and one axis order is tried.
LARGE = 2_000_000

# How much they run. `effort.py` turns the number of cells into a budget, and spends it within these.

MOST_RANK = 64  # of CP, or on an axis of Tucker; a sweep costs its square for each cell
# Plain data are mostly noise, or have a few strong components and no weak ones. There a rich chain has this many
# components for each that the search found, and at most this many sweeps.
RICH_OVER_LEAN, PLAIN_SWEEPS = 3, 150
PLAIN_EFFORT = 0.25  # the share of the usual budget that they get, if they are large
# Under this many deviations of noise, faint components are worth a long run, so no data are plain.
QUIET = 0.1
# Nor are they if the holdout's error is over this many times the noise, since then a better prior has much to gain.
UNSURPRISING = 2
# Where that is in doubt, the rich chain makes a short trial, if the lean one has a clean edge or at most half
# of LOW_RANK. The data are plain if the trial leaves this share of the noise's variance.
LOW_RANK, EXPLAINED = 16, 0.72
ENOUGH_SWEEPS = 150  # ranks are lowered until the budget covers this many
FEWEST_SWEEPS, MOST_SWEEPS = 40, 1200  # with fewer a chain has not cooled; with more its mean no longer moves
# A round is a few sweeps of each chain, and then a draw and a progress event. Rounding costs time for each draw.
STRIDE, MOST_ROUNDS = 3, 120
# Burn-in goes on, in ever longer stretches, while a stretch may have cut the holdout's error by this share.
WORTHWHILE = 0.03
# auto's long run asks for more. Its many chains average out each other's errors, and once they are warm, each stretch
# gains about a fifth of what the last did.
WORTHWHILE_IN_A_BLEND = 0.19
SHORTEST_STRETCH = 8  # sweeps
TOLERANCE = 0.02  # the blend has settled when a round moves it by this share of its error
UPDATE = 0.4  # the share of a fit's last sampling that an update gets

# Inside a chain.

# Data with a mean start hot: the noise variance starts at 1, and falls by at most this factor in a sweep.
# Strong components then settle before weak ones can fit noise.
COOLING = 1.3
# A draw goes past the conditional mean by this share of its step, and so crosses narrow valleys sooner (Adler).
OVERSHOOT = 0.8
# Until then a rich chain's errors are mostly unfitted structure, and say nothing of the noise.
WARM_SWEEPS = 20
NOISE_PERIOD = 8  # sweeps between updates of the noise levels, each of which costs about a sweep
TAILS = 4  # Student's degrees of freedom for wrong cells; twice as many for unusual slices
# A lean chain keeps a component whose energy is this many times what noise alone would give it.
SIGNIFICANT = 2
# A spectrum has a clean edge if it spans this range of multiples of that level, with nothing inside.
CLEAN_EDGE = 2, 10
NEWBORN = 0.3  # a new component's size over the weakest one's: large enough to grow, too small to disturb
FLOOR = 0.2  # on a lean component's prior variance, in the others' and in noise deviations; a faded one can return
# That level is divided by the share of cells that the unknowns leave free, but by no less than this.
LEAST_FREEDOM = 0.3
# While the noise variance is above this, it may be all structure, and no rank falls below its start.
UNFITTED = 0.1
FALLING = 0.6  # nor does one grow while that variance falls to this share between resizings

# The search.

FOUND = 0.7  # a chain whose error is under this many deviations has found structure
PROGRESS, PATIENCE = 0.97, 12  # a search goes on while its error falls to this share within this many sweeps
# With fewer cells a sweep costs less than measuring it, so a round of the search is STRIDE sweeps.
SMALL = 10_000
# Three axes have too few orders to need a search, and more than ten too many.
ORDERS_TO_ARRANGE = range(4, 11)
# The longer search, in `faint.py`. Its chain has so broad a prior that no component fades.
WANDERING = Assumptions("wandering", breadth=100, least_noise=0.5)
MOST_WANDERING, MOST_FAINT_STARTS = 4000, 4  # its sweeps, and the lean chains that may go on from it
SQUASH = 2  # It fits tanh(SQUASH * value).
UNMISTAKABLE = 4  # standard errors, since the holdout is asked dozens of times

# Which chains count.

# With this many cells for each unknown, even a perfect prior would lower the error by only 5%.
CELLS_PER_UNKNOWN = 10
# An error within this factor of the least is about as good. A lean chain converges first, so one that is further
# behind in burn-in will not catch up, and its sweeps would add a third to the time.
SLACK = 1.2
LEAST_WEIGHT = 0.03  # a chain that would count for less is not worth its sweeps

# The result. Rounding may move it by this share of the error, which adds 1% to that error.
ROUNDING = 0.15
MEAN_OVER_DRAWS = 2  # The mean of many draws needs at most this many times their rank.
