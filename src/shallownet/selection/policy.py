"""How much the automatic choice tries, and what it takes for a riskier model to win."""

#: Models are compared on a sample of at most so many rows.
COMPARISON_ROWS = 20_000
#: Held-out rows that are enough to state one model's error.
ENOUGH_TO_ESTIMATE = 400
#: Held-out rows that are enough to tell close rivals apart.
ENOUGH_TO_CHOOSE = 780
#: Held-out rows that are enough to tell whether the target needs a transform.
ENOUGH_FOR_A_SCALE = 250
#: On so few rows, luck in the split or in a net's start could decide. So the race uses no seed.
SMALL_TABLE = 100
#: Up to so many rows, each is left out in turn. A small table with more has this many folds.
LEAVE_ONE_OUT = 30
SMALL_TABLE_FOLDS = 10
#: So many targets each get a full race. More get one of these families each, while the table has
#: no more than so many values of targets, and beyond that share one model.
FULL_RACES = 16
BRIEF_RACE = ("linear", "rbf")
BRIEF_FOLDS = 3
MOST_VALUES_APART = 200_000
#: Of a time limit. The rest is for the final fit and its calibration.
RACE_SHARE = 0.6
#: Of the time that is left, so that tuning on the first fold leaves some for the others.
FIRST_FOLD_SHARE = 0.6
#: Of the time that is left after the cheap candidates, for those that run apart.
NOMINEES_SHARE = 0.5

#: The most RMSE that is paid for a simple model, however uncertain the comparison.
PRICE_OF_SIMPLICITY = 1.03
#: The same for a smooth one.
PRICE_OF_SMOOTHNESS = 1.005
#: A polynomial of many terms must have less than this share of the others' squared error, for one
#: row outside the data can undo any smaller lead.
LEAD_OF_MANY_TERMS = 0.7
#: The same for any curve over a line, where the inputs drift: no test reaches the next season.
LEAD_UNDER_DRIFT = 0.6
#: The share of new rows that is taken to lie between the levels of an input that has few.
BETWEEN_LEVELS = 0.05
#: A member that beats its own blend by chance is passed over, up to this ratio of squared errors.
LUCKY_LEAD = 1.25

# Squared errors, as shares of the target's variance.
EXACT = 1e-18  # rounding
SOLVED = 1e-13  # beyond improving
NOISE_FREE = 2e-5
PRECISE = 2e-3  # next to no noise
ROUGH = 0.1  # where small polynomials leave more, a large one never earns its risk
LITTLE_NOISE = 0.07  # so little that longer training pays
SLOW_TO_LEARN = 0.04  # with less, a full fit beats one with the folds' settings by far
#: A net has reached the noise if half its steps gained less than this share of its loss,
STALLED = 0.03
#: and another kind of model has its squared error, within this factor.
SAME_ERROR = 1.16

#: A candidate is clearly behind the best by so many standard errors,
BEHIND_ERRORS = 1.5
#: and by this share of its squared error, after the first fifth of the rows,
BEHIND_AT_FIRST = 0.4
#: or by this share later.
BEHIND = 0.1
#: It then drops out, if it would have less than this weight in a blend.
USELESS_WEIGHT = 0.06
#: Fewer held-out rows drop only a hopeless candidate, which is so far behind.
FEWEST_TO_DROP = 60
HOPELESS = 100.0

WORST_MEMBER = 1.6  # times the least squared error: a worse one helps only by chance
LEAST_WEIGHT = 0.07  # a lighter member isn't worth its size
FEWEST_TO_BLEND = 40  # held-out rows
#: The pull toward equal weights is LEAST_PULL, plus PULL_IN_ROWS over the held-out rows.
LEAST_PULL = 0.03
PULL_IN_ROWS = 20
RESAMPLES = 12
#: A member with this much of the weight gets a full fit. A lighter one keeps its folds' settings.
LEADING_WEIGHT = 0.6
#: The final fit is stated by its own test if that gives less than this share of the folds' RMSE.
CLEARLY_FURTHER = 0.7

#: The log likelihood that a transform of the target must gain.
EVIDENCE_FOR_TRANSFORM = 5.0
#: How many times the squared error of the cheap candidates it may cost.
PRICE_OF_TRANSFORM = 1.5
#: The target grows with the inputs' long tails if drawing those in multiplies a line's squared
#: error by this.
MISLED = 1.5
