"""What the search tries and for how long. Work is counted in operations, so seeds repeat."""

# --- Lags
#: Numbers of lags to try. Beyond a few they are rarely critical, so the steps grow.
ORDERS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64)
#: A run needs this many measured outputs to start from, so the search goes no further back.
LONGEST_OUTPUT_LAG = 32
LONGEST_DEAD_TIME = 200
#: The outputs times their largest lag. Finding the poles costs its cube.
LARGEST_STATE = 1_000
#: Lags take up at most this share of a record.
LAG_SHARE = 1 / 8
#: Output lags in the least-squares scan for a dead time, and the rows that it reads.
SCAN_ORDER, SCAN_ROWS = 4, 5_000
#: With fewer rows to simulate, nothing can be held out.
FEWEST_ROWS = 20

# --- The search
FIRST_HIDDEN, MOST_HIDDEN = 8, 32
#: A step costs the square of the weights for each row. The search stops at the first figure.
MOST_SEARCHED_WEIGHTS, MOST_WEIGHTS = 300, 3_000
#: Candidates are compared on about this many rows, in this many stretches.
TUNING_ROWS, TUNING_FOLDS = 12_000, 4
#: Short records give noisy comparisons, so each candidate trains on about this many rows in all.
ROWS_PER_CANDIDATE = 5_000
#: Operations for the search among linear models, and among networks: some seconds.
LINEAR_WORK, NETWORK_WORK = 6e10, 2e11
#: The share of a time limit that the search may take.
SEARCH_SHARE = 0.6
#: What a step costs beside its rows, and a row beside the square of the weights.
STEP_WORK, ROW_WORK, WEIGHT_WORK = 1.5e7, 5_000, 50
#: By how much the logarithm of the held-out RMSE must fall to pay for each complication.
PRICE_OF_DOUBLING, PRICE_OF_UNITS, PRICE_OF_INTEGRATING, PRICE_OF_HORIZON = 0.01, 0.02, 0.02, 0.002
#: One failed stretch counts as at most this many times the linear model's error.
WORST_RATIO = 2.0
#: An integrator drifts for ever, so networks try it only if the best linear model remembers this
#: share of a disturbance after a held-out stretch.
INTEGRATING_MEMORY = 0.2
#: So many of the best structures have a say in the horizon.
POOLED_STRUCTURES = 7
#: The walk goes on only from a neighbour that lowers the logarithm of the RMSE by this much.
LEAST_GAIN = 0.005
#: A series with no inputs is judged by runs of up to this many steps.
FORECAST_STEPS = 100
#: Longer training runs would teach a series' model only its mean.
LONGEST_FORECAST_HORIZON = 16

# --- Training
#: Each stage's runs are this many times as long as the last one's.
HORIZON_GROWTH = 4
#: Steps in all the stages together, at least in each, and at least in the final nets' last one.
ALL_STEPS, STEPS, LAST_STEPS = 60, 10, 40
#: A stage ends when this share of the cost has not been gained in PATIENCE steps.
TOL, PATIENCE = 2e-3, 2
FIRST_DAMPING = 1e-2
#: New units have no curvature but their decay's. Damped less, the first step would zero them.
LEAST_DAMPING_SCALE = 300.0
#: Steps between estimates of the noise and of the weight decay.
STEPS_PER_ESTIMATE = 5
#: Prior variances of the linear and the output weights, in the linear model's one-step errors.
LINEAR_VARIANCE, OUTPUT_VARIANCE = 10.0, 30.0
#: tanh bends by a share that grows as the variance of its sum. So that variance starts at the share
#: of the output that the linear model misses: gentle units, with larger weights, extrapolate best.
LEAST_SHARPNESS, USUAL_SHARPNESS, MOST_SHARPNESS = 0.05, 0.25, 1.0
#: A combination of lags is faint if it varies by less than this share of the one-step error.
FAINT = 0.1
#: Each group of weights starts as if so many of the prior's size had been seen.
PRIOR_COUNT = 2.0
#: A free run's errors are so alike that few rows would count as independent, but for this floor.
FEWEST_INDEPENDENT = 20
#: A unit with smaller output weights has decayed to nothing, and is drawn again.
DEAD_WEIGHT = 0.01
#: A spread or an error below this, in standard deviations, is rounding.
NEGLIGIBLE = 1e-7
LEAST_SQUARES_ROWS = 20_000
#: Sensitivities exist for this many rows at a time.
BLOCK_ROWS = 512

# --- The committee
FEWEST_NETS, MOST_NETS, MOST_STRUCTURES = 3, 9, 3
#: Operations for one step of all the nets together.
COMMITTEE_WORK = 6e9
#: A net joins only if the committee's training error stays within this ratio of the best net's.
#: A mean often fits the training rows worse than the best net, and new rows better.
JOINING_RATIO = 1.6

