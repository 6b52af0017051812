"""How many rows, centers and trials an RBF fit spends."""

MAX_CENTERS = 5000
MAX_AUTO_CENTERS = 1000
MIN_AUTO_CENTERS = 12  # fewer can sit between the rows, where nothing checks their height
GREEDY_CANDIDATES = 2000
SEARCH_ROWS = 4000
MAX_NETWORKS = 60
WIDTH_STEP = 2**0.5
NOISE_FREE = 1e-5  # a squared error, as a share of the targets' variance
CHEAP_SIZE, COSTLY_SIZE = 100, 200  # centers, below and above which the search is broad or brief
PRICE_OF_SIZE = 0.03  # of the squared error, that a quick search asks of each doubling beyond

#: Length scales come from the evidence on this many rows, whose cost grows with their cube.
EVIDENCE_ROWS = 600
QUICK_EVIDENCE_ROWS = 400
ROWS_PER_SCALE = 30  # with fewer, only the strongest inputs get scales of their own

#: With fewer rows than both of these, tuning can fit chance, and leave-one-out errors are far
#: too low. Intervals then come from fits that are tuned afresh on each fold.
ROWS_PER_SETTING, FEW_ROWS = 20, 250
