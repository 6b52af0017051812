"""The analysis of effects, against statsmodels and published analyses."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.anova import anova_lm

import shallownet as sn
from shallownet.families.effects.terms import Factors
from shallownet.functions import Input