# --- Running away
#: Steps for which the test inputs hold each value. A run has so many values, and so many steps.
HOLDS, VALUES_PER_RUN, SHORTEST_RUN = (1, 2, 4, 10, 30, 100, 300, 1000), 3, 300
#: An output has run away when it is so many training ranges from their middle, and also so many
#: times as far out as the linear model's, which may resonate.
MOST_RANGES, MOST_OVER_LINEAR = 1.5, 2.0
#: A linear part that grows by less than the first share a step is made to decay by the second.
MARGINAL_GROWTH, SLOWEST_DECAY = 5e-3, 1e-4
#: The net of a series with no inputs stays within this share of its range, beyond each end.
SERIES_MARGIN = 0.1
#: A net that fails is trained to stay within this share of the limit. Reaching the limit on every
#: test row then costs as much as doubling its squared error on twice so many independent rows.
STABLE_SHARE, INSTABILITY_COST = 0.5, 100.0
#: So many of the best candidates are trained in full before a linear one takes their place.
MOST_ATTEMPTS = 3

# --- Held-out rows
#: With this many records, whole records are held out, in as many folds.
FEWEST_RECORDS = 4
#: Otherwise later rows are, from the latest folds only: the earliest has too little to learn from.
LATER_FOLDS, LATER_FOLDS_KEPT = 3, 2
#: A record with a length between these is cut into so many stretches, which are held out in turn.
SHORT_RECORD, STRETCHES = (200, 3_000), 20
#: An output is slow if it is still correlated by 1/2 after this share of the record.
SLOW_SHARE = 1 / 14
#: The saved model's error over its own record is stated if it is this many times the held-out one.
DRIFT_RATIO = 1.25
#: The shares of the measurements for which bands are tabulated.
LEVELS = (0.5, 0.68, 0.8, 0.9, 0.95, 0.99)
#: Runs are laid over the held-out rows this many times, each time shifted.
SHIFTS = 8
#: Widths allow for errors that count as few, but as no fewer than these.
FEWEST_FOR_BANDS = 8

# --- Hidden states
STATE_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
#: The lags of the least-squares model that states are drawn from.
ARX_ORDER = 20
#: Operations for the search, for each row that it tunes on. Shorter records get as much as this.
STATE_WORK_PER_ROW, STATE_BUDGET_ROWS = 6e7, 1_000
#: Starts for each structure and fold. About half of them end in a poor minimum.
SEARCH_STARTS = 4
#: Steps that tell good starts from poor ones, and steps for the good ones after that.
TRIAL_STEPS, STATE_STEPS = 20, 60
#: The longest runs in those two stages. In longer ones, an integrator's drift hides all else.
TRIAL_HORIZON, STATE_HORIZON = 1_000, 4_000
#: Training ends when this share of the cost has not been gained in so many steps.
STATE_TOL, STATE_PATIENCE = 2e-3, 5
#: Prior variances of a unit's sum; of the other weights, in a state's usual changes; and of a
#: run's first state.
STATE_SHARPNESS, STATE_VARIANCE, FIRST_STATE_VARIANCE = 1.0, 0.3, 4.0
#: With fewer rows counted as independent, the decay removes new units before they find a use.
STATE_INDEPENDENT = 100
#: Gauss-Newton steps for the first states of new runs, before a trained net's weights may move.
FIRST_STATE_STEPS = 2
#: A run starts from this share of the record's rows, within these bounds.
WARM_UP_SHARE, WARM_UP_ROWS = 1 / 40, (10, 50)
#: The filter's process noise, as a share of the lasting part of the training errors.
PROCESS_NOISE = 0.1
#: A first state may be off by this share of the states' variance, beyond what training showed.
START_DOUBT = 0.01
#: Nets join a median while its training error stays within this ratio of the best net's.
MEDIAN_RATIO = 2.0
#: A state-space net may go so many times as far as a NARX net, since the others outvote it.
STATE_LEEWAY = 3.0
#: Errors below this, in standard deviations, are all as good as exact.
EXACT = 1e-6
#: What a dead time must gain in the logarithm of a linear state-space model's RMSE.
PRICE_OF_DEAD_TIME = 0.03
#: A linear model with an error below this, in standard deviations, can tell an integrator.
TELLING = 0.3
#: What one kind of model must gain in the logarithm of the RMSE, beyond its standard error, to
#: displace the other. NARX stays in a tie: it is bounded by construction, and needs no filter.
CLEAR_GAIN = 0.15
